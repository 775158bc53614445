#include "learned/scores.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "forest/batch.hpp"
#include "support/pacer.hpp"

namespace hedgerow::learned {

void class_distances(std::span<const float> queries, const LabeledPoints& nodes,
                     std::size_t classes, std::span<double> table, Job& job) {
  const std::size_t width = nodes.width, count = nodes.size();
  const auto is_class = [&](std::int64_t k) { return k >= 0 && std::cmp_less(k, classes); };
  if (width == 0 || nodes.points.size() != count * width ||
      table.size() * width != queries.size() * classes ||
      !std::ranges::all_of(nodes.labels, is_class)) {
    throw std::invalid_argument("each node needs a class, and a point as wide as the queries");
  }
  // Column by column, so that the sums of all nodes advance together.
  std::vector<double> columns(nodes.points.size()), sums(count);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i % width * count + i / width] = nodes.points[i];
  }
  Pacer pacer(job);
  for (std::size_t row = 0; row < queries.size() / width; ++row) {
    pacer.step(columns.size() + classes);
    std::ranges::fill(sums, 0);
    for (std::size_t column = 0; column < width; ++column) {
      const double own = queries[row * width + column];
      const double* theirs = columns.data() + column * count;
      for (std::size_t i = 0; i < count; ++i) sums[i] += (own - theirs[i]) * (own - theirs[i]);
    }
    const std::span<double> nearest = table.subspan(row * classes, classes);
    std::ranges::fill(nearest, std::numeric_limits<double>::infinity());
    for (std::size_t i = 0; i < count; ++i) {
      nearest[nodes.labels[i]] = std::min(nearest[nodes.labels[i]], sums[i]);
    }
    for (double& square : nearest) square = std::sqrt(square);
  }
}

void to_probabilities(std::span<double> distances, std::size_t answer, double temperature) {
  const double least = std::ranges::min(distances);
  for (double& value : distances) value = std::exp((least - value) / temperature);
  // Where the descent missed a nearer class, the two come out nearly even.
  distances[answer] = 1 + 1e-6;
  const double total = std::accumulate(distances.begin(), distances.end(), 0.0);
  for (double& value : distances) value /= total;
}

double fit_temperature(const LabeledPoints& sample, const LabeledPoints& nodes, Job& job) {
  // The encoder has seen these rows, so they are taken to be this unreliable.
  constexpr double kSmoothing = 0.01;
  // The log of the temperature, in units of the mean gap, is found within this range.
  constexpr double kLowest = -7, kHighest = 3, kPrecision = 0.01;
  if (nodes.size() == 0 || sample.points.size() != sample.size() * nodes.width) {
    throw std::invalid_argument("the temperature needs nodes, and labeled rows as wide");
  }
  const auto classes = static_cast<std::size_t>(std::ranges::max(nodes.labels)) + 1;
  check_targets({sample.labels}, sample.size(), 0, classes);
  std::vector<double> gaps(sample.size() * classes);
  class_distances(sample.points, nodes, classes, gaps, job);
  const auto gaps_of = [&](std::size_t row) {
    return std::span(gaps).subspan(row * classes, classes);
  };
  double observed = 0;
  for (std::size_t row = 0; row < sample.size(); ++row) {
    const double least = std::ranges::min(gaps_of(row));
    for (double& gap : gaps_of(row)) gap -= least;
    observed += (1 - kSmoothing) * gaps_of(row)[static_cast<std::size_t>(sample.labels[row])];
  }
  const double unit =
      std::accumulate(gaps.begin(), gaps.end(), 0.0) / static_cast<double>(gaps.size());
  if (!(unit > 0)) return 1;
  observed += kSmoothing * unit * static_cast<double>(sample.size());
  // The likelihood peaks where the softmax expects the gaps that the labels have.
  double low = kLowest, high = kHighest;
  while (high - low > kPrecision) {
    job.checkpoint();
    const double middle = (low + high) / 2, rate = -std::exp(-middle) / unit;
    double expected = 0;
    for (std::size_t row = 0; row < sample.size(); ++row) {
      double total = 0, weighted = 0;
      for (const double gap : gaps_of(row)) {
        const double weight = std::exp(rate * gap);
        total += weight;
        weighted += weight * gap;
      }
      expected += weighted / total;
    }
    (expected < observed ? low : high) = middle;
  }
  return unit * std::exp((low + high) / 2);
}

}  // namespace hedgerow::learned
