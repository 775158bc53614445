#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>

#include "bayes/evidence.hpp"
#include "bayes/messages.hpp"
#include "bayes/rate.hpp"
#include "cluster/inference.hpp"
#include "cluster/opinion.hpp"
#include "support/parallel.hpp"

namespace hedgerow::cluster {
namespace {

// The trees agree on the rate far better than the labels determine it.
constexpr std::size_t kTreesForRate = 3;
constexpr double kPriorSpread = 1.5;  // Of the rate's natural logarithm.
constexpr double kNudge = 1e-9;

bayes::Labels first_of_each_class(const bayes::Labels& labels) {
  bayes::Labels first(labels.n_classes());
  std::vector<bool> seen(labels.n_classes());
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const bayes::ClassId known = labels.classes(i).front();
    if (!seen[known]) first.add(labels.nodes()[i], known);
    seen[known] = true;
  }
  return first;
}

// Scans whole steps, then takes the vertex of the parabola through the best three.
template <class Function>
double highest_point(const Function& function, int lowest, int highest) {
  std::vector<double> values;
  for (int x = lowest; x <= highest; ++x) values.push_back(function(x));
  const auto best = std::ranges::max_element(values);
  const auto x = static_cast<double>(lowest + (best - values.begin()));
  if (best == values.begin() || best + 1 == values.end()) return x;
  const double left = *best - best[-1];
  const double right = *best - best[1];
  return left + right > 0 ? x + (left - right) / (left + right) / 2 : x;
}

// Gives each node of the skeleton the posterior of the unlabeled leaves that hang from it.
class LeafBeliefs final : public bayes::BeliefSink {
 public:
  LeafBeliefs(const Dendrogram& tree, const bayes::Prior& prior, double rate, Opinion& out)
      : tree_(tree),
        evidence_(prior),
        speed_(bayes::speed_of(rate, prior.size())),
        u_(prior.size()),
        out_(out) {}

  void take(const bayes::Belief& belief) override {
    const std::size_t classes = u_.size();
    out_.row_of[belief.node] = static_cast<Index>(out_.rows.size() / classes);
    out_.rows.resize(out_.rows.size() + classes);
    const std::span<double> row = std::span(out_.rows).last(classes);
    if (!belief.label.empty()) {
      row[belief.label.front()] = 1;
      return;
    }
    evidence_.copy(u_.data(), belief.u.data());
    evidence_.cancel(u_.data());
    const bayes::ExtendedFloat scale =
        bayes::ExtendedFloat(1) / (bayes::ExtendedFloat(1) + evidence_.mean(u_.data()));
    const auto [keep, change] = bayes::decay_of(speed_ * tree_.height(belief.node) / 2);
    const double equal = 1 / static_cast<double>(classes);
    for (std::size_t k = 0; k < classes; ++k) {
      row[k] =
          equal * (change + keep * static_cast<double>((bayes::ExtendedFloat(1) + u_[k]) * scale));
    }
    const auto best = std::max_element(u_.begin(), u_.end()) - u_.begin();
    if (row[best] > equal + kNudge || !(bayes::ExtendedFloat() < u_[best])) return;
    std::ranges::fill(row, equal * (1 - kNudge));
    row[best] += kNudge;
  }

 private:
  Dendrogram tree_;
  bayes::Evidence<bayes::ExtendedFloat> evidence_;
  double speed_;
  std::vector<bayes::ExtendedFloat> u_;
  Opinion& out_;
};

struct NoBeliefs final : bayes::BeliefSink {
  void take(const bayes::Belief& /*belief*/) override {}
};

}  // namespace

double estimate_rate(const Ensemble& trees, const bayes::Labels& labels, Job& job) {
  const bayes::Prior prior(labels.n_classes());
  const bayes::Labels first = first_of_each_class(labels);
  const std::size_t used = std::min(trees.size(), kTreesForRate);
  std::deque<bayes::Skeleton> skeletons;
  std::deque<bayes::Likelihood> all, given;
  for (std::size_t tree = 0; tree < used && first.size() < labels.size(); ++tree) {
    all.emplace_back(skeletons.emplace_back(trees.rooted(tree), labels, job), prior);
    given.emplace_back(skeletons.emplace_back(trees.rooted(tree), first, job), prior);
  }
  const double depth = trees.dendrogram(0).height(trees.rooted(0).root()) / 2;
  const double unit = 1 / (depth > 1e-200 ? depth : 1) / static_cast<double>(prior.size());
  const auto log_posterior = [&](double octaves) {
    const double rate = unit * std::exp2(octaves);
    double sum = 0;
    for (std::size_t i = 0; i < all.size(); ++i) sum += all[i](rate, job) - given[i](rate, job);
    const double deviations = octaves * std::numbers::ln2 / kPriorSpread;
    return sum / static_cast<double>(used) - deviations * deviations / 2;
  };
  return unit * std::exp2(highest_point(log_posterior, -6, 10));
}

void average_posteriors(const Ensemble& trees, const bayes::Labels& labels, double rate,
                        std::span<double> shares, Job& job) {
  const bayes::Prior prior(labels.n_classes());
  const auto ask = [&](std::size_t tree) {
    const bayes::Skeleton skeleton(trees.rooted(tree), labels, job);
    Opinion opinion{{}, std::vector<Index>(skeleton.tree().size(), Opinion::kNone)};
    opinion.rows.reserve(skeleton.n_tree_nodes() * prior.size());
    LeafBeliefs sink(trees.dendrogram(tree), prior, rate, opinion);
    bayes::pass_messages(skeleton, prior, rate, sink, {}, job);
    return opinion;
  };
  average_opinions(trees, ask, shares, job);
}

std::vector<double> label_support(const Ensemble& trees, const bayes::Labels& labels, double rate,
                                  Job& job) {
  const bayes::Prior prior(labels.n_classes());
  std::vector<std::vector<double>> by_tree(trees.size());
  const auto ask = [&](std::size_t tree, int /*worker*/) {
    std::vector<double> left_out(labels.size() * prior.size());
    NoBeliefs sink;
    bayes::pass_messages({trees.rooted(tree), labels, job}, prior, rate, sink, left_out, job);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      by_tree[tree].push_back(left_out[i * prior.size() + labels.classes(i).front()]);
    }
  };
  parallel_for(job, trees.size(), ask, trees.workers());
  std::vector<double> support(labels.size());
  for (const std::vector<double>& own : by_tree) {
    for (std::size_t i = 0; i < own.size(); ++i) {
      support[i] += own[i] / static_cast<double>(trees.size());
    }
  }
  return support;
}

}  // namespace hedgerow::cluster
