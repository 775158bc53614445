#include "bayes/posterior.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "bayes/evidence.hpp"
#include "bayes/messages.hpp"

namespace hedgerow::bayes {
namespace {

// Writes the skeleton's rows, then spreads them to the other nodes.
class Writer final : public BeliefSink {
 public:
  Writer(const Prior& prior, const PosteriorOutput& output)
      : prior_(prior),
        output_(output),
        evidence_(prior),
        classes_(prior.size()),
        weights_(classes_),
        far_(prior.uniform() ? 0 : output.predicted.size()) {}

  void take(const Belief& belief) override {
    double* row = row_of(belief.node);
    output_.skeleton[belief.node] = true;
    if (belief.label.empty() && prior_.uniform() && take_plain(belief, row)) return;
    if (!belief.label.empty()) std::fill_n(row, classes_, 0.0);
    ExtendedFloat total;
    for_allowed(belief, [&](std::size_t k) {
      weights_[k] = evidence_.prior(k) * (ExtendedFloat(1) + belief.u[k]);
      total = total + weights_[k];
    });
    std::size_t best = belief.label.empty() ? 0 : static_cast<std::size_t>(belief.label[0]);
    for_allowed(belief, [&](std::size_t k) {
      row[k] = static_cast<double>(weights_[k] / total);
      // Between equal priors u decides, since it keeps what 1 + u rounds away.
      const bool better =
          prior_[k] == prior_[best] ? belief.u[best] < belief.u[k] : weights_[best] < weights_[k];
      if (better) best = k;
    });
    output_.predicted[belief.node] = static_cast<ClassId>(best);
    if (!far_.empty()) far_[belief.node] = far_class(belief);
  }

  // Nodes are gathered into blocks: whether one is on the skeleton is too irregular for a branch.
  void spread(const RootedTree& tree, double speed, Job& job) {
    std::array<NodeId, kBlock> block{};
    std::size_t count = 0;
    const auto gather = [&](NodeId node) {
      block[count] = node;
      count += output_.skeleton[node] ? 0 : 1;
      if (count == kBlock) spread_to({block.data(), std::exchange(count, 0)}, tree, speed);
    };
    tree.top_down(job, gather, classes_);
    spread_to({block.data(), count}, tree, speed);
  }

 private:
  static constexpr std::size_t kBlock = 128;

  void spread_to(std::span<const NodeId> nodes, const RootedTree& tree, double speed) {
    const auto parent = tree.parent();
    const auto lengths = tree.lengths();
    const double* prior = prior_.values().data();
    std::array<Decay<double>, kBlock> decays;
    for (std::size_t i = 0; i < nodes.size(); ++i) decays[i] = decay_of(speed * lengths[nodes[i]]);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const NodeId node = nodes[i];
      const auto [keep, change] = decays[i];
      const double* above = row_of(parent[node]);
      double* row = row_of(node);
      for (std::size_t k = 0; k < classes_; ++k) row[k] = keep * above[k] + change * prior[k];
      output_.predicted[node] = output_.predicted[parent[node]];
      if (!far_.empty()) let_prior_overtake(node, parent[node]);
    }
  }

  double* row_of(NodeId node) const {
    return &output_.proba[static_cast<std::size_t>(node) * classes_];
  }

  // The usual case, in doubles. Returns false if their range is too small.
  bool take_plain(const Belief& belief, double* row) const {
    double total = 0;
    double largest = 0;
    std::size_t best = 0;
    for (std::size_t k = 0; k < classes_; ++k) {
      const auto u = static_cast<double>(belief.u[k]);
      best = u > largest ? k : best;
      largest = std::max(largest, u);
      total += 1 + u;
    }
    if (largest < 1e-280 || largest > 1e280) return false;
    // The row is only written: reading it back would wait for a cache miss.
    for (std::size_t k = 0; k < classes_; ++k)
      row[k] = (1 + static_cast<double>(belief.u[k])) / total;
    output_.predicted[belief.node] = static_cast<ClassId>(best);
    return true;
  }

  template <class Visit>
  void for_allowed(const Belief& belief, const Visit& visit) const {
    if (belief.label.empty()) {
      for (std::size_t k = 0; k < classes_; ++k) visit(k);
    }
    for (const ClassId k : belief.label) visit(static_cast<std::size_t>(k));
  }

  // The class that wins far from here: the best supported of those with the largest prior.
  ClassId far_class(const Belief& belief) const {
    std::size_t best = classes_;
    for_allowed(belief, [&](std::size_t k) {
      if (prior_[k] != prior_.largest()) return;
      if (best == classes_ || belief.u[best] < belief.u[k]) best = k;
    });
    const auto prior = prior_.values();
    if (best < classes_) return static_cast<ClassId>(best);
    return static_cast<ClassId>(std::max_element(prior.begin(), prior.end()) - prior.begin());
  }

  // Off the skeleton, classes with equal priors keep their order. Only a larger prior overtakes.
  void let_prior_overtake(NodeId node, NodeId parent) {
    const double* row = row_of(node);
    const auto best = static_cast<ClassId>(std::max_element(row, row + classes_) - row);
    far_[node] = far_[parent];
    ClassId& predicted = output_.predicted[node];
    if (prior_[best] > prior_[predicted]) {
      predicted = prior_[best] == prior_.largest() ? far_[node] : best;
    }
  }

  const Prior& prior_;
  PosteriorOutput output_;
  Evidence<ExtendedFloat> evidence_;
  std::size_t classes_;
  std::vector<ExtendedFloat> weights_;
  Column<ClassId> far_;  // By node; empty under a uniform prior.
};

}  // namespace

LogLikelihood posteriors(const Skeleton& skeleton, const Prior& prior, double rate,
                         const PosteriorOutput& output, Job& job) {
  const std::size_t nodes = skeleton.tree().size();
  if (output.proba.size() != nodes * prior.size() || output.predicted.size() != nodes ||
      output.skeleton.size() != nodes) {
    throw std::invalid_argument("the output must have a row for each node");
  }
  std::fill(output.skeleton.begin(), output.skeleton.end(), false);
  Writer writer(prior, output);
  const LogLikelihood log_likelihood =
      pass_messages(skeleton, prior, rate, writer, output.leave_one_out, job);
  writer.spread(skeleton.tree(), speed_of(rate, prior.size()), job);
  return log_likelihood;
}

}  // namespace hedgerow::bayes
