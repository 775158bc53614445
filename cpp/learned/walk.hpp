#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "forest/paths.hpp"
#include "support/job.hpp"

namespace hedgerow::learned {

// Descends a tree by distances that the caller has computed, so that the paths agree with a loss
// in any metric. `distances` is row-major, with a column for each node. The root is node 0, with
// parent -1. A node with `max_children` children cannot end a walk; 0 means no limit.
Paths descend(std::span<const std::int64_t> parent, std::size_t max_children,
              std::span<const double> distances, Job& job);

// Writes three tables of nodes by rows, in which these are true: the node that each row reaches;
// its path up to the node from which it last moved; and the candidates of that move.
void mark_paths(const Paths& paths, std::size_t nodes, std::span<bool> masks);

}  // namespace hedgerow::learned
