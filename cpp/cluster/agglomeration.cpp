#include "cluster/agglomeration.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "cluster/vectors.hpp"
#include "kernels/widest.hpp"

namespace hedgerow::cluster {
namespace {

// Each round merges all pairs of clusters that are each other's cheapest merge, and numbers the
// clusters afresh. Unlike a queue of merges, a round reads its arrays in order, and they shrink.
class Ward {
 public:
  Ward(const Graph& graph, Embedding points, Job& job)
      : job_(job),
        count_(graph.size()),
        centers_(std::move(points)),
        sizes_(count_, 1),
        nodes_(count_),
        renamed_(count_),
        seen_by_(count_),
        best_(count_),
        offsets_(graph.offsets),
        next_offsets_(count_ + 1),
        links_(Column<Link>::uninitialized(graph.neighbors.size() + 1)),
        next_links_(Column<Link>::uninitialized(graph.neighbors.size() + 1)) {
    std::iota(nodes_.begin(), nodes_.end(), 0);
    for (std::size_t first = 0; first < count_; first += kBlock) {
      const std::size_t last = std::min(first + kBlock, count_);
      stale_.clear();
      for (std::size_t row = first; row < last; ++row) {
        for (std::size_t edge = graph.begin(row); edge < graph.end(row); ++edge) {
          links_[edge].other = graph.neighbors[edge];
          stale_.push_back({&links_[edge], static_cast<Index>(row)});
        }
      }
      choose(first, last, stale_.size(), offsets_, links_);
    }
  }

  // Calls `merge(node, node, height)`, which returns the new node. False if nothing merged.
  template <class Merge>
  bool round(const Merge& merge) {
    const std::size_t before = count_;
    pair_up(merge);
    if (count_ == before) return false;
    std::fill_n(seen_by_.begin(), count_, -1);
    for (std::size_t first = 0; first < count_; first += kBlock) {
      relink(first, std::min(first + kBlock, count_));
    }
    std::swap(offsets_, next_offsets_);
    std::swap(links_, next_links_);
    return true;
  }

  std::vector<Index> clusters() const { return {nodes_.begin(), nodes_.begin() + count_}; }

 private:
  static constexpr std::size_t kBlock = 256;
  static constexpr std::size_t kLookAhead = 16;
  static constexpr std::uint64_t kNoOffer = ~std::uint64_t{0};

  struct Link {
    Index other;
    float cost;  // The square of SciPy's height.
  };
  struct Stale {
    Link* link;
    Index owner;
  };
  // The old numbers of a cluster's parts. They are equal if it did not merge.
  struct Parts {
    Index first, second;
  };

  static std::uint32_t bits(Index cluster) { return static_cast<std::uint32_t>(cluster); }

  // Costs are not negative, so their bits sort as they do. Both ends break a tie alike.
  static std::uint64_t offer(Index owner, Link link) {
    return std::uint64_t{std::bit_cast<std::uint32_t>(link.cost)} << 32U |
           (bits(owner) ^ bits(link.other));
  }

  template <class Merge>
  void pair_up(const Merge& merge) {
    parts_.clear();
    for (Index old = 0; std::cmp_less(old, count_); ++old) {
      if (old % kBlock == 0) job_.checkpoint();
      const std::uint64_t best = best_[old];
      Index partner = best == kNoOffer ? old : static_cast<Index>(bits(old) ^ best);
      if (best_[partner] != best) partner = old;
      if (partner < old) continue;
      // A new number is never above the old ones, so the arrays shrink in place.
      const auto now = static_cast<Index>(parts_.size());
      parts_.push_back({old, partner});
      renamed_[old] = renamed_[partner] = 2 * now + (partner != old ? 1 : 0);
      centers_[now] = centers_[old];
      sizes_[now] = sizes_[old];
      nodes_[now] = nodes_[old];
      if (partner == old) continue;
      const float cost = std::bit_cast<float>(static_cast<std::uint32_t>(best >> 32U));
      nodes_[now] = merge(nodes_[now], nodes_[partner], std::sqrt(cost));
      sizes_[now] += sizes_[partner];
      const float share = sizes_[partner] / sizes_[now];
      const Point added = centers_[partner];
      Point& center = centers_[now];
      for (std::size_t c = 0; c < kColumns; ++c) center[c] += share * (added[c] - center[c]);
    }
    count_ = parts_.size();
  }

  // Whether a link is kept, or stale, cannot be predicted, so this writes it and then counts it.
  void relink(std::size_t first, std::size_t last) {
    Link* out = &next_links_[next_offsets_[first]];
    std::size_t stale = 0;
    for (auto now = static_cast<Index>(first); std::cmp_less(now, last); ++now) {
      seen_by_[now] = now;
      const auto take = [&](Index old) {
        const Link* const end = &links_[offsets_[old + 1]];
        const Link* link = &links_[offsets_[old]];
        grow_to(stale_, stale + (end - link));
        for (const std::uint32_t own = renamed_[old]; link != end; ++link) {
          const std::uint32_t code = renamed_[link->other];
          const auto other = static_cast<Index>(code >> 1U);
          const std::uint32_t is_kept = std::exchange(seen_by_[other], now) != now ? 1 : 0;
          *out = {other, link->cost};
          stale_[stale] = {out, now};
          stale += is_kept & (own | code);
          out += is_kept;
        }
      };
      take(parts_[now].first);
      if (parts_[now].second != parts_[now].first) take(parts_[now].second);
      next_offsets_[now + 1] = out - next_links_.data();
    }
    choose(first, last, stale, next_offsets_, next_links_);
  }

  // Prices the stale links of some clusters, and finds each one's best offer.
  void choose(std::size_t first, std::size_t last, std::size_t stale,
              const Column<std::int64_t>& offsets, const Column<Link>& links) {
    job_.checkpoint();
    kernels::with_widest_vectors([&](auto /*lanes*/) {
      for (std::size_t i = 0; i < stale; ++i) {
        prefetch_all(&centers_[stale_[std::min(i + kLookAhead, stale - 1)].link->other]);
        const auto [link, owner] = stale_[i];
        const float a = sizes_[owner];
        const float b = sizes_[link->other];
        link->cost =
            2 * (a * b) / (a + b) * squared_distance(centers_[owner], centers_[link->other]);
      }
    });
    for (std::size_t at = first; at < last; ++at) {
      std::uint64_t best = kNoOffer;
      for (std::int64_t edge = offsets[at]; edge < offsets[at + 1]; ++edge) {
        best = std::min(best, offer(static_cast<Index>(at), links[edge]));
      }
      best_[at] = best;
    }
  }

  Job& job_;
  std::size_t count_;
  Embedding centers_;
  Column<float> sizes_;
  Column<Index> nodes_;
  Column<std::uint32_t> renamed_;  // By old number: twice the new one, plus 1 if it merged.
  Column<Index> seen_by_;
  Column<std::uint64_t> best_;
  Column<std::int64_t> offsets_, next_offsets_;
  Column<Link> links_, next_links_;
  std::vector<Parts> parts_;
  std::vector<Stale> stale_;
};

}  // namespace

void agglomerate(const Graph& graph, Embedding points, std::span<Index> children,
                 std::span<double> heights, Job& job) {
  const auto leaves = static_cast<Index>(graph.size());
  const auto height = [&](Index node) { return node < leaves ? 0 : heights[node - leaves]; };
  std::size_t made = 0;
  const auto merge = [&](Index first, Index second, double least) {
    children[2 * made] = first;
    children[2 * made + 1] = second;
    heights[made] = std::max({least, height(first), height(second)});
    return leaves + static_cast<Index>(made++);
  };
  Ward ward(graph, std::move(points), job);
  while (ward.round(merge)) {
  }

  // Ward's height for two equal halves whose centers are 1 apart.
  double top = std::sqrt(leaves / 2.0);
  std::vector<Index> parts = ward.clusters();
  for (const Index part : parts) top = std::max(top, height(part));
  for (std::size_t at = 0; made < heights.size(); at += 2) {
    parts.push_back(merge(parts[at], parts[at + 1], top));
  }
}

}  // namespace hedgerow::cluster
