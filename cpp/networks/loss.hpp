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

  // Replaces one row's outputs by `weight` times the gradient of its loss.
  void differentiate(float* raw, std::size_t outputs, const float* targets, float weight) const {
    if (kind != Kind::kSoftmax) {
      for (std::size_t k = 0; k < outputs; ++k) raw[k] = weight * slope(raw[k], targets[k]);
      return;
    }
    const float highest = *std::max_element(raw, raw + outputs);
    float total = 0;
    for (std::size_t k = 0; k < outputs; ++k) total += raw[k] = bounded_exp(raw[k] - highest);
    for (std::size_t k = 0; k < outputs; ++k) {
      raw[k] = weight * (raw[k] / total - (static_cast<float>(k) == targets[0] ? 1.0F : 0.0F));
    }
  }

 private:
  // Far from overflow, and from the slow subnormal numbers.
  static float bounded_exp(float x) { return std::exp(std::clamp(x, -25.0F, 25.0F)); }

  float slope(float raw, float target) const {
    switch (kind) {
      case Kind::kLogistic:
        return 1 / (1 + bounded_exp(-raw)) - target;
      case Kind::kAbsolute:
        return raw == target ? 0 : std::copysign(1.0F, raw - target);
      case Kind::kTweedie:
        return bounded_exp((2 - power) * raw) - target * bounded_exp((1 - power) * raw);
      default:
        return raw - target;
    }
  }
};

}  // namespace hedgerow::networks
