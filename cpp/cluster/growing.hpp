#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cluster/graph.hpp"

namespace hedgerow::cluster {

// Builds `trees` different trees over the rows of a graph, each as `agglomerate` does, and writes
// them one after another. Heights are scaled so that every leaf is 1 from its root. Tree i depends
// only on the graph, the seed and i. The job counts trees.
//
// A tree clusters the sum of two random embeddings. A short walk tells nearby groups apart, and a
// long one says which groups belong together.
void grow_trees(const Graph& graph, std::size_t trees, std::uint64_t seed,
                std::span<Index> children, std::span<double> heights, Job& job);

// The rows in the order of one quick tree's leaves. Numbered so, most edges join nearby numbers,
// and passes over the graph miss the cache less often.
std::vector<Index> local_order(const Graph& graph, Job& job);

}  // namespace hedgerow::cluster
