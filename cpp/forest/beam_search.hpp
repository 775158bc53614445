#pragma once

#include "forest/asking.hpp"
#include "forest/retrieval.hpp"

namespace hedgerow {

// Writes the block's rows of `out`: see `find_neighbors`. `width` is at least `out.count`.
void search_with_beam(const Forest& forest, const NeighborGraph& graph, const QueryBlock& block,
                      std::size_t width, Job& job, Neighbors& out);

}  // namespace hedgerow
