// AVX-512 through SIMDe, for tests on a processor without it, and what SIMDe 0.7 lacks.
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace hedgerow::kernels {
namespace {

template <class Wide, class To, class From, class Narrow>
Wide widened(Narrow narrow) {
  constexpr std::size_t kLanes = sizeof narrow / sizeof(From);
  From from[kLanes];
  To to[kLanes];
  std::memcpy(from, &narrow, sizeof from);
  for (std::size_t i = 0; i < kLanes; ++i) to[i] = static_cast<To>(from[i]);
  Wide wide;
  std::memcpy(&wide, to, sizeof wide);
  return wide;
}

inline __m512i shifted_down(__m512i lanes, unsigned bits) {
  std::int32_t each[16];
  std::memcpy(each, &lanes, sizeof each);
  for (std::int32_t& lane : each) lane >>= bits;
  std::memcpy(&lanes, each, sizeof each);
  return lanes;
}

}  // namespace
}  // namespace hedgerow::kernels

#undef _mm512_cvtepi32_pd
#undef _mm512_cvtepi32_ps
#undef _mm512_cvtepu8_epi16
#undef _mm512_cvtps_pd
#undef _mm512_madd_epi16
#undef _mm512_shuffle_f32x4
#undef _mm512_srai_epi32
#define _mm512_cvtepi32_pd widened<__m512d, double, std::int32_t>
#define _mm512_cvtepi32_ps widened<__m512, float, std::int32_t>
#define _mm512_cvtepu8_epi16 widened<__m512i, std::int16_t, std::uint8_t>
#define _mm512_cvtps_pd widened<__m512d, double, float>
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm512_shuffle_f32x4 simde_mm512_shuffle_f32x4
#define _mm512_srai_epi32 shifted_down
