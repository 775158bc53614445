#include "bayes/clades.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <unordered_map>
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

NodeId common_ancestor(const RootedTree& tree, std::span<const NodeId> nodes, Job& job) {
  const auto is_node = [&](NodeId node) { return node >= 0 && std::cmp_less(node, tree.size()); };
  if (nodes.empty() || !std::ranges::all_of(nodes, is_node)) {
    throw std::invalid_argument("an ancestor needs one or more nodes of the tree");
  }
  // The path from the first node to the root, and where the way up from each node seen meets it.
  std::vector<NodeId> path;
  std::unordered_map<NodeId, std::size_t> meets;
  Pacer pacer(job);
  for (NodeId node = nodes.front(); node != kNoNode; node = tree.parent()[node]) {
    pacer.step(8);
    meets[node] = path.size();
    path.push_back(node);
  }
  std::size_t highest = 0;
  for (NodeId node : nodes) {
    // A node off the path needs no place of its own: its meeting has been counted already.
    for (; meets.emplace(node, 0).second; node = tree.parent()[node]) pacer.step(8);
    highest = std::max(highest, meets[node]);
  }
  return path[highest];
}

std::vector<NodeId> leaves_below(const RootedTree& tree, NodeId top, Job& job) {
  std::vector<bool> inside(tree.size());
  inside.at(static_cast<std::size_t>(top)) = true;
  tree.top_down(job,
                [&](NodeId node) { inside[node] = node == top || inside[tree.parent()[node]]; });
  std::vector<NodeId> places;
  for (NodeId place = 0; std::cmp_less(place, tree.leaves().size()); ++place) {
    if (inside[tree.leaves()[place]]) places.push_back(place);
  }
  return places;
}

}  // namespace hedgerow::bayes
