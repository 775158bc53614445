// What NEON with and without the dot-product extension have in common. See tiles.hpp on linkage.
#pragma once

#include <arm_neon.h>

#include "kernels/ops.hpp"
#include "kernels/plain_quad.hpp"

namespace hedgerow::kernels {
namespace {

// Thirty-two registers hold a tile of four queries by four candidates.
struct Neon {
  using Quad = PlainQuad;
  static constexpr size_t kTile = 4;

  static Quad join(float64x2_t low, float64x2_t high) {
    Quad result;
    vst1q_f64(result.lane, low);
    vst1q_f64(result.lane + 2, high);
    return result;
  }
};

struct Floats : Neon {
  using Element = float;
  using Vector = float32x4_t;
  static constexpr size_t kStep = 4;

  static Vector all(float value) { return vdupq_n_f32(value); }
  static Vector load(const float* at) { return vld1q_f32(at); }
  static Vector subtract(Vector a, Vector b) { return vsubq_f32(a, b); }
  static Vector multiply(Vector a, Vector b) { return vmulq_f32(a, b); }
  static Vector add_square(Vector sum, Vector a) { return vfmaq_f32(sum, a, a); }
  static Vector add_product(Vector sum, Vector a, Vector b) { return vfmaq_f32(sum, a, b); }
  static void store(float* at, Vector a) { vst1q_f32(at, a); }
  static Vector max(Vector a, Vector b) { return vmaxq_f32(a, b); }
  static Vector add_absolute(Vector sum, Vector a) { return vaddq_f32(sum, vabsq_f32(a)); }
  static Quad reduce(Vector a, Vector b, Vector c, Vector d) {
    const Vector sums = vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d));
    return join(vcvt_f64_f32(vget_low_f32(sums)), vcvt_high_f64_f32(sums));
  }
};

struct Doubles : Neon {
  using Element = double;
  using Vector = float64x2_t;
  static constexpr size_t kStep = 2;

  static Vector all(double value) { return vdupq_n_f64(value); }
  static Vector load(const double* at) { return vld1q_f64(at); }
  static Vector subtract(Vector a, Vector b) { return vsubq_f64(a, b); }
  static Vector multiply(Vector a, Vector b) { return vmulq_f64(a, b); }
  static Vector add_square(Vector sum, Vector a) { return vfmaq_f64(sum, a, a); }
  static Vector add_absolute(Vector sum, Vector a) { return vaddq_f64(sum, vabsq_f64(a)); }
  static Quad reduce(Vector a, Vector b, Vector c, Vector d) {
    return join(vpaddq_f64(a, b), vpaddq_f64(c, d));
  }
};

struct Integers : Neon {
  using Sum = int32x4_t;
  static constexpr size_t kStep = 16;

  static Sum zero() { return vdupq_n_s32(0); }
  static Quad reduce(Sum a, Sum b, Sum c, Sum d) {
    const Sum sums = vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d));
    return join(vcvtq_f64_s64(vmovl_s32(vget_low_s32(sums))), vcvtq_f64_s64(vmovl_high_s32(sums)));
  }
};

// Arm multiplies signed by signed, so the stored bytes are centered as they are loaded.
struct SignedBytes : Integers, ByteOp<std::int8_t, true> {
  static constexpr int kStoredShift = 128;

  static int8x16_t query(const Query* at) { return vld1q_s8(at); }
  static int8x16_t stored(const Stored* at, const double*) {
    return vreinterpretq_s8_u8(veorq_u8(vld1q_u8(at), vdupq_n_u8(0x80)));
  }
};

struct ByteAbsolute : Integers, ByteOp<std::uint8_t, false> {
  static uint8x16_t query(const Query* at) { return vld1q_u8(at); }
  static uint8x16_t stored(const Stored* at, const double*) { return vld1q_u8(at); }
  static Sum add(Sum sum, uint8x16_t a, uint8x16_t b) {
    return vpadalq_s16(sum, vreinterpretq_s16_u16(vpaddlq_u8(vabdq_u8(a, b))));
  }
};

struct Words : Integers, WordOp {
  static constexpr size_t kStep = 8;

  static int16x8_t query(const Query* at) { return vld1q_s16(at); }
  static int16x8_t stored(const Stored* at, const double*) { return vld1q_s16(at); }
  static Sum add(Sum sum, int16x8_t a, int16x8_t b) {
    return vmlal_high_s16(vmlal_s16(sum, vget_low_s16(a), vget_low_s16(b)), a, b);
  }
};

struct Pairs {
  using Words = int16x8_t;
  // The two products of a lane lie side by side until the end.
  struct Sums {
    int32x4_t low, high;
  };
  static constexpr size_t kRows = 3;

  static Words load(const std::int16_t* at) { return vld1q_s16(at); }
  static Words repeat(const void* at) { return vreinterpretq_s16_s32(vdupq_n_s32(four_bytes(at))); }
  static Sums all(std::int32_t value) { return {vdupq_n_s32(value), vdupq_n_s32(0)}; }
  static Sums add_pairs(Sums sums, Words a, Words b) {
    return {vmlal_s16(sums.low, vget_low_s16(a), vget_low_s16(b)), vmlal_high_s16(sums.high, a, b)};
  }
  static float32x4_t to_floats(Sums sums) { return vcvtq_f32_s32(vpaddq_s32(sums.low, sums.high)); }
  // This needs only the `low` of each.
  static void mix(Sums* sums, Words a, Words b, Words pair) {
    const int32x4_t low = vmlal_laneq_s16(sums[0].low, vget_low_s16(a), pair, 0);
    sums[0].low = vmlal_laneq_s16(low, vget_low_s16(b), pair, 1);
    sums[1].low = vmlal_high_laneq_s16(vmlal_high_laneq_s16(sums[1].low, a, pair, 0), b, pair, 1);
  }
  static void store_mixed(std::int16_t* out, const Sums* sums, Words bias) {
    const Words words = vcombine_s16(vqshrn_n_s32(sums[0].low, WordMix::kShift),
                                     vqshrn_n_s32(sums[1].low, WordMix::kShift));
    vst1q_s16(out, vmaxq_s16(vqaddq_s16(words, bias), vdupq_n_s16(0)));
  }
};

struct NeonLanes {
  using Ints = int32x4_t;
  static constexpr size_t kLanes = 4;
  static constexpr bool kCentersStored = true;

  static Ints zero() { return vdupq_n_s32(0); }
  static int8x16_t repeat(const std::int8_t* at) {
    return vreinterpretq_s8_s32(vdupq_n_s32(four_bytes(at)));
  }
  static int8x16_t query(const std::int8_t* at) { return vld1q_s8(at); }
  static int8x16_t centered(const void* stored) {
    return SignedBytes::stored(static_cast<const std::uint8_t*>(stored), nullptr);
  }
  static Ints totals(Ints a, Ints b, Ints c, Ints d) {
    return vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d));
  }
  static Ints scores(const std::uint32_t* keys, Ints dots) {
    return vsubq_s32(vreinterpretq_s32_u32(vld1q_u32(keys)), vshlq_n_s32(dots, kDotShift));
  }
  static Ints lower(Ints a, Ints b) { return vminq_s32(a, b); }
  static std::int32_t lowest(Ints a) { return vminvq_s32(a); }
};

}  // namespace
}  // namespace hedgerow::kernels
