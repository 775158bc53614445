#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace hedgerow::networks {

// In training, a network of one number has a second output: the log of the size of a row's error,
// over the usual size. Noisy rows count for less, so they do not drown what the precise ones show.
// The weight follows from a row's inputs alone, so the first output still estimates the mean.
class Noise {
 public:
  // `share` weighs the second output's loss, and a row's weight is its noise to the `-power`.
  Noise(float share, float power) : share_(share), power_(power) {}

  // Takes the slope of a row's loss, and gives those of the two outputs.
  void differentiate(float* slopes, float log_noise) {
    const float size = std::abs(slopes[0]), within = std::clamp(log_noise, -kFarthest, kFarthest);
    const float surprise = std::min(size * std::exp(-within), kMostSurprise * usual_);
    slopes[0] *= std::exp(-power_ * within);
    slopes[1] = share_ * (usual_ * (1 + kPull * (log_noise - within)) - surprise);
    total_ += size;
    ++rows_;
  }

  void end_step() {
    usual_ += kRate * (total_ / static_cast<float>(rows_) + kLeastUsual - usual_);
    total_ = 0;
    rows_ = 0;
  }

 private:
  static constexpr float kFarthest = 2, kPull = 2;  // Past that, the log is pulled back.
  static constexpr float kMostSurprise = 9, kRate = 0.2F, kLeastUsual = 1e-9F;

  float share_, power_;
  float usual_ = 1, total_ = 0;
  std::size_t rows_ = 0;
};

}  // namespace hedgerow::networks
