#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// Finds one tree's clades in other trees over the same leaves. A clade is known by a 64-bit hash of
// its leaves. Any calls may overlap.
class CladeIndex {
 public:
  // Here and in `match`, `leaves` lists a tree's leaves in an order that all the trees share.
  CladeIndex(const RootedTree& tree, std::span<const NodeId> leaves, Job& job);

  // For each node of this tree, the node of `other` with the same leaves below it, or kNoNode.
  // Where several have them, in a chain, they are paired from the lowest up.
  std::vector<NodeId> match(const RootedTree& other, std::span<const NodeId> leaves,
                            Job& job) const;

 private:
  std::vector<std::uint64_t> hashes_;  // By node.
  std::vector<NodeId> slots_;          // A hash table with linear probing.
};

// The lowest node that has all of `nodes` at or below it. There must be one.
NodeId common_ancestor(const RootedTree& tree, std::span<const NodeId> nodes, Job& job);

// The places in `tree.leaves()` of those at or below `top`.
std::vector<NodeId> leaves_below(const RootedTree& tree, NodeId top, Job& job);

}  // namespace hedgerow::bayes
