#include "cluster/agglomeration.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <queue>
#include <utility>

#include "cluster/prefetch.hpp"

namespace hedgerow::cluster {
namespace {

constexpr float kNever = std::numeric_limits<float>::infinity();
constexpr std::size_t kCheckEvery = 256;

float squared_distance(const Point& a, const Point& b) {
  std::array<float, 8> lanes{};
  for (std::size_t c = 0; c < kColumns; c += lanes.size()) {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      const float difference = a.x[c + lane] - b.x[c + lane];
      lanes[lane] += difference * difference;
    }
  }
  return ((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) +
         ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7]));
}

// A cluster lives in the slot of one of its points. The younger end of an edge answers for it, so
// a cluster's cheapest merge can only grow dearer, and the queue is put right lazily.
class Ward {
 public:
  Ward(const Graph& graph, Embedding points)
      : centers_(std::move(points)), slots_(graph.size()), links_(graph.size()) {
    for (std::size_t row = 0; row < slots_.size(); ++row) {
      slots_[row] = {static_cast<Index>(row), static_cast<Index>(row), -1, 1};
    }
  }

  void start(const Graph& graph, Job& job) {
    for (std::size_t row = 0; row < slots_.size(); ++row) {
      if (row % kCheckEvery == 0) job.checkpoint();
      const auto self = static_cast<Index>(row);
      found_.clear();
      for (std::size_t edge = graph.begin(row); edge < graph.end(row); ++edge) {
        const Index other = graph.neighbors[edge];
        if (other < self) prefetch(centers_[other].x.data(), kColumns);
        found_.push_back({other, kNever});
      }
      for (Link& link : found_) {
        if (link.slot < self) link.cost = cost(self, link.slot);
      }
      links_[row] = found_;
      offer(self);
    }
  }

  struct Merge {
    Index first, second;
    float cost;
  };

  // Makes the cheapest merge, if an edge is left, and calls the new cluster `node`.
  std::optional<Merge> merge_next(Index node) {
    while (!queue_.empty()) {
      const Offer top = queue_.top();
      queue_.pop();
      if (!queue_.empty()) prefetch_cluster(queue_.top().slot);
      if (slots_[top.slot].node != top.node) continue;
      if (slots_[top.partner].node > top.node) {
        offer(top.slot);
        continue;
      }
      const Merge merge{slots_[top.partner].node, top.node, top.cost};
      join(top.slot, top.partner, node);
      return merge;
    }
    return std::nullopt;
  }

  std::vector<Index> clusters() const {
    std::vector<Index> nodes;
    for (const Slot& slot : slots_) {
      if (slot.node != kDead) nodes.push_back(slot.node);
    }
    return nodes;
  }

 private:
  // Younger than any cluster, so that one comparison finds both dead and renewed slots.
  static constexpr Index kDead = std::numeric_limits<Index>::max();

  struct Slot {
    Index node;
    Index merged_into;
    Index seen_by;
    Index size;
  };
  struct Link {
    Index slot;
    float cost;
  };
  struct Offer {
    float cost;
    Index node, slot, partner;

    // Costs are not negative, so their bits sort as they do.
    std::uint64_t key() const {
      return std::uint64_t{std::bit_cast<std::uint32_t>(cost)} << 32U |
             static_cast<std::uint32_t>(node);
    }
    bool operator>(const Offer& other) const { return key() > other.key(); }
  };

  void prefetch_cluster(Index slot) const {
    prefetch(&slots_[slot]);
    prefetch(&links_[slot]);
  }

  // The square of SciPy's height.
  float cost(Index a, Index b) const {
    const auto size_a = static_cast<float>(slots_[a].size);
    const auto size_b = static_cast<float>(slots_[b].size);
    return 2 * size_a * size_b / (size_a + size_b) * squared_distance(centers_[a], centers_[b]);
  }

  void offer(Index slot) {
    Offer best{kNever, slots_[slot].node, slot, -1};
    for (const Link& link : links_[slot]) {
      const float price = slots_[link.slot].node < best.node ? link.cost : kNever;
      best.partner = price < best.cost ? link.slot : best.partner;
      best.cost = std::min(price, best.cost);
    }
    if (best.partner >= 0) queue_.push(best);
  }

  Index find(Index slot) {
    while (slots_[slot].merged_into != slot) {
      slot = slots_[slot].merged_into = slots_[slots_[slot].merged_into].merged_into;
    }
    return slot;
  }

  void join(Index kept, Index gone, Index node) {
    if (slots_[kept].size < slots_[gone].size) std::swap(kept, gone);
    prefetch(centers_[kept].x.data(), kColumns);
    prefetch(centers_[gone].x.data(), kColumns);
    for (const Index side : {kept, gone}) {
      for (const Link& link : links_[side]) prefetch(&slots_[link.slot]);
    }
    const Index size = slots_[kept].size + slots_[gone].size;
    const float share = static_cast<float>(slots_[gone].size) / static_cast<float>(size);
    slots_[kept] = {node, kept, node, size};
    slots_[gone] = {kDead, kept, node, 0};

    found_.clear();
    for (const Index side : {kept, gone}) {
      for (const Link& link : links_[side]) {
        const Index other = find(link.slot);
        if (std::exchange(slots_[other].seen_by, node) == node) continue;
        prefetch(centers_[other].x.data(), kColumns);
        found_.push_back({other, kNever});
      }
    }
    const Point added = centers_[gone];
    Point& center = centers_[kept];
    for (std::size_t c = 0; c < kColumns; ++c) center.x[c] += share * (added.x[c] - center.x[c]);
    for (Link& link : found_) link.cost = cost(kept, link.slot);
    links_[kept] = found_;
    links_[gone] = std::vector<Link>();
    offer(kept);
  }

  Embedding centers_;
  bayes::Column<Slot> slots_;
  std::vector<std::vector<Link>> links_;
  std::vector<Link> found_;
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> queue_;
};

}  // namespace

void agglomerate(const Graph& graph, Embedding points, std::span<Index> children,
                 std::span<double> heights, Job& job) {
  const auto leaves = static_cast<Index>(graph.size());
  Ward ward(graph, std::move(points));
  ward.start(graph, job);
  const auto height = [&](Index node) { return node < leaves ? 0 : heights[node - leaves]; };
  std::size_t made = 0;
  const auto next_node = [&] { return leaves + static_cast<Index>(made); };
  const auto record = [&](Index first, Index second, double least) {
    if (made % kCheckEvery == 0) job.checkpoint();
    children[2 * made] = first;
    children[2 * made + 1] = second;
    heights[made++] = std::max({least, height(first), height(second)});
  };
  while (const auto merge = ward.merge_next(next_node())) {
    record(merge->first, merge->second, std::sqrt(merge->cost));
  }

  // Ward's height for two equal halves whose centers are 1 apart.
  double top = std::sqrt(leaves / 2.0);
  std::vector<Index> parts = ward.clusters();
  for (const Index part : parts) top = std::max(top, height(part));
  for (std::size_t at = 0; made < heights.size(); at += 2) {
    parts.push_back(next_node());
    record(parts[at], parts[at + 1], top);
  }
}

}  // namespace hedgerow::cluster
