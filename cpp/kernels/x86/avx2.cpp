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

struct Floats : Avx2 {
  using Element = float;
  using Vector = __m256;
  static constexpr size_t kStep = 8;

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
};

struct Doubles : Avx2 {
  using Element = double;
  using Vector = __m256d;
  static constexpr size_t kStep = 4;

  static Vector all(double value) { return _mm256_set1_pd(value); }
  static Vector load(const double* at) { return _mm256_loadu_pd(at); }
  static Vector subtract(Vector a, Vector b) { return _mm256_sub_pd(a, b); }
  static Vector multiply(Vector a, Vector b) { return _mm256_mul_pd(a, b); }
  static Vector add_square(Vector sum, Vector a) { return _mm256_fmadd_pd(a, a, sum); }
  static Vector add_absolute(Vector sum, Vector a) {
    return _mm256_add_pd(sum, _mm256_andnot_pd(all(-0.0), a));
  }
  static Quad reduce(Vector a, Vector b, Vector c, Vector d) { return Quad::sums(a, b, c, d); }
};

__m128i load16(const std::uint8_t* at) {
  return _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
}

// Multiplies 16-bit words, because the byte multiply of AVX2 saturates.
struct Dot : Avx2, ByteOp<std::int16_t, true> {
  using Sum = Ints256;
  static constexpr size_t kStep = 16;

  static __m256i bits(Sum sum) { return HEDGEROW_AS(__m256i, sum); }
  static Sum zero() { return HEDGEROW_AS(Sum, _mm256_setzero_si256()); }
  static __m256i query(const Query* at) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
  }
  static __m256i stored(const Stored* at, const double*) {
    return _mm256_cvtepu8_epi16(load16(at));
  }
  static Sum add(Sum sum, __m256i a, __m256i b) {
    return HEDGEROW_AS(Sum, _mm256_add_epi32(bits(sum), _mm256_madd_epi16(a, b)));
  }
  static Quad reduce(Sum a, Sum b, Sum c, Sum d) {
    return Quad::integer_sums(bits(a), bits(b), bits(c), bits(d));
  }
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
  static std::int32_t lowest(Ints a) { return lowest_of_eight(a); }
};

}  // namespace

constinit const InstructionSet kAvx2 =
    make_instruction_set<Dot, ByteAbsolute, Floats, Doubles, WideLanes, WordLanes>("avx2");

}  // namespace hedgerow::kernels
