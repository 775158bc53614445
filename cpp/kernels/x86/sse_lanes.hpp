// Four 32-bit lanes, for narrow_walk.hpp. See tiles.hpp on linkage.
#pragma once

#include "kernels/narrow_walk.hpp"
#include "kernels/x86/avx_quad.hpp"

namespace hedgerow::kernels {
namespace {

struct SseLanes {
  using Ints = __m128i;

  static Ints load(const void* at) { return _mm_loadu_si128(static_cast<const Ints*>(at)); }
  static Ints zero() { return _mm_setzero_si128(); }
  static Ints totals(Ints a, Ints b, Ints c, Ints d) {
    const Ints ab = _mm_add_epi32(_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b));
    const Ints cd = _mm_add_epi32(_mm_unpacklo_epi32(c, d), _mm_unpackhi_epi32(c, d));
    return _mm_add_epi32(_mm_unpacklo_epi64(ab, cd), _mm_unpackhi_epi64(ab, cd));
  }
  static Ints scores(const std::uint32_t* keys, Ints dots) {
    return _mm_sub_epi32(load(keys), _mm_slli_epi32(dots, kDotShift));
  }
  static Ints lower(Ints a, Ints b) { return _mm_min_epi32(a, b); }
  static std::int32_t lowest(Ints a) {
    const Ints halves = lower(a, _mm_shuffle_epi32(a, 0x4e));
    return _mm_cvtsi128_si32(lower(halves, _mm_shuffle_epi32(halves, 0xb1)));
  }
};

// Multiplies the even and the odd bytes as 16-bit words, because the byte multiply saturates.
struct SseWordLanes : SseLanes {
  struct Query {
    Ints even, odd;
  };

  static Query query(const std::int8_t* at) {
    const Ints bytes = load(at);
    return {_mm_srai_epi16(_mm_slli_epi16(bytes, 8), 8), _mm_srai_epi16(bytes, 8)};
  }
  static Ints add_dots(Ints sum, const void* stored, Query query) {
    const Ints bytes = load(stored);
    const Ints even = _mm_madd_epi16(_mm_and_si128(bytes, _mm_set1_epi16(255)), query.even);
    const Ints odd = _mm_madd_epi16(_mm_srli_epi16(bytes, 8), query.odd);
    return _mm_add_epi32(sum, _mm_add_epi32(even, odd));
  }
};

HEDGEROW_INLINE std::int32_t lowest_of_eight(__m256i a) {
  return SseLanes::lowest(_mm_min_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1)));
}

}  // namespace
}  // namespace hedgerow::kernels
