// Logarithms and powers of doubles, to within a few units in the last place. Unlike the library's,
// they have no branches or calls, so loops over them vectorize.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

namespace hedgerow::model {

// Adding this leaves the nearest integer in the low bits.
inline constexpr double kRounder = 0x1.8p52;

// For a normal, positive x.
inline double plain_log(double x) {
  // x = 2^exponent * fraction, with the fraction between the roots of 1/2 and 2.
  constexpr auto kLeast = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  constexpr std::uint64_t kBias = 1024;
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const std::uint64_t exponent = ((bits + (kBias << 52U) - kLeast) >> 52U) - kBias;
  const auto fraction = std::bit_cast<double>(bits - (exponent << 52U));
  const double power =
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(kRounder) + exponent) - kRounder;
  const double s = (fraction - 1) / (fraction + 1), square = s * s;
  double series = 0;
  for (int odd = 19; odd > 0; odd -= 2) series = 2.0 / odd + square * series;
  return power * std::numbers::ln2 + s * series;
}

// It stops at exp(-690) and exp(690).
inline double plain_exp(double x) {
  // The first part has so few bits that its multiples are exact.
  constexpr double kHigh = 0x1.62e42fee00000p-1, kLow = 0x1.a39ef35793c76p-33;
  const double above = x < -690 ? -690 : x, within = above > 690 ? 690 : above;
  const double shifted = within * std::numbers::log2e + kRounder, power = shifted - kRounder;
  const double rest = within - power * kHigh - power * kLow;
  double series = 0, factorial = 479001600;
  for (int k = 12; k > 0; factorial /= k--) series = 1 / factorial + rest * series;
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(1 + rest * series) +
                               (std::bit_cast<std::uint64_t>(shifted) << 52U));
}

}  // namespace hedgerow::model
