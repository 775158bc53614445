#include "learned/scores.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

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

}  // namespace hedgerow::learned
