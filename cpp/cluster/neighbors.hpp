#pragma once

#include "cluster/graph.hpp"
#include "forest/retrieval.hpp"

namespace hedgerow::cluster {

// Copies a table into the layout that the kernels read. Slots are row numbers.
Points make_points(const Rows& table, const Metric& metric, Job& job);

// Improves a guess at each row's `count` nearest other rows, by comparing it with the neighbors of
// its neighbors until few lists change (Dong, Charikar and Li's NN-descent). `table` holds the
// same rows as `points`. The result does not depend on the number of threads.
Neighbors refine_neighbors(const Points& points, const Rows& table, std::span<const Index> guess,
                           std::size_t count, Job& job);

// The `count` nearest points to each row: first among `starts`, which must hold that many distinct
// points, and then along the edges of `graph`, unless that is null.
Neighbors search_graph(const Points& points, const Graph* graph, Indices starts, const Rows& rows,
                       std::size_t count, Job& job);

}  // namespace hedgerow::cluster
