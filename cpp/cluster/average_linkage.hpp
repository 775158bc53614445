#pragma once

#include <span>

#include "cluster/graph.hpp"
#include "forest/points.hpp"

namespace hedgerow::cluster {

// Average linkage (UPGMA), in memory quadratic in the rows. `table` holds the same rows as
// `points`. The result is as for `agglomerate`. The job counts rows, and then merges.
void average_linkage(const Points& points, const Rows& table, std::span<Index> children,
                     std::span<double> heights, Job& job);

}  // namespace hedgerow::cluster
