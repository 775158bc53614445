#include "bayes/clades.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "support/random.hpp"

namespace hedgerow::bayes {
namespace {

std::vector<std::uint64_t> hash_clades(const RootedTree& tree, std::span<const NodeId> leaves,
                                       Job& job) {
  std::vector<std::uint64_t> sums(tree.size());
  Random random(0);
  for (const NodeId leaf : leaves) {
    if (leaf < 0 || std::cmp_greater_equal(leaf, tree.size())) {
      throw std::invalid_argument("all trees must have the same leaves");
    }
    sums[leaf] = random.next();
  }
  // A node with one child takes its hash from the child's, so that the two differ.
  std::vector<NodeId> only_child(tree.size(), kNoNode);
  std::vector<std::uint64_t> hashes(tree.size());
  const auto finish = [&](NodeId node) {
    hashes[node] = only_child[node] >= 0 ? mix_bits(hashes[only_child[node]] + 1) : sums[node];
  };
  tree.bottom_up(job, [&](NodeId node) {
    finish(node);
    const NodeId parent = tree.parent()[node];
    sums[parent] += sums[node];
    only_child[parent] = only_child[parent] == kNoNode ? node : kNoNode - 1;
  });
  finish(tree.root());
  return hashes;
}

}  // namespace

CladeIndex::CladeIndex(const RootedTree& tree, std::span<const NodeId> leaves, Job& job)
    : hashes_(hash_clades(tree, leaves, job)), slots_(std::bit_ceil(2 * tree.size()), kNoNode) {
  const std::size_t mask = slots_.size() - 1;
  Pacer pacer(job);
  for (NodeId node = 0; std::cmp_less(node, tree.size()); ++node) {
    pacer.step();
    std::size_t slot = hashes_[node] & mask;
    while (slots_[slot] != kNoNode) slot = (slot + 1) & mask;
    slots_[slot] = node;
  }
}

std::vector<NodeId> CladeIndex::match(const RootedTree& other, std::span<const NodeId> leaves,
                                      Job& job) const {
  const std::vector<std::uint64_t> theirs = hash_clades(other, leaves, job);
  const std::size_t mask = slots_.size() - 1;
  std::vector<NodeId> matches(hashes_.size(), kNoNode);
  Pacer pacer(job);
  for (NodeId node = 0; std::cmp_less(node, other.size()); ++node) {
    pacer.step();
    for (std::size_t slot = theirs[node] & mask; slots_[slot] != kNoNode;
         slot = (slot + 1) & mask) {
      if (hashes_[slots_[slot]] == theirs[node]) matches[slots_[slot]] = node;
    }
  }
  return matches;
}

}  // namespace hedgerow::bayes
