// What AVX-512 with and without VNNI have in common. See tiles.hpp on linkage.
#pragma once

#include "kernels/ops.hpp"
#include "kernels/x86/avx_quad.hpp"
#include "kernels/x86/sse_lanes.hpp"

namespace hedgerow::kernels {
namespace {

// Thirty-two registers hold a tile of four queries by four candidates.
struct Avx512 {
  using Quad = AvxQuad;
  static constexpr size_t kTile = 4;
};

struct Avx512Ranks {
  using Ints = __m512i;

  static Ints all(std::int32_t value) { return _mm512_set1_epi32(value); }
  static Ints positions() {
    return _mm512_set_epi32(3, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0);
  }
  static Ints load(const std::int32_t* at) { return _mm512_loadu_si512(at); }
  static void store_four(std::int32_t* at, Ints a) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(at), _mm512_castsi512_si128(a));
  }
  static Ints add(Ints a, Ints b) { return _mm512_add_epi32(a, b); }
  static Ints subtract(Ints a, Ints b) { return _mm512_sub_epi32(a, b); }
  static Ints min(Ints a, Ints b) { return _mm512_min_epi32(a, b); }
  static Ints max(Ints a, Ints b) { return _mm512_max_epi32(a, b); }
  static Ints if_less(Ints a, Ints b, Ints yes, Ints no) {
    return _mm512_mask_mov_epi32(no, _mm512_cmpgt_epi32_mask(b, a), yes);
  }
  // Gives every quarter the least of all four.
  static Ints least(Ints a) {
    const Ints halves = min(a, _mm512_shuffle_i32x4(a, a, 0x4e));
    return min(halves, _mm512_shuffle_i32x4(halves, halves, 0xb1));
  }
};

// Adds up vectors of sixteen 32-bit lanes, for a `V` with `plus`, `bits`, `total` and
// `to_doubles`. Whether it takes four vectors or sixteen, each one's lanes are added in the same
// order.
template <class V, class Sum>
struct LaneSums : Avx512 {  // NOLINT(bugprone-crtp-constructor-accessibility): all static
  using Ranks = Avx512Ranks;

  // Each quarter holds a part of all four sums.
  static HEDGEROW_INLINE __m512 interleave(const Sum (&s)[4]) {
    const __m512 a = V::bits(s[0]), b = V::bits(s[1]), c = V::bits(s[2]), d = V::bits(s[3]);
    const __m512 ab = V::plus(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
    const __m512 cd = V::plus(_mm512_unpacklo_ps(c, d), _mm512_unpackhi_ps(c, d));
    return V::plus(_mm512_shuffle_ps(ab, cd, 0x44), _mm512_shuffle_ps(ab, cd, 0xee));
  }
  // Adds neighboring quarters: those of `a` give the low half, and those of `b` the high half.
  static HEDGEROW_INLINE __m512 fold(__m512 a, __m512 b) {
    return V::plus(_mm512_shuffle_f32x4(a, b, 0x88), _mm512_shuffle_f32x4(a, b, 0xdd));
  }

  static HEDGEROW_INLINE Quad reduce(Sum a, Sum b, Sum c, Sum d) {
    const Sum sums[4] = {a, b, c, d};
    const __m512 parts = interleave(sums);
    // Narrower at each step, which is half the work where 512 bits take two passes.
    const __m512 even_odd = _mm512_shuffle_f32x4(parts, parts, 0xd8);
    return V::total(_mm512_castps512_ps256(even_odd),
                    _mm256_castpd_ps(_mm512_extractf64x4_pd(_mm512_castps_pd(even_odd), 1)));
  }
  static HEDGEROW_INLINE __m512i totals(const Sum (&s)[4][4]) {
    return _mm512_castps_si512(
        fold(fold(interleave(s[0]), interleave(s[1])), fold(interleave(s[2]), interleave(s[3]))));
  }
  static HEDGEROW_INLINE Quad to_quad(__m512i a) {
    return {_mm512_castpd512_pd256(V::to_doubles(_mm512_castps512_ps256(_mm512_castsi512_ps(a))))};
  }
  static HEDGEROW_INLINE void reduce_tile(const Sum (&s)[4][4], Quad* out) {
    const __m512 all16 = _mm512_castsi512_ps(totals(s));
    const __m512d low = V::to_doubles(_mm512_castps512_ps256(all16));
    const __m512d high =
        V::to_doubles(_mm512_castps512_ps256(_mm512_shuffle_f32x4(all16, all16, 0xee)));
    out[0] = {_mm512_castpd512_pd256(low)};
    out[1] = {_mm512_extractf64x4_pd(low, 1)};
    out[2] = {_mm512_castpd512_pd256(high)};
    out[3] = {_mm512_extractf64x4_pd(high, 1)};
  }
};

// Of four vectors, `pitch` apart.
HEDGEROW_INLINE void transpose_quarters(__m512* v, size_t pitch) {
  const __m512 a = _mm512_shuffle_f32x4(v[0], v[pitch], 0x88);
  const __m512 b = _mm512_shuffle_f32x4(v[2 * pitch], v[3 * pitch], 0x88);
  const __m512 c = _mm512_shuffle_f32x4(v[0], v[pitch], 0xdd);
  const __m512 d = _mm512_shuffle_f32x4(v[2 * pitch], v[3 * pitch], 0xdd);
  v[0] = _mm512_shuffle_f32x4(a, b, 0x88);
  v[pitch] = _mm512_shuffle_f32x4(c, d, 0x88);
  v[2 * pitch] = _mm512_shuffle_f32x4(a, b, 0xdd);
  v[3 * pitch] = _mm512_shuffle_f32x4(c, d, 0xdd);
}

struct Floats : LaneSums<Floats, __m512> {
  using Element = float;
  using Vector = __m512;
  static constexpr size_t kStep = 16;
  static constexpr size_t kLaneOrder[] = {0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15};

  static Vector all(float value) { return _mm512_set1_ps(value); }
  static Vector load(const float* at) { return _mm512_loadu_ps(at); }
  static Vector subtract(Vector a, Vector b) { return _mm512_sub_ps(a, b); }
  static Vector multiply(Vector a, Vector b) { return _mm512_mul_ps(a, b); }
  static Vector add_square(Vector sum, Vector a) { return _mm512_fmadd_ps(a, a, sum); }
  static Vector add_absolute(Vector sum, Vector a) { return _mm512_add_ps(sum, _mm512_abs_ps(a)); }
  static Vector add_product(Vector sum, Vector a, Vector b) { return _mm512_fmadd_ps(a, b, sum); }
  static void store(float* at, Vector a) { _mm512_storeu_ps(at, a); }
  static __m512 bits(Vector a) { return a; }
  static __m512 plus(__m512 a, __m512 b) { return _mm512_add_ps(a, b); }
  static Vector min(Vector a, Vector b) { return _mm512_min_ps(a, b); }
  static Vector max(Vector a, Vector b) { return _mm512_max_ps(a, b); }
  static Vector if_less(Vector a, Vector b, Vector yes, Vector no) {
    return _mm512_mask_mov_ps(no, _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), yes);
  }
  static HEDGEROW_INLINE void transpose(Vector* v) {
    HEDGEROW_UNROLL
    for (size_t i = 0; i < 16; i += 4) {
      const Vector a = _mm512_unpacklo_ps(v[i], v[i + 1]),
                   b = _mm512_unpacklo_ps(v[i + 2], v[i + 3]);
      const Vector c = _mm512_unpackhi_ps(v[i], v[i + 1]),
                   d = _mm512_unpackhi_ps(v[i + 2], v[i + 3]);
      v[i] = _mm512_shuffle_ps(a, b, 0x44);
      v[i + 1] = _mm512_shuffle_ps(a, b, 0xee);
      v[i + 2] = _mm512_shuffle_ps(c, d, 0x44);
      v[i + 3] = _mm512_shuffle_ps(c, d, 0xee);
    }
    HEDGEROW_UNROLL
    for (size_t i = 0; i < 4; ++i) transpose_quarters(v + i, 4);
  }
  static __m512d to_doubles(__m256 a) { return _mm512_cvtps_pd(a); }
  static Quad total(__m256 a, __m256 b) {
    const __m256 halves = _mm256_add_ps(a, b);
    return {_mm256_cvtps_pd(
        _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps(halves, 1)))};
  }
};

struct Doubles : Avx512 {
  using Element = double;
  using Vector = __m512d;
  static constexpr size_t kStep = 8;
  static constexpr size_t kLaneOrder[] = {0, 4, 1, 5, 2, 6, 3, 7};

  static Vector all(double value) { return _mm512_set1_pd(value); }
  static Vector load(const double* at) { return _mm512_loadu_pd(at); }
  static Vector subtract(Vector a, Vector b) { return _mm512_sub_pd(a, b); }
  static Vector multiply(Vector a, Vector b) { return _mm512_mul_pd(a, b); }
  static Vector add_square(Vector sum, Vector a) { return _mm512_fmadd_pd(a, a, sum); }
  static Vector add_absolute(Vector sum, Vector a) { return _mm512_add_pd(sum, _mm512_abs_pd(a)); }
  static Vector plus(Vector a, Vector b) { return _mm512_add_pd(a, b); }
  static void store(double* at, Vector a) { _mm512_storeu_pd(at, a); }
  static Vector min(Vector a, Vector b) { return _mm512_min_pd(a, b); }
  static Vector max(Vector a, Vector b) { return _mm512_max_pd(a, b); }
  static Vector if_less(Vector a, Vector b, Vector yes, Vector no) {
    return _mm512_mask_mov_pd(no, _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), yes);
  }
  static HEDGEROW_INLINE void transpose(Vector* v) {
    HEDGEROW_UNROLL
    for (size_t i = 0; i < 8; i += 2) {
      const Vector low = _mm512_unpacklo_pd(v[i], v[i + 1]);
      v[i + 1] = _mm512_unpackhi_pd(v[i], v[i + 1]);
      v[i] = low;
    }
    HEDGEROW_UNROLL
    for (size_t i = 0; i < 2; ++i) {
      __m512 quarters[4];
      HEDGEROW_UNROLL
      for (size_t j = 0; j < 4; ++j) quarters[j] = _mm512_castpd_ps(v[i + 2 * j]);
      transpose_quarters(quarters, 1);
      HEDGEROW_UNROLL
      for (size_t j = 0; j < 4; ++j) v[i + 2 * j] = _mm512_castps_pd(quarters[j]);
    }
  }
  static __m256d fold(Vector a) {
    return _mm256_add_pd(_mm512_castpd512_pd256(a), _mm512_extractf64x4_pd(a, 1));
  }
  static Quad reduce(Vector a, Vector b, Vector c, Vector d) {
    return Quad::sums(fold(a), fold(b), fold(c), fold(d));
  }
};

struct Integers : LaneSums<Integers, Ints512> {
  using Sum = Ints512;

  static __m512i raw(Sum a) { return HEDGEROW_AS(__m512i, a); }
  static Sum lanes(__m512i a) { return HEDGEROW_AS(Sum, a); }
  static Sum zero() { return lanes(_mm512_setzero_si512()); }
  static Sum query(const void* at) { return lanes(_mm512_loadu_si512(at)); }
  static __m512 bits(Sum a) { return _mm512_castsi512_ps(raw(a)); }
  static __m512 plus(__m512 a, __m512 b) {
    return _mm512_castsi512_ps(_mm512_add_epi32(_mm512_castps_si512(a), _mm512_castps_si512(b)));
  }
  static __m512d to_doubles(__m256 a) { return _mm512_cvtepi32_pd(_mm256_castps_si256(a)); }
  static Quad total(__m256 a, __m256 b) {
    const __m256i halves = _mm256_add_epi32(_mm256_castps_si256(a), _mm256_castps_si256(b));
    return {_mm256_cvtepi32_pd(
        _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)))};
  }
};

struct ByteAbsolute : Integers, ByteOp<std::uint8_t, false> {
  static constexpr size_t kStep = 64;

  static Sum stored(const Stored* at, const double*) { return query(at); }
  static Sum add(Sum sum, Sum a, Sum b) {
    return lanes(_mm512_add_epi32(raw(sum), _mm512_sad_epu8(raw(a), raw(b))));
  }
};

// `Op` has the `add` of a product of words.
template <class Op>
struct Avx512Pairs {
  using Words = Ints512;
  using Sums = Ints512;
  static constexpr size_t kRows = 6;

  static Words load(const std::int16_t* at) { return Op::query(at); }
  static Sums all(std::int32_t value) { return Op::lanes(_mm512_set1_epi32(value)); }
  static Words repeat(const void* at) { return all(four_bytes(at)); }
  static Sums add_pairs(Sums sums, Words a, Words b) { return Op::add(sums, a, b); }
  static __m512 to_floats(Sums sums) { return _mm512_cvtepi32_ps(Op::raw(sums)); }
  static void mix(Sums* sums, Words a, Words b, Words pair) {
    sums[0] = Op::add(sums[0], Op::lanes(_mm512_unpacklo_epi16(Op::raw(a), Op::raw(b))), pair);
    sums[1] = Op::add(sums[1], Op::lanes(_mm512_unpackhi_epi16(Op::raw(a), Op::raw(b))), pair);
  }
  static void store_mixed(std::int16_t* out, const Sums* sums, Words bias) {
    const __m512i words = _mm512_packs_epi32(_mm512_srai_epi32(Op::raw(sums[0]), WordMix::kShift),
                                             _mm512_srai_epi32(Op::raw(sums[1]), WordMix::kShift));
    _mm512_storeu_si512(
        out, _mm512_max_epi16(_mm512_adds_epi16(words, Op::raw(bias)), _mm512_setzero_si512()));
  }
};

struct Avx512Lanes {
  using Ints = Ints512;
  static constexpr size_t kLanes = 16;
  static constexpr bool kCentersStored = false;

  static __m512i raw(Ints a) { return Integers::raw(a); }
  static Ints lanes(__m512i a) { return Integers::lanes(a); }
  static Ints load(const void* at) { return Integers::query(at); }
  static Ints zero() { return Integers::zero(); }
  static Ints repeat(const std::int8_t* at) { return lanes(_mm512_set1_epi32(four_bytes(at))); }
  static Ints scores(const std::uint32_t* keys, Ints dots) {
    return lanes(_mm512_sub_epi32(raw(load(keys)), _mm512_slli_epi32(raw(dots), kDotShift)));
  }
  static Ints lower(Ints a, Ints b) { return lanes(_mm512_min_epi32(raw(a), raw(b))); }
  static __m128i lowest_quarter(__m512i a) {
    return lower_half(_mm256_min_epi32(_mm512_castsi512_si256(a), _mm512_extracti64x4_epi64(a, 1)));
  }
  static std::int32_t lowest(Ints a) { return SseLanes::lowest(lowest_quarter(raw(a))); }
  static void store_lowest(const Ints* v, std::int32_t* out) {
    const __m512i a = raw(v[0]), b = raw(v[1]), c = raw(v[2]), d = raw(v[3]);
    const __m512i ab = _mm512_min_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
    const __m512i cd = _mm512_min_epi32(_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
    const __m512i all =
        _mm512_min_epi32(_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out), lowest_quarter(all));
  }
};

}  // namespace
}  // namespace hedgerow::kernels
