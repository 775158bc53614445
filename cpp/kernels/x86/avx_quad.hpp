// Four doubles in one AVX register, and the sums that lead there. See tiles.hpp on linkage.
#pragma once

#if defined(HEDGEROW_SIMDE)
#include "kernels/x86/simde.hpp"
#else
#include <immintrin.h>
#endif

#include "kernels/tiles.hpp"

namespace hedgerow::kernels {
namespace {

// GCC copies a sum of 32-bit lanes at every step if its type has 64-bit lanes, as __m256i does.
#if defined(__GNUC__) && !defined(HEDGEROW_SIMDE)
using Ints256 = std::int32_t __attribute__((vector_size(32)));
using Ints512 = std::int32_t __attribute__((vector_size(64)));
#define HEDGEROW_AS(Type, vector) reinterpret_cast<Type>(vector)
#else
using Ints256 = __m256i;
using Ints512 = __m512i;
#define HEDGEROW_AS(Type, vector) (vector)
#endif

// Each half holds a part of all four sums.
HEDGEROW_INLINE __m256i half_sums(__m256i a, __m256i b, __m256i c, __m256i d) {
  const __m256i ab = _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
  const __m256i cd = _mm256_add_epi32(_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
  return _mm256_add_epi32(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
}

HEDGEROW_INLINE __m256 half_sums(__m256 a, __m256 b, __m256 c, __m256 d) {
  const __m256 ab = _mm256_add_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
  const __m256 cd = _mm256_add_ps(_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
  return _mm256_add_ps(_mm256_shuffle_ps(ab, cd, 0x44), _mm256_shuffle_ps(ab, cd, 0xee));
}

HEDGEROW_INLINE __m128i lane_sums(__m256i a, __m256i b, __m256i c, __m256i d) {
  const __m256i all4 = half_sums(a, b, c, d);
  return _mm_add_epi32(_mm256_castsi256_si128(all4), _mm256_extracti128_si256(all4, 1));
}

struct AvxQuad {
  __m256d v;

  static AvxQuad of(double a, double b, double c, double d) { return {_mm256_setr_pd(a, b, c, d)}; }
  static AvxQuad all(double value) { return {_mm256_set1_pd(value)}; }
  static AvxQuad if_less(AvxQuad a, AvxQuad b, AvxQuad yes, AvxQuad no) {
    return {_mm256_blendv_pd(no.v, yes.v, _mm256_cmp_pd(a.v, b.v, _CMP_LT_OQ))};
  }
  static AvxQuad min(AvxQuad a, AvxQuad b) { return {_mm256_min_pd(a.v, b.v)}; }
  static AvxQuad max(AvxQuad a, AvxQuad b) { return {_mm256_max_pd(a.v, b.v)}; }

  AvxQuad operator+(AvxQuad b) const { return {_mm256_add_pd(v, b.v)}; }
  AvxQuad operator-(AvxQuad b) const { return {_mm256_sub_pd(v, b.v)}; }
  AvxQuad least() const {
    const __m256d halves = _mm256_min_pd(v, _mm256_permute2f128_pd(v, v, 1));
    return {_mm256_min_pd(halves, _mm256_shuffle_pd(halves, halves, 5))};
  }
  double front() const { return _mm_cvtsd_f64(_mm256_castpd256_pd128(v)); }
  void store(double* out) const { _mm256_storeu_pd(out, v); }

  // Lane i of the result is the sum of the lanes of argument i, added in one order for all four.
  static HEDGEROW_INLINE AvxQuad sums(__m256 a, __m256 b, __m256 c, __m256 d) {
    const __m256 all4 = half_sums(a, b, c, d);
    return {
        _mm256_cvtps_pd(_mm_add_ps(_mm256_castps256_ps128(all4), _mm256_extractf128_ps(all4, 1)))};
  }
  static HEDGEROW_INLINE AvxQuad sums(__m256d a, __m256d b, __m256d c, __m256d d) {
    const __m256d ab = _mm256_add_pd(_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
    const __m256d cd = _mm256_add_pd(_mm256_unpacklo_pd(c, d), _mm256_unpackhi_pd(c, d));
    return {_mm256_add_pd(_mm256_blend_pd(ab, cd, 0xc), _mm256_permute2f128_pd(ab, cd, 0x21))};
  }
  static HEDGEROW_INLINE AvxQuad integer_sums(__m256i a, __m256i b, __m256i c, __m256i d) {
    return {_mm256_cvtepi32_pd(lane_sums(a, b, c, d))};
  }
};

}  // namespace
}  // namespace hedgerow::kernels
