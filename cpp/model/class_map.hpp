// Fitting the map from fractions of a vote to probabilities, which is a softmax over
// bias + slope * log(1 + fraction / floor). Its twin is in tests/reference/class_map.py.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/job.hpp"

namespace hedgerow::model {

struct ClassMap {
  double floor;
  std::vector<double> slopes, biases;
};

// The votes on held-out rows, as compressed sparse rows, so that memory grows with them alone.
struct HeldVotes {
  std::size_t classes;
  std::span<const std::int64_t> starts;
  std::span<const std::int32_t> columns;
  std::span<const double> fractions;
  std::span<const std::int64_t> truth;
  std::span<const double> weights;  // Only their ratios count.
};

// With one slope for all classes. Both throw std::invalid_argument if an index is out of range.
ClassMap fit_class_map(const HeldVotes& votes, Job& job);

// With a slope for each class. How far classes may differ is chosen by cross-validation, between
// the two halves of `order`.
ClassMap fit_class_map(const HeldVotes& votes, std::span<const std::int64_t> order, Job& job);

// For each of `tags`, a line from the log odds of its vote to those of its probability. The
// fractions and the truth are row after row. Throws std::invalid_argument if their sizes disagree.
ClassMap fit_tag_map(std::size_t tags, std::span<const double> fractions,
                     std::span<const std::uint8_t> truth, std::span<const double> weights,
                     Job& job);

}  // namespace hedgerow::model
