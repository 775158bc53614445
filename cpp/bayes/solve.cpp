#include "bayes/solve.hpp"

#include <algorithm>
#include <cmath>

#include "bayes/average.hpp"
#include "support/parallel.hpp"

namespace hedgerow::bayes {
namespace {

// `infer(skeleton, rate)` returns the log-likelihood.
template <class Infer>
Solution solve_with(const RootedTree& tree, const Labels& labels, const Prior& prior,
                    std::optional<double> rate, Job& job, const Infer& infer) {
  const Skeleton skeleton(tree, labels, job);
  const RateFit fit = rate ? RateFit{*rate, RateKind::kMaximum} : fit_rate(skeleton, prior, job);
  Solution solution{fit, infer(skeleton, fit.rate), {}};
  if (std::isinf(solution.log_likelihood)) solution.conflicts = skeleton.conflicts(job);
  return solution;
}

}  // namespace

Solution solve(const RootedTree& tree, const Labels& labels, const Prior& prior,
               std::optional<double> rate, const PosteriorOutput& output, Job& job) {
  return solve_with(tree, labels, prior, rate, job, [&](const Skeleton& skeleton, double found) {
    return posteriors(skeleton, prior, found, output, job);
  });
}

std::vector<Solution> solve(std::span<const Sample> samples, const Prior& prior,
                            std::optional<double> rate, const PosteriorOutput& output, Job& job) {
  std::vector<Solution> solutions(samples.size());
  std::vector<LeafPosteriors> trees(samples.size());
  const std::span<double> mean = output.leave_one_out;
  std::fill(mean.begin(), mean.end(), 0.0);
  // Trees go in rounds, so that their rows are summed in one order whatever the threads do.
  const std::size_t round = std::min(samples.size(), 4 * static_cast<std::size_t>(job.threads()));
  Column<double> rows(round * mean.size());
  for (std::size_t first = 0; first < samples.size(); first += round) {
    const std::size_t count = std::min(round, samples.size() - first);
    parallel_for(job, count, [&](std::size_t slot, int /*worker*/) {
      const Sample& sample = samples[first + slot];
      LeafPosteriors& tree = trees[first + slot];
      const std::span<double> own(rows.data() + slot * mean.size(), mean.size());
      const auto infer = [&](const Skeleton& skeleton, double found) {
        tree = LeafPosteriors(skeleton, prior, found, sample.leaves, own, job);
        return tree.log_likelihood();
      };
      solutions[first + slot] = solve_with(*sample.tree, sample.labels, prior, rate, job, infer);
    });
    for (std::size_t slot = 0; slot < count; ++slot) {
      for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += rows[slot * mean.size() + i];
    }
  }
  for (double& value : mean) value /= static_cast<double>(samples.size());

  const Sample& first = samples.front();
  solve(*first.tree, first.labels, prior, solutions.front().fit.rate,
        {output.proba, output.predicted, output.skeleton, {}}, job);
  const std::size_t classes = prior.size();
  auto proba = Column<double>::uninitialized(first.leaves.size() * classes);
  auto predicted = Column<ClassId>::uninitialized(first.leaves.size());
  average_leaves(trees, prior, proba, predicted, job);
  Pacer pacer(job);
  for (std::size_t leaf = 0; leaf < first.leaves.size(); ++leaf) {
    pacer.step(classes);
    const auto node = static_cast<std::size_t>(first.leaves[leaf]);
    std::copy_n(&proba[leaf * classes], classes, &output.proba[node * classes]);
    output.predicted[node] = predicted[leaf];
  }
  return solutions;
}

}  // namespace hedgerow::bayes
