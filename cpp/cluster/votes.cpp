#include <algorithm>
#include <utility>

#include "bayes/pacer.hpp"
#include "cluster/inference.hpp"
#include "support/parallel.hpp"

namespace hedgerow::cluster {
namespace {

// One tree's votes: the labels below each fork between labels, and the fork that each node hears.
class Ballot {
 public:
  Ballot() = default;
  Ballot(const Dendrogram& tree, const bayes::Labels& labels, Job& job)
      : classes_(labels.n_classes()), heard_(2 * tree.leaves() - 1, kNone) {
    count_up(tree, labels, job);
    hand_down(tree, job);
    heard_.resize(tree.leaves());
    heard_.shrink_to_fit();
  }

  void add_leaf(std::size_t leaf, double* row) const {
    const double* votes = counts(heard_[leaf]);
    const double scale = 1 / totals_[heard_[leaf]];
    for (std::size_t k = 0; k < classes_; ++k) row[k] += scale * votes[k];
  }

  // A label with no other in the tree hears all classes alike.
  void add_left_out(Index label, double* row) const {
    const Index fork = above_[label] == kNone ? kNone : highest_tie_[above_[label]];
    for (std::size_t k = 0; k < classes_; ++k) {
      row[k] += fork == kNone ? 1 / static_cast<double>(classes_)
                              : (counts(fork)[k] - counts(label)[k]) / (totals_[fork] - 1);
    }
  }

 private:
  static constexpr Index kNone = -1;

  const double* counts(Index tally) const { return &counts_[tally * classes_]; }

  // The first tallies are the labels, in order. Each later one is a fork, after its two parts.
  void count_up(const Dendrogram& tree, const bayes::Labels& labels, Job& job) {
    bayes::Pacer pacer(job);
    const std::size_t tallies = 2 * labels.size() - 1;
    counts_.resize(tallies * classes_);
    totals_.resize(tallies, 1);
    above_.resize(tallies, kNone);
    heights_.resize(tallies);
    std::size_t next = 0;
    for (; next < labels.size(); ++next) {
      heard_[labels.nodes()[next]] = static_cast<Index>(next);
      counts_[next * classes_ + labels.classes(next).front()] = 1;
    }
    for (Index node = tree.leaves(); std::cmp_less(node, heard_.size()); ++node) {
      pacer.step();
      const Index a = heard_[tree.below(node)[0]];
      const Index b = heard_[tree.below(node)[1]];
      heard_[node] = std::max(a, b);
      if (a == kNone || b == kNone) continue;
      for (std::size_t k = 0; k < classes_; ++k) {
        counts_[next * classes_ + k] = counts(a)[k] + counts(b)[k];
      }
      totals_[next] = totals_[a] + totals_[b];
      heights_[next] = tree.height(node);
      heard_[node] = above_[a] = above_[b] = static_cast<Index>(next++);
    }
    highest_tie_.resize(tallies);
    for (auto at = static_cast<Index>(tallies); at-- > 0;) {
      const Index up = above_[at];
      highest_tie_[at] = up != kNone && heights_[up] == heights_[at] ? highest_tie_[up] : at;
    }
  }

  // A node hears what its parent hears if it has no label below it, or lies at the same height.
  void hand_down(const Dendrogram& tree, Job& job) {
    bayes::Pacer pacer(job);
    for (auto node = static_cast<Index>(heard_.size()) - 1; node >= tree.leaves(); --node) {
      pacer.step();
      for (const Index child : tree.below(node)) {
        const bool level = child >= tree.leaves() && tree.height(child) == tree.height(node);
        if (heard_[child] == kNone || level) heard_[child] = heard_[node];
      }
    }
  }

  std::size_t classes_ = 0;
  std::vector<Index> heard_;
  std::vector<double> counts_, totals_, heights_;
  std::vector<Index> above_, highest_tie_;
};

}  // namespace

void average_votes(const Ensemble& trees, const bayes::Labels& labels, const Shares& out,
                   Job& job) {
  std::vector<Ballot> ballots(trees.size());
  parallel_for(
      job, trees.size(),
      [&](std::size_t tree, int) { ballots[tree] = Ballot(trees.dendrogram(tree), labels, job); },
      trees.workers());

  const std::size_t classes = labels.n_classes();
  const auto average = [&](std::span<double> rows, const auto& add) {
    const std::size_t count = rows.size() / classes;
    const std::size_t block = 1 + (std::size_t{1} << 19U) / (trees.size() * classes);
    parallel_for(job, (count + block - 1) / block, [&](std::size_t index, int) {
      for (std::size_t i = index * block; i < std::min(count, (index + 1) * block); ++i) {
        const std::span<double> row = rows.subspan(i * classes, classes);
        std::ranges::fill(row, 0.0);
        for (const Ballot& ballot : ballots) add(ballot, static_cast<Index>(i), row.data());
        for (double& share : row) share = std::min(share / static_cast<double>(trees.size()), 1.0);
      }
    });
  };
  average(out.leaves, [](const Ballot& b, Index leaf, double* row) { b.add_leaf(leaf, row); });
  average(out.leave_one_out,
          [](const Ballot& b, Index label, double* row) { b.add_left_out(label, row); });
}

}  // namespace hedgerow::cluster
