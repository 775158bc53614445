#pragma once

#include <span>

#include "cluster/embedding.hpp"
#include "cluster/graph.hpp"
#include "support/job.hpp"

namespace hedgerow::cluster {

// Ward's agglomeration of n points, merging only along the edges of a graph. It merges two
// clusters once each is the other's cheapest merge, which on a complete graph gives SciPy's tree.
//
// Merge m makes node n + m from the nodes `children[2m]` and `children[2m + 1]`, at `heights[m]`,
// as in SciPy. Merges along edges are not monotone, so each height is raised to its children's.
// The graph's components are joined last, all at one height, which is at least √(n / 2).
void agglomerate(const Graph& graph, Embedding points, std::span<Index> children,
                 std::span<double> heights, Job& job);

}  // namespace hedgerow::cluster
