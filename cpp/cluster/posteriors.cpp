#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>

#include "bayes/average.hpp"
#include "bayes/rate.hpp"
#include "cluster/inference.hpp"
#include "support/parallel.hpp"

namespace hedgerow::cluster {
namespace {

// The trees agree on the rate far better than the labels determine it.
constexpr std::size_t kTreesForRate = 4;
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
                        const Shares& out, Job& job) {
  const bayes::Prior prior(labels.n_classes());
  std::vector<bayes::LeafPosteriors> solved(trees.size());
  std::vector<std::vector<double>> left_out(trees.size());
  const auto solve = [&](std::size_t tree, int /*worker*/) {
    const bayes::Skeleton skeleton(trees.rooted(tree), labels, job);
    left_out[tree].resize(out.leave_one_out.size());
    bayes::LeafPosteriors result(skeleton, prior, rate, trees.rooted(tree).leaves(), left_out[tree],
                                 job);
    if (!out.leaves.empty()) solved[tree] = std::move(result);
  };
  parallel_for(job, trees.size(), solve, trees.workers());

  std::ranges::fill(out.leave_one_out, 0.0);
  for (const std::vector<double>& rows : left_out) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      out.leave_one_out[i] += rows[i] / static_cast<double>(trees.size());
    }
  }
  if (out.leaves.empty()) return;
  std::vector<bayes::ClassId> predicted(trees.leaves());
  bayes::average_leaves(solved, prior, out.leaves, predicted, job);
  const double equal = 1 / static_cast<double>(prior.size());
  for (std::size_t leaf = 0; leaf < predicted.size(); ++leaf) {
    const std::span<double> row = out.leaves.subspan(leaf * prior.size(), prior.size());
    if (row[predicted[leaf]] > equal + kNudge) continue;
    std::ranges::fill(row, equal * (1 - kNudge));
    row[predicted[leaf]] += kNudge;
  }
}

}  // namespace hedgerow::cluster
