#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace hedgerow::bayes {

// A non-negative number with a double's precision and, in effect, no limit on its exponent:
// mantissa * 2^(256 * level). Numbers of ordinary size stay at level 0, where an operation is one
// instruction and a well-predicted branch.
class ExtendedFloat {
 public:
  ExtendedFloat() = default;
  explicit ExtendedFloat(double value) : ExtendedFloat(value, 0) {}

  // `exponent` is finite.
  static ExtendedFloat exp(double exponent) {
    if (std::abs(exponent) < kLogStep) return raw(std::exp(exponent), 0);
    const double level = std::trunc(exponent / kLogStep);
    return {std::exp(std::clamp(exponent - level * kLogStep, -kLogStep, kLogStep)), level};
  }
  // Stands for a quantity that tends to 0. At 2^(-2^34), it is smaller than the probability of all
  // the labels on any tree that fits in memory, so its powers never mix with ordinary factors.
  static ExtendedFloat infinitesimal() { return raw(1, kInfinitesimalLevel); }

  // For a probability: how many factors `infinitesimal` it has, and its log without those.
  double order() const { return std::round(level_ / kInfinitesimalLevel); }
  double finite_log() const {
    return std::log(mantissa_) + std::remainder(level_, kInfinitesimalLevel) * kLogStep;
  }

  double log() const { return std::log(mantissa_) + level_ * kLogStep; }
  explicit operator double() const { return level_ == 0 ? mantissa_ : at_level(0); }

  friend ExtendedFloat operator*(ExtendedFloat a, ExtendedFloat b) {
    return {a.mantissa_ * b.mantissa_, a.level_ + b.level_};
  }
  friend ExtendedFloat operator/(ExtendedFloat a, ExtendedFloat b) {
    return {a.mantissa_ / b.mantissa_, a.level_ - b.level_};
  }
  friend ExtendedFloat operator+(ExtendedFloat a, ExtendedFloat b) {
    if (a.level_ != b.level_) [[unlikely]] {
      align(a, b);
    }
    return {a.mantissa_ + b.mantissa_, a.level_};
  }
  // Needs a >= b.
  friend ExtendedFloat operator-(ExtendedFloat a, ExtendedFloat b) {
    if (a.level_ != b.level_) [[unlikely]] {
      align(a, b);
    }
    return {a.mantissa_ - b.mantissa_, a.level_};
  }
  // (1 + a) * (1 + u * factor) - 1, the step that most of the time goes to.
  friend ExtendedFloat combined(ExtendedFloat a, ExtendedFloat u, ExtendedFloat factor) {
    if (std::abs(a.level_) + std::abs(u.level_) + std::abs(factor.level_) == 0) [[likely]] {
      const double b = u.mantissa_ * factor.mantissa_;
      return {a.mantissa_ + b + a.mantissa_ * b, 0};
    }
    const ExtendedFloat b = u * factor;
    return a + b + a * b;
  }
  friend bool operator<(ExtendedFloat a, ExtendedFloat b) {
    if (a.level_ != b.level_) [[unlikely]] {
      align(a, b);
    }
    return a.mantissa_ < b.mantissa_;
  }

 private:
  static constexpr double kStep = 0x1p256;
  static constexpr double kLogStep = 256 * std::numbers::ln2;
  static constexpr double kInfinitesimalLevel = -0x1p26;

  // Brings the mantissa to 0, or within a factor kStep of 1. Zero may have any level.
  ExtendedFloat(double mantissa, double level) : mantissa_(mantissa), level_(level) {
    constexpr auto kLowest = std::bit_cast<std::uint64_t>(1 / kStep);
    // Zero wraps around to the top. It is common and irregular, so it must not cost a branch.
    if (std::bit_cast<std::uint64_t>(mantissa) - 1 < kLowest - 1) [[unlikely]] {
      for (; mantissa_ < 1 / kStep; --level_) mantissa_ *= kStep;
    } else if (mantissa > kStep) [[unlikely]] {
      for (int i = 0; i < 4 && mantissa_ > kStep; ++i, ++level_) mantissa_ /= kStep;
    }
  }

  static ExtendedFloat raw(double mantissa, double level) {
    ExtendedFloat number;
    number.mantissa_ = mantissa;
    number.level_ = level;
    return number;
  }

  double at_level(double level) const {
    const double shift = level_ - level;
    if (shift < -5) return 0;
    return std::ldexp(mantissa_, 256 * static_cast<int>(std::min(shift, 6.0)));
  }

  static void align(ExtendedFloat& a, ExtendedFloat& b) {
    if (b.mantissa_ == 0 || (a.mantissa_ != 0 && a.level_ > b.level_)) {
      b = raw(b.below(a.level_), a.level_);
    } else {
      a = raw(a.below(b.level_), b.level_);
    }
  }

  // The mantissa at a higher level, or 0 if it is negligible beside any number there.
  double below(double level) const {
    const double shift = level - level_;
    if (shift == 1) return mantissa_ / kStep;
    return shift == 2 ? mantissa_ / (kStep * kStep) : 0;
  }

  double mantissa_ = 0;
  double level_ = 0;  // A whole number. As a double it cannot overflow at any rate.
};

}  // namespace hedgerow::bayes
