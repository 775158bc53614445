#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "support/job.hpp"

namespace hedgerow::walk {

// Greedy descents as flat index arrays: each row's nodes from the root, and each of those nodes'
// neighborhood.
struct Walks {
  std::vector<std::int64_t> nodes;
  std::vector<std::int64_t> row_offsets{0};
  std::vector<std::int64_t> candidates;
  std::vector<std::int64_t> step_offsets{0};
};

// Descends a tree by distances that the caller has computed, so that the paths agree with a loss
// in any metric. `distances` is row-major, with a column for each node. The root is node 0, with
// parent -1. A node with `max_children` children cannot end a walk; 0 means no limit.
Walks descend(std::span<const std::int64_t> parent, std::size_t max_children,
              std::span<const double> distances, Job& job);

}  // namespace hedgerow::walk
