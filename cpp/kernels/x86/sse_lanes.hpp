// What the x86 walks of narrow_walk.hpp have in common. See tiles.hpp on linkage.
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
  static void store_lowest(const Ints* v, std::int32_t* out) {
    const Ints ab = lower(_mm_unpacklo_epi32(v[0], v[1]), _mm_unpackhi_epi32(v[0], v[1]));
    const Ints cd = lower(_mm_unpacklo_epi32(v[2], v[3]), _mm_unpackhi_epi32(v[2], v[3]));
    _mm_storeu_si128(reinterpret_cast<Ints*>(out),
                     lower(_mm_unpacklo_epi64(ab, cd), _mm_unpackhi_epi64(ab, cd)));
  }
};

// Multiplies 16-bit words, because the byte multiply saturates.
struct WordLanes : SseLanes {
  static __m256i zero() { return _mm256_setzero_si256(); }
  static __m256i query(const std::int8_t* at) { return _mm256_cvtepi8_epi16(load(at)); }
  static __m256i add_dots(__m256i sum, const void* stored, __m256i query) {
    return _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_cvtepu8_epi16(load(stored)), query));
  }
  static Ints totals(__m256i a, __m256i b, __m256i c, __m256i d) { return lane_sums(a, b, c, d); }
};

// The byte multiply saturates unless one side is small, so a query is split into 16 high + low.
template <size_t Width>
struct Nibbles {
  HEDGEROW_INLINE explicit Nibbles(const std::int8_t* query) {
    const __m128i mask = _mm_set1_epi8(15), eight = _mm_set1_epi8(8);
    HEDGEROW_UNROLL
    for (size_t k = 0; k < Width; k += 16) {
      const __m128i bytes = SseLanes::load(query + k);
      const __m128i top = _mm_and_si128(_mm_srli_epi16(bytes, 4), mask);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(low + k), _mm_and_si128(bytes, mask));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(high + k),
                       _mm_sub_epi8(_mm_xor_si128(top, eight), eight));
    }
#if defined(__GNUC__)
    // Repeating four bytes is free from memory, but not from a register.
    __asm__("" : "+m"(*this));
#endif
  }

  std::int8_t low[Width], high[Width];
};

// The dot products of a block, for a `V` with the 16-bit operations below. A word holds the
// products of four lines, since 4 * 2 * 255 * 15 is below 2^15.
template <class V, size_t Width>
HEDGEROW_INLINE void add_block_dots(typename V::Ints* sums, const narrow::Line* lines,
                                    const Nibbles<Width>& query) {
  constexpr size_t kParts = 16 / V::kLanes;
  HEDGEROW_UNROLL
  for (size_t first = 0; first < Width / 4; first += 4) {
    typename V::Ints lows[kParts], highs[kParts];
    HEDGEROW_UNROLL
    for (size_t k = first; k < first + 4; ++k) {
      const auto low = V::repeat(query.low + 4 * k), high = V::repeat(query.high + 4 * k);
      HEDGEROW_UNROLL
      for (size_t part = 0; part < kParts; ++part) {
        const auto bytes = pinned(V::load(lines[k].words + part * V::kLanes));
        lows[part] = V::add_products(k == first ? V::zero() : lows[part], bytes, low);
        highs[part] = V::add_products(k == first ? V::zero() : highs[part], bytes, high);
      }
    }
    HEDGEROW_UNROLL
    for (size_t part = 0; part < kParts; ++part)
      sums[part] = V::add_words(V::add_words(sums[part], lows[part], 1), highs[part], 16);
  }
}

HEDGEROW_INLINE __m128i lower_half(__m256i a) {
  return _mm_min_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1));
}

}  // namespace
}  // namespace hedgerow::kernels
