// Functions of floats with no branches or calls, so that loops over them vectorize.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace hedgerow::views {

inline constexpr std::size_t kLanes = 16;

constexpr std::size_t padded(std::size_t count) { return (count + kLanes - 1) / kLanes * kLanes; }

// exp(-x) for x >= 0, to 6 digits. It stops at exp(-40), far from the slow subnormal numbers.
inline float decay(float x) {
  constexpr float kRound = 12582912.0F;  // Adding 1.5 * 2^23 leaves the nearest integer.
  const float power = (x < 40.0F ? x : 40.0F) * -1.44269504F;
  const float shifted = power + kRound;
  const float r = (power - (shifted - kRound)) * 0.69314718F;
  const float series =
      1 + r * (1 + r * (0.5F + r * (1 / 6.0F + r * (1 / 24.0F + r * (1 / 120.0F)))));
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(series) +
                              (std::bit_cast<std::uint32_t>(shifted) << 23U));
}

// To within about 2e-7 of the larger of 1 and the result, for |x| up to 1e18. Exactly 0 at 0.
inline float asinh(float x) {
  const float sum = std::abs(x) + std::sqrt(x * x + 1);
  // sum = 2^exponent * fraction, with the fraction between the roots of 1/2 and 2.
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(sum);
  const std::uint32_t exponent = (bits - 0x3f3504f3U) >> 23U;
  const auto fraction = std::bit_cast<float>(bits - (exponent << 23U));
  const float s = (fraction - 1) / (fraction + 1), s2 = s * s;
  const float log = 2 * s * (1 + s2 * (1 / 3.0F + s2 * (1 / 5.0F + s2 * (1 / 7.0F))));
  return std::copysign(static_cast<float>(static_cast<std::int32_t>(exponent)) * 0.69314718F + log,
                       x);
}

// The sum of `term(i)` for i below `count`, a multiple of kLanes, in one order on every processor.
template <class Term>
float lane_sum(std::size_t count, const Term& term) {
  float lanes[kLanes] = {};
  for (std::size_t begin = 0; begin < count; begin += kLanes) {
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC unroll 1
#endif
    for (std::size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += term(begin + lane);
  }
  float total = 0;
  for (const float lane : lanes) total += lane;
  return total;
}

}  // namespace hedgerow::views
