#include "views/loss.hpp"

#include <algorithm>
#include <array>

#include "kernels/widest.hpp"
#include "views/vector_math.hpp"

namespace hedgerow::views {
namespace {

constexpr std::size_t kQueriesAtOnce = 24;
// Added to squared distances: it keeps the gradient finite at 0, and is above their rounding error.
constexpr float kSoftening = 1e-3F;
constexpr float kFar = 1e12F;
// Limits the pull of a row whose label is wrong.
constexpr float kLeastProbability = 0.02F;
constexpr double kLeastError = 1e-8;

float squared_length(const float* point, std::size_t width) {
  return lane_sum(width, [&](std::size_t k) { return point[k] * point[k]; });
}

// Positive floats order as their bits do, and a compiler may reorder a minimum of integers.
float least(const float* values, std::size_t count) {
  auto bits = std::bit_cast<std::int32_t>(values[0]);
  for (std::size_t j = 0; j < count; ++j)
    bits = std::min(bits, std::bit_cast<std::int32_t>(values[j]));
  return std::bit_cast<float>(bits);
}

}  // namespace

NeighborLoss::NeighborLoss(Targets targets, std::size_t width)
    : targets_(targets), width_(width), matrix_(&kernels::active().matrix) {}

void NeighborLoss::set_candidates(Embedded candidates) {
  count_ = padded(candidates.rows.size());
  stride_ = count_ | kLanes;  // A power of two would put a column in one set of the cache.
  transposed_.assign(width_ * stride_, 0);
  norms_.assign(count_, kFar);
  weights_.assign(count_, 0);
  values_.assign(targets_.outputs * count_, 0);
  column_sums_.assign(count_, 0);
  rows_.resize(count_);
  labels_.resize(count_);
  masses_.resize(count_);
  slopes_.resize(count_);
  pairs_.resize(kQueriesAtOnce * stride_);
  for (std::size_t j = 0; j < candidates.rows.size(); ++j) {
    const std::uint32_t row = rows_[j] = candidates.rows[j];
    const float* point = candidates.points + j * width_;
    for (std::size_t k = 0; k < width_; ++k) transposed_[k * stride_ + j] = point[k];
    norms_[j] = squared_length(point, width_);
    weights_[j] = targets_.weights[row];
    if (targets_.outputs == 0) labels_[j] = targets_.labels[row];
    for (std::size_t output = 0; output < targets_.outputs; ++output) {
      values_[output * count_ + j] = targets_.values[row * targets_.outputs + output];
    }
  }
}

void NeighborLoss::find_distances(Embedded queries, std::size_t begin, std::size_t count) {
  const float* points = queries.points + begin * width_;
  matrix_->multiply({points, width_, 1, transposed_.data(), stride_, pairs_.data(), stride_, count,
                     width_, count_});
  for (std::size_t i = 0; i < count; ++i) {
    float* pairs = &pairs_[i * stride_];
    const float norm = squared_length(points + i * width_, width_);
    const std::uint32_t own = queries.rows[begin + i];
    const float* norms = norms_.data();
    const std::uint32_t* rows = rows_.data();
    for (std::size_t j = 0, end = count_; j < end; ++j) {
      const float square = norm + norms[j] - 2 * pairs[j];
      pairs[j] = std::sqrt((square > 0 ? square : 0) + (rows[j] == own ? kFar : kSoftening));
    }
  }
}

// Leaves the derivative by each candidate's logit as factor * masses_ * slopes_.
NeighborLoss::Term NeighborLoss::weigh(std::uint32_t query, const float* distances,
                                       float sharpness) {
  const std::size_t count = count_;
  float *masses = masses_.data(), *slopes = slopes_.data();
  const float* weights = weights_.data();
  const float nearest = least(distances, count), weight = targets_.weights[query];
  for (std::size_t j = 0; j < count; ++j) {
    masses[j] = decay((distances[j] - nearest) * sharpness) * weights[j];
  }
  const float total = lane_sum(count, [&](std::size_t j) { return masses[j]; });
  const auto average = [&](const float* values) {
    return lane_sum(count, [&](std::size_t j) { return masses[j] * values[j]; }) / total;
  };

  if (targets_.outputs == 0) {
    const std::int32_t label = targets_.labels[query], *labels = labels_.data();
    for (std::size_t j = 0; j < count; ++j) slopes[j] = labels[j] == label ? 1.0F : 0.0F;
    const float right = average(slopes);
    for (std::size_t j = 0; j < count; ++j) slopes[j] -= right;
    const float score = kLeastProbability + right;
    return {-weight * std::log(score), -weight / (score * total)};
  }
  float squares = 0;
  std::fill_n(slopes, count, 0.0F);
  for (std::size_t output = 0; output < targets_.outputs; ++output) {
    const float* values = &values_[output * count];
    const float answer = average(values);
    const float error = answer - targets_.values[query * targets_.outputs + output];
    for (std::size_t j = 0; j < count; ++j) slopes[j] += error * (values[j] - answer);
    squares += error * error;
  }
  return {weight * squares, 2 * weight / total};
}

double NeighborLoss::mean(double total, double weight) const {
  return targets_.outputs == 0 ? total / weight : std::log(total / weight + kLeastError);
}

double NeighborLoss::differentiate(Embedded batch, std::size_t queries, float* gradient) {
  const std::size_t size = batch.rows.size();
  double total = 0, weight = 0;
  kernels::with_widest_vectors([&](auto) {
    set_candidates(batch);
    std::fill_n(gradient, size * width_, 0.0F);
    float* sums = column_sums_.data();
    const float *masses = masses_.data(), *slopes = slopes_.data();
    // With g = (derivative by the logit) / distance, a pair adds g (b - a) to a and g (a - b) to b.
    for (std::size_t begin = 0; begin < queries; begin += kQueriesAtOnce) {
      const std::size_t some = std::min(kQueriesAtOnce, queries - begin), count = count_;
      find_distances(batch, begin, some);
      for (std::size_t i = 0; i < some; ++i) {
        float* pairs = &pairs_[i * stride_];
        const Term term = weigh(batch.rows[begin + i], pairs, 1);
        total += term.loss;
        weight += weights_[begin + i];
        for (std::size_t j = 0; j < count; ++j) {
          pairs[j] = term.factor * masses[j] * slopes[j] / pairs[j];
        }
        for (std::size_t j = 0; j < count; ++j) sums[j] += pairs[j];
        sums[begin + i] += lane_sum(count, [&](std::size_t j) { return pairs[j]; });
      }
      matrix_->multiply({pairs_.data(), stride_, 1, batch.points, width_, gradient + begin * width_,
                         width_, some, size, width_, true});
      matrix_->multiply({pairs_.data(), 1, stride_, batch.points + begin * width_, width_, gradient,
                         width_, size, some, width_, true});
    }
    const auto scale =
        static_cast<float>(1 / (targets_.outputs == 0 ? weight : total + kLeastError * weight));
    for (std::size_t j = 0; j < size; ++j) {
      const float sum = sums[j];
      for (std::size_t k = j * width_; k < (j + 1) * width_; ++k) {
        gradient[k] = (gradient[k] - sum * batch.points[k]) * scale;
      }
    }
  });
  return mean(total, weight);
}

double NeighborLoss::evaluate(Embedded queries, Embedded candidates) {
  constexpr std::array<float, 2> kSharpness{1.0F, 2.5F};
  std::array<double, 2> totals{};
  double weight = 0;
  kernels::with_widest_vectors([&](auto) {
    set_candidates(candidates);
    for (std::size_t begin = 0; begin < queries.rows.size(); begin += kQueriesAtOnce) {
      const std::size_t some = std::min(kQueriesAtOnce, queries.rows.size() - begin);
      find_distances(queries, begin, some);
      for (std::size_t i = 0; i < some; ++i) {
        const std::uint32_t row = queries.rows[begin + i];
        weight += targets_.weights[row];
        for (std::size_t t = 0; t < totals.size(); ++t) {
          totals[t] += weigh(row, &pairs_[i * stride_], kSharpness[t]).loss;
        }
      }
    }
  });
  return mean(std::ranges::min(totals), weight);
}

}  // namespace hedgerow::views
