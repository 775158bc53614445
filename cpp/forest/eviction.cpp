#include "forest/eviction.hpp"

#include <algorithm>
#include <functional>

#include "forest/uses.hpp"

namespace hedgerow {
namespace {

constexpr std::size_t kNodesPerVictim = 16;
constexpr std::size_t kNodesPerIdle = 4;
constexpr auto kIdleMerit = static_cast<std::int64_t>(uses::kOne / 16);
// What it costs to learn an orphan again, which may lose it.
constexpr auto kOrphanCost = static_cast<std::int64_t>(uses::kOne / 4);

// Where most answers are wrong, as in noisy regression, every busy node would look harmful. So a
// wrong answer counts as one only while the tree has at least twice as many right ones.
std::vector<std::int64_t> merits_of(const Shape& shape) {
  std::uint64_t right = 0, wrong = 0;
  for (Node node = 0; node < shape.size(); ++node) {
    right += uses::right(shape.data(node).uses);
    wrong += uses::wrong(shape.data(node).uses);
  }
  const std::uint64_t sixteenths = std::min<std::uint64_t>(right / (1 + wrong / 8), 16);
  std::vector<std::int64_t> merits(shape.size());
  for (Node node = 0; node < shape.size(); ++node) {
    merits[node] = static_cast<std::int64_t>(uses::right(shape.data(node).uses)) -
                   static_cast<std::int64_t>(uses::wrong(shape.data(node).uses) * sixteenths / 16);
  }
  return merits;
}

NodeData faded(NodeData data) {
  data.uses = uses::faded(data.uses);
  return data;
}

// A full node cannot answer, so its record says nothing.
bool is_open_inner(const Shape& shape, Node node) {
  return !shape.is_leaf(node) && !shape.is_full(node);
}

std::vector<bool> choose_victims(const Shape& shape, std::span<const std::int64_t> merits) {
  std::vector<bool> victims(shape.size());
  std::size_t wanted = std::max<std::size_t>(shape.size() / kNodesPerVictim, 1);
  std::vector<std::uint32_t> descendants(shape.size());
  std::vector<std::pair<std::int64_t, Node>> leaves;
  for (auto node = static_cast<Node>(shape.size()); node-- > 0;) {
    if (shape.is_leaf(node)) leaves.emplace_back(merits[node], node);
    if (node == 0) break;
    descendants[shape.parent(node)] += descendants[node] + 1;
    if (is_open_inner(shape, node) && -merits[node] > kOrphanCost * descendants[node]) {
      victims[node] = true;
      if (wanted > 0) --wanted;
    }
  }
  const auto end = leaves.begin() + static_cast<std::ptrdiff_t>(std::min(wanted, leaves.size()));
  std::ranges::nth_element(leaves, end);
  for (auto leaf = leaves.begin(); leaf != end; ++leaf) victims[leaf->second] = true;
  return victims;
}

}  // namespace

std::vector<Orphan> evict(Tree& tree) {
  const Shape& shape = tree.shape();
  const std::vector<std::int64_t> merits = merits_of(shape);
  std::vector<bool> victims(shape.size());
  std::size_t idle = 0;
  for (Node node = 0; node < shape.size(); ++node) {
    if (!is_open_inner(shape, node) || merits[node] >= kIdleMerit) continue;
    victims[node] = true;
    ++idle;
  }
  const bool starts_afresh = idle > 1 + shape.size() / kNodesPerIdle;
  if (!starts_afresh) victims = choose_victims(shape, merits);

  std::vector<bool> cut = victims;
  std::vector<Node> lost;
  for (Node node = 0; node < shape.size(); ++node) {
    if (victims[node] || !(starts_afresh || (node != 0 && cut[shape.parent(node)]))) continue;
    cut[node] = true;
    lost.push_back(node);
  }
  std::ranges::stable_sort(lost, std::greater(), [&](Node node) { return merits[node]; });
  std::vector<Orphan> orphans(lost.size());
  std::ranges::transform(lost, orphans.begin(), [&](Node node) {
    return Orphan{shape.example(node), faded(shape.data(node))};
  });
  tree.remove(cut);
  for (Node node = 0; node < shape.size(); ++node)
    tree.assign(node, shape.example(node), faded(shape.data(node)));
  return orphans;
}

}  // namespace hedgerow
