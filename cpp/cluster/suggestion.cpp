#include "cluster/suggestion.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/pacer.hpp"

namespace hedgerow::cluster {
namespace {

// A label brings all leaves below a branch nearer by that branch's length, if no label was below
// it. So a leaf's gain is the sum, over such branches above it, of length times weight below.
class Coverage {
 public:
  Coverage(const Ensemble& trees, std::size_t tree, std::span<const Index> labeled,
           std::span<const double> weights, std::span<double> gains, Job& job)
      : tree_(trees.dendrogram(tree)),
        parent_(trees.rooted(tree).parent()),
        worth_(parent_.size()),
        covered_(parent_.size()),
        gains_(gains),
        pacer_(job) {
    const auto nodes = static_cast<Index>(parent_.size());
    for (Index node : labeled) {
      for (; node >= 0 && !covered_[node]; node = parent_[node]) covered_[node] = true;
    }
    const auto lengths = trees.rooted(tree).lengths();
    std::vector<double> sums(weights.begin(), weights.end());
    sums.resize(nodes);
    for (Index node = 0; node + 1 < nodes; ++node) {
      pacer_.step();
      sums[parent_[node]] += sums[node];
      worth_[node] = covered_[node] ? 0 : static_cast<float>(lengths[node] / scale() * sums[node]);
    }
    sums.back() = 0;
    for (Index node = nodes - 1; node-- > 0;) sums[node] = sums[parent_[node]] + worth_[node];
    for (std::size_t leaf = 0; leaf < gains.size(); ++leaf) gains[leaf] += sums[leaf];
  }

  // Takes the branches above `leaf` out of the gains of all leaves below them.
  void cover(Index leaf) {
    path_.clear();
    for (Index node = leaf; node >= 0 && !covered_[node]; node = parent_[node]) {
      covered_[node] = true;
      path_.push_back(node);
    }
    double lost = 0;
    for (std::size_t at = path_.size(); at-- > 1;) {
      lost += worth_[path_[at]];
      const auto pair = tree_.below(path_[at]);
      lower(pair[0] == path_[at - 1] ? pair[1] : pair[0], lost);
    }
  }

 private:
  // Single precision holds the worth of a branch only in units of the tree's own height.
  double scale() const {
    const double height = tree_.height(static_cast<Index>(parent_.size()) - 1);
    return height > 0 ? height : 1;
  }

  // Breadth first, so that the processor can wait for many nodes at once.
  void lower(Index top, double lost) {
    pending_.assign(1, top);
    for (std::size_t at = 0; at < pending_.size(); ++at) {
      pacer_.step();
      const Index node = pending_[at];
      if (node < tree_.leaves()) {
        gains_[node] -= lost;
      } else {
        for (const Index child : tree_.below(node)) pending_.push_back(child);
      }
    }
  }

  Dendrogram tree_;
  std::span<const Index> parent_;
  std::vector<float> worth_;
  std::vector<bool> covered_;
  std::span<double> gains_;
  Pacer pacer_;
  std::vector<Index> path_, pending_;
};

}  // namespace

std::vector<Index> suggest_leaves(const Ensemble& trees, std::span<const Index> labeled,
                                  std::span<const double> weights, std::span<const double> appeal,
                                  std::size_t count, Job& job) {
  std::vector<double> gains(trees.leaves());
  std::vector<Coverage> coverages;
  coverages.reserve(trees.size());
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    coverages.emplace_back(trees, tree, labeled, weights, gains, job);
  }
  for (const Index leaf : labeled) gains[leaf] = -HUGE_VAL;

  // Gains only fall, so an entry of the heap that is still up to date is the best.
  std::vector<std::pair<double, Index>> heap;
  for (Index leaf = 0; std::cmp_less(leaf, gains.size()); ++leaf) {
    if (gains[leaf] > -HUGE_VAL) heap.emplace_back(appeal[leaf] * gains[leaf], -leaf);
  }
  std::ranges::make_heap(heap);
  Pacer pacer(job);
  std::vector<Index> chosen;
  while (chosen.size() < count && !heap.empty()) {
    pacer.step(32);
    std::ranges::pop_heap(heap);
    const Index leaf = -heap.back().second;
    if (const double now = appeal[leaf] * gains[leaf]; heap.back().first > now) {
      heap.back().first = now;
      std::ranges::push_heap(heap);
      continue;
    }
    heap.pop_back();
    chosen.push_back(leaf);
    if (chosen.size() == count) break;
    for (Coverage& coverage : coverages) coverage.cover(leaf);
  }
  return chosen;
}

}  // namespace hedgerow::cluster
