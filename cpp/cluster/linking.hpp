// From points to the graph that joins each to its nearest others.
#pragma once

#include "cluster/graph.hpp"
#include "forest/retrieval.hpp"

namespace hedgerow::cluster {

// An order for some points, and in that numbering each one's nearest others.
struct OrderedNeighbors {
  std::vector<std::int64_t> order;
  Neighbors lists;
};

// With no `shuffle`, by comparing all pairs. Otherwise a small forest learns the rows in that
// order, and `refine_neighbors` improves its answers. The job counts each row once.
OrderedNeighbors nearest_others(const Rows& table, std::size_t count, const Metric& metric,
                                std::span<const std::int64_t> shuffle, std::uint64_t seed,
                                Job& job);

// The graph of these lists, with the rows renumbered so that near ones are near in memory, which
// speeds up every pass over a large graph. `order` gets the old number of each.
GraphArrays build_local_graph(const NeighborLists& lists, std::vector<Index>& order, Job& job);

// The caller's own distances, in compressed rows.
struct SparseDistances {
  std::span<const std::int64_t> offsets, columns;
  std::span<const double> values;
};

// Each row's nearest entries, at most `most`, the earlier first among equals. A short list ends in
// infinite distances to row 0; or with `skips_self`, as `build_graph` takes it, in the row itself
// at the list's last distance.
Neighbors nearest_entries(const SparseDistances& table, std::size_t most, bool skips_self,
                          Job& job);

}  // namespace hedgerow::cluster
