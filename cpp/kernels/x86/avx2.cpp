#include "kernels/ops.hpp"
#include "kernels/x86/avx_quad.hpp"
#include "kernels/x86/sse_lanes.hpp"

namespace hedgerow::kernels {
namespace {

// Sixteen registers hold a tile of four queries by two candidates.
struct Avx2 {
  using Quad = AvxQuad;
  static constexpr size_t kTile = 2;
};

struct Avx2Ranks {
  using Ints = __m256i;

  static Ints all(std::int32_t value) { return _mm256_set1_epi32(value); }
  static Ints positions() { return _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1); }
  static Ints load(const std::int32_t* at) {
    return _mm256_loadu_si256(reinterpret_cast<const Ints*>(at));
  }
  static void store_four(std::int32_t* at, Ints a) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(at), _mm256_castsi256_si128(a));
  }
  static Ints add(Ints a, Ints b) { return _mm256_add_epi32(a, b); }
  static Ints subtract(Ints a, Ints b) { return _mm256_sub_epi32(a, b); }
  static Ints min(Ints a, Ints b) { return _mm256_min_epi32(a, b); }
  static Ints max(Ints a, Ints b) { return _mm256_max_epi32(a, b); }
  static Ints if_less(Ints a, Ints b, Ints yes, Ints no) {
    return _mm256_blendv_epi8(no, yes, _mm256_cmpgt_epi32(b, a));
  }
  // Gives each half the least of both.
  static Ints least(Ints a) { return min(a, _mm256_permute2x128_si256(a, a, 1)); }
};

struct Floats : Avx2 {
  using Ranks = Avx2Ranks;
  using Element = float;
  using Vector = __m256;
  static constexpr size_t kStep = 8;
  static constexpr size_t kLaneOrder[] = {0, 2, 1, 3, 4, 6, 5, 7};

  static Vector all(float value) { return _mm256_set1_ps(value); }
  static Vector load(const float* at) { return _mm256_loadu_ps(at); }
  static Vector subtract(Vector a, Vector b) { return _mm256_sub_ps(a, b); }
  static Vector multiply(Vector a, Vector b) { return _mm256_mul_ps(a, b); }
  static Vector add_square(Vector sum, Vector a) { return _mm256_fmadd_ps(a, a, sum); }
  static Vector add_product(Vector sum, Vector a, Vector b) { return _mm256_fmadd_ps(a, b, sum); }
  static void store(float* at, Vector a) { _mm256_storeu_ps(at, a); }
  static Vector add_absolute(Vector sum, Vector a) {
    return _mm256_add_ps(sum, _mm256_andnot_ps(all(-0.0F), a));
  }
  static Quad reduce(Vector a, Vector b, Vector c, Vector d) { return Quad::sums(a, b, c, d); }
  static Vector plus(Vector a, Vector b) { return _mm256_add_ps(a, b); }
  static Vector min(Vector a, Vector b) { return _mm256_min_ps(a, b); }
  static Vector max(Vector a, Vector b) { return _mm256_max_ps(a, b); }
  static Vector if_less(Vector a, Vector b, Vector yes, Vector no) {
    return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
  }
  static HEDGEROW_INLINE void transpose(Vector* v) {
    HEDGEROW_UNROLL
    for (size_t i = 0; i < 8; i += 4) {
      const Vector a = _mm256_unpacklo_ps(v[i], v[i + 1]),
                   b = _mm256_unpacklo_ps(v[i + 2], v[i + 3]);
      const Vector c = _mm256_unpackhi_ps(v[i], v[i + 1]),
                   d = _mm256_unpackhi_ps(v[i + 2], v[i + 3]);
      v[i] = _mm256_shuffle_ps(a, b, 0x44);
      v[i + 1] = _mm256_shuffle_ps(a, b, 0xee);
      v[i + 2] = _mm256_shuffle_ps(c, d, 0x44);
      v[i + 3] = _mm256_shuffle_ps(c, d, 0xee);
    }
    HEDGEROW_UNROLL
    for (size_t i = 0; i < 4; ++i) {
      const Vector low = _mm256_permute2f128_ps(v[i], v[i + 4], 0x20);
      v[i + 4] = _mm256_permute2f128_ps(v[i], v[i + 4], 0x31);
      v[i] = low;
    }
  }
  static HEDGEROW_INLINE __m256i totals(const Vector (&s)[2][4]) {
    const Vector a = half_sums(s[0][0], s[0][1], s[0][2], s[0][3]);
    const Vector b = half_sums(s[1][0], s[1][1], s[1][2], s[1][3]);
    return _mm256_castps_si256(
        _mm256_add_ps(_mm256_blend_ps(a, b, 0xf0), _mm256_permute2f128_ps(a, b, 0x21)));
  }
  static Quad to_quad(__m256i a) {
    return {_mm256_cvtps_pd(_mm_castsi128_ps(_mm256_castsi256_si128(a)))};
  }
};

struct Doubles : Avx2 {
  using Element = double;
  using Vector = __m256d;
  static constexpr size_t kStep = 4;
  static constexpr size_t kLaneOrder[] = {0, 1, 2, 3};

  static Vector all(double value) { return _mm256_set1_pd(value); }
  static Vector load(const double* at) { return _mm256_loadu_pd(at); }
  static Vector subtract(Vector a, Vector b) { return _mm256_sub_pd(a, b); }
  static Vector multiply(Vector a, Vector b) { return _mm256_mul_pd(a, b); }
  static Vector add_square(Vector sum, Vector a) { return _mm256_fmadd_pd(a, a, sum); }
  static Vector add_absolute(Vector sum, Vector a) {
    return _mm256_add_pd(sum, _mm256_andnot_pd(all(-0.0), a));
  }
  static Vector plus(Vector a, Vector b) { return _mm256_add_pd(a, b); }
  static void store(double* at, Vector a) { _mm256_storeu_pd(at, a); }
  static Vector min(Vector a, Vector b) { return _mm256_min_pd(a, b); }
  static Vector max(Vector a, Vector b) { return _mm256_max_pd(a, b); }
  static Vector if_less(Vector a, Vector b, Vector yes, Vector no) {
    return _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_LT_OQ));
  }
  static HEDGEROW_INLINE void transpose(Vector* v) {
    const Vector a = _mm256_unpacklo_pd(v[0], v[1]), b = _mm256_unpacklo_pd(v[2], v[3]);
    const Vector c = _mm256_unpackhi_pd(v[0], v[1]), d = _mm256_unpackhi_pd(v[2], v[3]);
    v[0] = _mm256_permute2f128_pd(a, b, 0x20);
    v[1] = _mm256_permute2f128_pd(c, d, 0x20);
    v[2] = _mm256_permute2f128_pd(a, b, 0x31);
    v[3] = _mm256_permute2f128_pd(c, d, 0x31);
  }
  static Quad reduce(Vector a, Vector b, Vector c, Vector d) { return Quad::sums(a, b, c, d); }
};

__m128i load16(const std::uint8_t* at) {
  return _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
}

struct WordProducts : Avx2 {
  using Ranks = Avx2Ranks;
  using Sum = Ints256;
  static constexpr size_t kStep = 16;

  static __m256i bits(Sum sum) { return HEDGEROW_AS(__m256i, sum); }
  static Sum zero() { return HEDGEROW_AS(Sum, _mm256_setzero_si256()); }
  static __m256i query(const std::int16_t* at) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
  }
  static Sum add(Sum sum, __m256i a, __m256i b) {
    return HEDGEROW_AS(Sum, _mm256_add_epi32(bits(sum), _mm256_madd_epi16(a, b)));
  }
  static Quad reduce(Sum a, Sum b, Sum c, Sum d) {
    return Quad::integer_sums(bits(a), bits(b), bits(c), bits(d));
  }
  static HEDGEROW_INLINE __m256i totals(const Sum (&s)[2][4]) {
    const __m256i a = half_sums(bits(s[0][0]), bits(s[0][1]), bits(s[0][2]), bits(s[0][3]));
    const __m256i b = half_sums(bits(s[1][0]), bits(s[1][1]), bits(s[1][2]), bits(s[1][3]));
    return _mm256_add_epi32(_mm256_blend_epi32(a, b, 0xf0), _mm256_permute2x128_si256(a, b, 0x21));
  }
  static Quad to_quad(__m256i a) { return {_mm256_cvtepi32_pd(_mm256_castsi256_si128(a))}; }
};

// Multiplies 16-bit words, because the byte multiply of AVX2 saturates.
struct Dot : WordProducts, ByteOp<std::int16_t, true> {
  static __m256i stored(const Stored* at, const double*) {
    return _mm256_cvtepu8_epi16(load16(at));
  }
};

struct Words : WordProducts, WordOp {
  static __m256i stored(const Stored* at, const double*) { return query(at); }
};

struct ByteAbsolute : Avx2, ByteOp<std::uint8_t, false> {
  using Sum = __m128i;
  static constexpr size_t kStep = 16;

  static Sum zero() { return _mm_setzero_si128(); }
  static Sum query(const Query* at) { return load16(at); }
  static Sum stored(const Stored* at, const double*) { return load16(at); }
  static Sum add(Sum sum, Sum a, Sum b) { return _mm_add_epi32(sum, _mm_sad_epu8(a, b)); }
  static Quad reduce(Sum a, Sum b, Sum c, Sum d) {
    return {_mm256_cvtepi32_pd(_mm_hadd_epi32(_mm_hadd_epi32(a, b), _mm_hadd_epi32(c, d)))};
  }
};

struct Pairs : WordProducts {
  using Words = __m256i;
  using Sums = Sum;
  static constexpr size_t kRows = 6;

  static Words load(const std::int16_t* at) { return query(at); }
  static Words repeat(const void* at) { return _mm256_set1_epi32(four_bytes(at)); }
  static Sums all(std::int32_t value) { return HEDGEROW_AS(Sums, _mm256_set1_epi32(value)); }
  static Sums add_pairs(Sums sums, Words a, Words b) { return pinned(add(sums, a, b)); }
  static __m256 to_floats(Sums sums) { return _mm256_cvtepi32_ps(bits(sums)); }
  static void mix(Sums* sums, Words a, Words b, Words pair) {
    sums[0] = add(sums[0], _mm256_unpacklo_epi16(a, b), pair);
    sums[1] = add(sums[1], _mm256_unpackhi_epi16(a, b), pair);
  }
  static void store_mixed(std::int16_t* out, const Sums* sums, Words bias) {
    const Words words = _mm256_packs_epi32(_mm256_srai_epi32(bits(sums[0]), WordMix::kShift),
                                           _mm256_srai_epi32(bits(sums[1]), WordMix::kShift));
    _mm256_storeu_si256(reinterpret_cast<Words*>(out),
                        _mm256_max_epi16(_mm256_adds_epi16(words, bias), _mm256_setzero_si256()));
  }
};

struct WideLanes {
  using Ints = __m256i;
  static constexpr size_t kLanes = 8;
  static constexpr bool kCentersStored = false;
  template <size_t Width>
  using Query = Nibbles<Width>;

  static Ints load(const void* at) { return _mm256_loadu_si256(static_cast<const Ints*>(at)); }
  static Ints zero() { return _mm256_setzero_si256(); }
  static Ints repeat(const std::int8_t* at) { return _mm256_set1_epi32(four_bytes(at)); }
  static Ints add_products(Ints words, Ints stored, Ints query) {
    return _mm256_add_epi16(words, _mm256_maddubs_epi16(stored, query));
  }
  static Ints add_words(Ints sum, Ints words, std::int16_t factor) {
    return _mm256_add_epi32(sum, _mm256_madd_epi16(words, _mm256_set1_epi16(factor)));
  }
  static Ints scores(const std::uint32_t* keys, Ints dots) {
    return _mm256_sub_epi32(load(keys), _mm256_slli_epi32(dots, kDotShift));
  }
  static Ints lower(Ints a, Ints b) { return _mm256_min_epi32(a, b); }
  static std::int32_t lowest(Ints a) { return SseLanes::lowest(lower_half(a)); }
  static void store_lowest(const Ints* v, std::int32_t* out) {
    const Ints ab = lower(_mm256_unpacklo_epi32(v[0], v[1]), _mm256_unpackhi_epi32(v[0], v[1]));
    const Ints cd = lower(_mm256_unpacklo_epi32(v[2], v[3]), _mm256_unpackhi_epi32(v[2], v[3]));
    const Ints all = lower(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out), lower_half(all));
  }
};

}  // namespace

constinit const InstructionSet kAvx2 =
    make_instruction_set<Dot, ByteAbsolute, Words, Floats, Doubles, WideLanes, WordLanes, Pairs>(
        "avx2");

}  // namespace hedgerow::kernels
