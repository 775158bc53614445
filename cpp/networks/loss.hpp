#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace hedgerow::networks {

// What the raw outputs mean, and how a miss counts.
struct Loss {
  enum class Kind {
    kSoftmax,   // logits of classes; the one target is the class's number
    kLogistic,  // a logit for each target, which lies from 0 to 1
    kSquared,
    kAbsolute,
    kTweedie,  // the log of each target's mean; a power of 1 is Poisson's loss
  };

  Kind kind;
  float power;

  std::size_t targets(std::size_t outputs) const { return kind == Kind::kSoftmax ? 1 : outputs; }

  // The loss of one row, up to a constant.
  double value(const double* raw, std::size_t outputs, const float* targets) const {
    double total = 0;
    if (kind != Kind::kSoftmax) {
      for (std::size_t k = 0; k < outputs; ++k) total += miss(raw[k], targets[k]);
      return total;
    }
    const double highest = *std::max_element(raw, raw + outputs);
    double own = 0;
    for (std::size_t k = 0; k < outputs; ++k) {
      total += bounded_exp(raw[k] - highest);
      own += static_cast<float>(k) == targets[0] ? raw[k] : 0;
    }
    return std::log(total) + (highest - own);
  }

  // Replaces one row's outputs by `weight` times the gradient of its loss.
  template <class Real>
  void differentiate(Real* raw, std::size_t outputs, const float* targets, Real weight) const {
    if (kind != Kind::kSoftmax) {
      for (std::size_t k = 0; k < outputs; ++k) raw[k] = weight * slope<Real>(raw[k], targets[k]);
      return;
    }
    const Real highest = *std::max_element(raw, raw + outputs);
    Real total = 0;
    for (std::size_t k = 0; k < outputs; ++k) total += raw[k] = bounded_exp(raw[k] - highest);
    for (std::size_t k = 0; k < outputs; ++k) {
      raw[k] = weight * (raw[k] / total - (static_cast<float>(k) == targets[0] ? 1.0F : 0.0F));
    }
  }

 private:
  // Far from overflow, and from the slow subnormal numbers.
  template <class Real>
  static Real bounded(Real x) {
    return std::clamp<Real>(x, -25, 25);
  }
  template <class Real>
  static Real bounded_exp(Real x) {
    return std::exp(bounded(x));
  }

  double miss(double raw, double target) const {
    switch (kind) {
      case Kind::kLogistic:
        return std::log(1 + bounded_exp(-std::abs(raw))) + std::max(raw, 0.0) - target * raw;
      case Kind::kAbsolute:
        return std::abs(raw - target);
      case Kind::kTweedie: {
        const double x = bounded(raw), low = 1.0 - power, high = 2.0 - power;
        return std::exp(high * x) / high - target * (low == 0 ? x : std::expm1(low * x) / low);
      }
      default:
        return (raw - target) * (raw - target) / 2;
    }
  }

  template <class Real>
  Real slope(Real raw, Real target) const {
    switch (kind) {
      case Kind::kLogistic:
        return 1 / (1 + bounded_exp(-raw)) - target;
      case Kind::kAbsolute:
        return raw == target ? 0 : std::copysign(Real{1}, raw - target);
      case Kind::kTweedie:
        return bounded_exp((2 - power) * raw) - target * bounded_exp((1 - power) * raw);
      default:
        return raw - target;
    }
  }
};

}  // namespace hedgerow::networks
