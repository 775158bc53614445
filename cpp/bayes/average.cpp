#include "bayes/average.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "bayes/evidence.hpp"
#include "support/parallel.hpp"

namespace hedgerow::bayes {

class LeafPosteriors::Collector final : public BeliefSink {
 public:
  Collector(LeafPosteriors& owner, const Prior& prior, Column<Leaf>& by_node)
      : owner_(owner), evidence_(prior), u_(prior.size()), by_node_(by_node) {}

  void take(const Belief& belief) override {
    evidence_.copy(u_.data(), belief.u.data());
    if (belief.label.empty()) {
      evidence_.cancel(u_.data());
    } else {
      evidence_.restrict_to(u_.data(), belief.label);
    }
    const ExtendedFloat base(belief.label.empty() ? 1 : 0);
    const ExtendedFloat total = base + evidence_.mean(u_.data());
    const ExtendedFloat largest = *std::max_element(u_.begin(), u_.end());
    const ExtendedFloat scale = largest / total;
    by_node_[belief.node] = {0, static_cast<std::int32_t>(owner_.anchors_.size())};
    owner_.anchors_.push_back({static_cast<double>(base / total), scale.log()});
    for (const ExtendedFloat value : u_) {
      owner_.excess_.push_back(ExtendedFloat() < value ? static_cast<double>(value / largest) : 0);
    }
  }

 private:
  LeafPosteriors& owner_;
  Evidence<ExtendedFloat> evidence_;
  std::vector<ExtendedFloat> u_;
  Column<Leaf>& by_node_;
};

LeafPosteriors::LeafPosteriors(const Skeleton& skeleton, const Prior& prior, double rate,
                               double weight, std::span<const NodeId> leaves, Job& job)
    : weight_(weight) {
  const RootedTree& tree = skeleton.tree();
  Column<Leaf> by_node(tree.size(), {0, Skeleton::kNone});
  anchors_.reserve(skeleton.n_tree_nodes());
  excess_.reserve(skeleton.n_tree_nodes() * prior.size());
  Collector collector(*this, prior, by_node);
  pass_messages(skeleton, prior, rate, collector, {}, job);

  const double speed = speed_of(rate, prior.size());
  const auto parent = tree.parent();
  const auto lengths = tree.lengths();
  tree.top_down(job, [&](NodeId node) {
    if (by_node[node].anchor != Skeleton::kNone) return;
    const Leaf& above = by_node[parent[node]];
    by_node[node] = {above.mutations + speed * lengths[node], above.anchor};
  });
  leaves_.reserve(leaves.size());
  Pacer pacer(job);
  for (const NodeId leaf : leaves) {
    pacer.step();
    if (leaf < 0 || std::cmp_greater_equal(leaf, tree.size())) {
      throw std::invalid_argument("the tree has no node " + std::to_string(leaf));
    }
    leaves_.push_back(by_node[leaf]);
  }
}

// Averages one leaf at a time.
class LeafAverage {
 public:
  LeafAverage(std::span<const LeafPosteriors> trees, const Prior& prior)
      : trees_(trees), prior_(prior), sum_(prior.size()) {
    for (const LeafPosteriors& tree : trees) {
      if (tree.size() != trees[0].size() ||
          tree.excess_.size() != tree.anchors_.size() * prior.size()) {
        throw std::invalid_argument("all trees must have the same leaves and classes");
      }
    }
  }

  ClassId likeliest(std::size_t leaf) {
    const auto log_weight = [leaf](const LeafPosteriors& tree) {
      const auto [mutations, index] = tree.leaves_[leaf];
      return std::log(tree.weight_) + tree.anchors_[index].log_scale - mutations;
    };
    // The sums are divided by the largest weight, so that they cannot underflow.
    double largest = std::numeric_limits<double>::lowest();
    for (const LeafPosteriors& tree : trees_) largest = std::max(largest, log_weight(tree));
    std::fill(sum_.begin(), sum_.end(), 0.0);
    double rest = 0;
    for (const LeafPosteriors& tree : trees_) {
      const auto [mutations, index] = tree.leaves_[leaf];
      const auto [keep, change] = decay_of(mutations);
      rest += tree.weight_ * (change + keep * tree.anchors_[index].rest);
      const double weight = std::exp(log_weight(tree) - largest);
      const double* excess = &tree.excess_[static_cast<std::size_t>(index) * sum_.size()];
      for (std::size_t k = 0; k < sum_.size(); ++k) sum_[k] += weight * excess[k];
    }
    const double scale = std::exp(largest);
    const auto mean = [&](std::size_t k) { return prior_[k] * (rest + scale * sum_[k]); };
    std::size_t best = 0;
    for (std::size_t k = 1; k < sum_.size(); ++k) {
      if (prior_[k] == prior_[best] ? sum_[k] > sum_[best] : mean(k) > mean(best)) best = k;
    }
    return static_cast<ClassId>(best);
  }

 private:
  std::span<const LeafPosteriors> trees_;
  const Prior& prior_;
  std::vector<double> sum_;
};

std::vector<ClassId> likeliest_classes(std::span<const LeafPosteriors> trees, const Prior& prior,
                                       Job& job) {
  if (trees.empty()) throw std::invalid_argument("there must be a tree");
  const std::size_t leaves = trees[0].size();
  std::vector<ClassId> predicted(leaves);
  const std::size_t block = 1 + (std::size_t{1} << 19U) / (trees.size() * prior.size());
  parallel_for(job, (leaves + block - 1) / block, [&](std::size_t index, int /*worker*/) {
    LeafAverage average(trees, prior);
    for (std::size_t leaf = index * block; leaf < std::min(leaves, (index + 1) * block); ++leaf) {
      predicted[leaf] = average.likeliest(leaf);
    }
  });
  return predicted;
}

}  // namespace hedgerow::bayes
