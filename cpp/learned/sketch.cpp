#include "learned/sketch.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "learned/scaling.hpp"
#include "learned/selection.hpp"
#include "support/pacer.hpp"
#include "support/random.hpp"

namespace hedgerow::learned {
namespace {

// The radius is this part of one at which a sample of corrections would take this share of rows.
constexpr double kMargin = 0.45, kTaken = 0.002;
constexpr double kRounding = 1e-6;
constexpr double kLargest = 1e30;
constexpr float kLargestTerm = 1e12F;

}  // namespace

Sketcher Sketcher::scaled_by(const Rows& sample, Job& job) {
  const std::vector<ColumnMoments> columns = column_moments(sample, job);
  const auto scale = [](const ColumnMoments& column) {
    return std::fmin(column.scale(), kLargest);
  };
  std::vector<double> scales;
  for (const ColumnMoments& column : columns) {
    if (scale(column) > 1 / kLargest) scales.push_back(scale(column));
  }
  // Columns that hardly vary, such as corner pixels, must not outweigh the others.
  const double least = scales.empty() ? 1 : quantile(scales, 0.25);
  Sketcher made;
  Random random(0);
  for (const ColumnMoments& column : columns) {
    // Uneven and of either sign, so that the changes in one sum do not cancel.
    const double draw = random.uniform() - 0.5, factor = draw + std::copysign(0.75, draw);
    made.weights.push_back(static_cast<float>(factor / std::max(scale(column), least)));
    made.center.push_back(static_cast<float>(std::clamp(column.mean, -kLargest, kLargest)));
  }
  return made;
}

std::vector<float> Sketcher::operator()(const Rows& rows, Job& job) const {
  const std::size_t width = rows.columns;
  if (center.size() != width || weights.size() != width) {
    throw std::invalid_argument("each column needs a center and a weight");
  }
  std::vector<float> sketches(rows.count * kSketchWidth), terms(width);
  Pacer pacer(job);
  for (std::size_t row = 0; row < rows.count; ++row) {
    pacer.step(width);
    with_type(rows.dtype, [&]<class T>(T) {
      const auto* values = static_cast<const T*>(rows[row].data);
      for (std::size_t k = 0; k < width; ++k) {
        terms[k] = static_cast<float>(values[k] - center[k]) * weights[k];
      }
    });
    for (float& term : terms) term = std::min(kLargestTerm, std::max(-kLargestTerm, term));
    float* sums = &sketches[row * kSketchWidth];
    for (std::size_t start = 0; start < width; start += kSketchWidth) {
      const std::size_t size = std::min(kSketchWidth, width - start);
      for (std::size_t k = 0; k < size; ++k) sums[k] += terms[start + k];
    }
  }
  return sketches;
}

double copy_radius(std::span<const float> sketches, Job& job) {
  const std::size_t count = sketches.size() / kSketchWidth;
  if (count == 0) throw std::invalid_argument("the radius needs a sketch");
  const auto sketch = [&](std::size_t row) {
    return sketches.subspan(row * kSketchWidth, kSketchWidth);
  };
  std::vector<double> nearest(count, HUGE_VAL);
  double widest = 0;
  for (std::size_t a = 0; a < count; ++a) {
    job.checkpoint();
    for (std::size_t b = 0; b < a; ++b) {
      const double square = squared_distance(sketch(a), sketch(b));
      widest = std::max(widest, square);
      if (square <= kRounding * kRounding) continue;
      nearest[a] = std::min(nearest[a], square);
      nearest[b] = std::min(nearest[b], square);
    }
  }
  for (double& gap : nearest) gap = std::sqrt(std::min(gap, widest));
  // Fewer rows lie farther apart than the later ones will.
  return kMargin * static_cast<double>(count) / kRadiusRows * quantile(nearest, kTaken);
}

double radius_among(double radius, std::size_t corrections) {
  const auto crowd = static_cast<double>(std::max(corrections, kRadiusRows));
  return std::max(radius * kRadiusRows / crowd, kRounding);
}

}  // namespace hedgerow::learned
