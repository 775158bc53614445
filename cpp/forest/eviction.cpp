#include "forest/eviction.hpp"

#include <algorithm>
#include <functional>

namespace hedgerow {
namespace {

constexpr std::size_t kNodesPerVictim = 32;
constexpr std::size_t kNodesPerStale = 4;

}  // namespace

std::vector<Survivor> evict(Tree& tree) {
  const Shape& shape = tree.shape();
  std::vector<std::pair<std::uint64_t, Node>> leaves;
  for (Node node = 0; node < shape.size(); ++node) {
    if (shape.is_leaf(node)) leaves.emplace_back(shape.last_use(node), node);
  }
  const std::size_t victims =
      std::clamp<std::size_t>(shape.size() / kNodesPerVictim, 1, leaves.size());
  std::ranges::partial_sort(leaves, leaves.begin() + static_cast<std::ptrdiff_t>(victims));

  // A full node cannot be used, so its age says nothing.
  const auto is_stale = [&, cutoff = leaves[0].first](Node node) {
    return shape.last_use(node) < cutoff && !shape.is_full(node);
  };
  std::size_t stale = 0;
  for (Node node = 0; node < shape.size(); ++node) stale += is_stale(node) ? 1 : 0;

  std::vector<Survivor> survivors;
  if (stale > 1 + shape.size() / kNodesPerStale) {
    for (Node node = 0; node < shape.size(); ++node) {
      if (!is_stale(node)) survivors.push_back({shape.example(node), shape.last_use(node)});
    }
    std::ranges::stable_sort(survivors, std::greater(), &Survivor::last_use);
    tree.clear();
  } else {
    std::vector<bool> marked(shape.size());
    for (std::size_t i = 0; i < victims; ++i) marked[leaves[i].second] = true;
    tree.remove(marked);
  }
  return survivors;
}

}  // namespace hedgerow
