// What AVX-512 with and without VNNI have in common. See tiles.hpp on linkage.
#pragma once

#include "kernels/ops.hpp"
#include "kernels/x86/avx_quad.hpp"

namespace hedgerow::kernels {
namespace {

// Thirty-two registers hold a tile of four queries by four candidates.
struct Avx512 {
  using Quad = AvxQuad;
  static constexpr size_t kTile = 4;
};

inline __m256i upper_half(__m512i a) { return _mm512_extracti64x4_epi64(a, 1); }

struct Floats : Avx512 {
  using Element = float;
  using Vector = __m512;
  static constexpr size_t kStep = 16;

  static Vector all(float value) { return _mm512_set1_ps(value); }
  static Vector load(const float* at) { return _mm512_loadu_ps(at); }
  static Vector subtract(Vector a, Vector b) { return _mm512_sub_ps(a, b); }
  static Vector multiply(Vector a, Vector b) { return _mm512_mul_ps(a, b); }
  static Vector add_square(Vector sum, Vector a) { return _mm512_fmadd_ps(a, a, sum); }
  static Vector add_absolute(Vector sum, Vector a) { return _mm512_add_ps(sum, _mm512_abs_ps(a)); }
  static __m256 fold(Vector a) {
    return _mm256_add_ps(_mm512_castps512_ps256(a),
                         _mm256_castsi256_ps(upper_half(_mm512_castps_si512(a))));
  }
  static Quad reduce(Vector a, Vector b, Vector c, Vector d) {
    return Quad::sums(fold(a), fold(b), fold(c), fold(d));
  }
};

struct Doubles : Avx512 {
  using Element = double;
  using Vector = __m512d;
  static constexpr size_t kStep = 8;

  static Vector all(double value) { return _mm512_set1_pd(value); }
  static Vector load(const double* at) { return _mm512_loadu_pd(at); }
  static Vector subtract(Vector a, Vector b) { return _mm512_sub_pd(a, b); }
  static Vector multiply(Vector a, Vector b) { return _mm512_mul_pd(a, b); }
  static Vector add_square(Vector sum, Vector a) { return _mm512_fmadd_pd(a, a, sum); }
  static Vector add_absolute(Vector sum, Vector a) { return _mm512_add_pd(sum, _mm512_abs_pd(a)); }
  static __m256d fold(Vector a) {
    return _mm256_add_pd(_mm512_castpd512_pd256(a), _mm512_extractf64x4_pd(a, 1));
  }
  static Quad reduce(Vector a, Vector b, Vector c, Vector d) {
    return Quad::sums(fold(a), fold(b), fold(c), fold(d));
  }
};

struct Integers : Avx512 {
  using Sum = __m512i;

  static Sum zero() { return _mm512_setzero_si512(); }
  static Sum query(const void* at) { return _mm512_loadu_si512(at); }
  static __m256i fold(Sum a) { return _mm256_add_epi32(_mm512_castsi512_si256(a), upper_half(a)); }
  static Quad reduce(Sum a, Sum b, Sum c, Sum d) {
    return Quad::integer_sums(fold(a), fold(b), fold(c), fold(d));
  }
};

struct ByteAbsolute : Integers, ByteOp<std::uint8_t, false> {
  static constexpr size_t kStep = 64;

  static Sum stored(const Stored* at, const double*) { return _mm512_loadu_si512(at); }
  static Sum add(Sum sum, Sum a, Sum b) { return _mm512_add_epi32(sum, _mm512_sad_epu8(a, b)); }
};

}  // namespace
}  // namespace hedgerow::kernels
