// Choosing the networks' features: curves, marks, and statistics of levels.
#pragma once

#include "networks/linkage.hpp"
#include "networks/task.hpp"
#include "support/job.hpp"

namespace hedgerow::networks {

struct DesignSettings {
  // A number has a quarter of the root of the rows as ramps, or a knot at each of a few values.
  std::size_t fewest_ramps, most_ramps, few_values;
  std::size_t level_ramps;  // for a count or a mean target
  std::size_t trend_ramps;
  double ramp_gain;
  std::size_t marks;  // for one column
  std::size_t crosses, missed_crosses;
  bool has_direct_path;
};

struct Design {
  FeatureArrays arrays;  // without the scores' weights
  Linkage linkage;
  std::vector<LateValues> late;
};

// For the first `views` networks. `scores` has, for each of those and each row, the scores that the
// network sees, if there are any. Throws std::invalid_argument unless the parts agree.
Design design(const Task& task, std::span<const float> scores, std::size_t views,
              const DesignSettings& settings, std::uint64_t seed, Job& job);

}  // namespace hedgerow::networks
