#pragma once

// Whole calls of Tree-Based Bayes: the skeleton, the rate and the posteriors.

#include <optional>
#include <span>
#include <vector>

#include "bayes/labels.hpp"
#include "bayes/posterior.hpp"
#include "bayes/rate.hpp"
#include "bayes/tree.hpp"

namespace hedgerow::bayes {

struct Solution {
  RateFit fit;  // Of kind kMaximum if the rate was given.
  double log_likelihood;
  std::vector<std::vector<NodeId>> conflicts;  // See Skeleton::conflicts.
};

// Fits the rate unless it is given.
Solution solve(const RootedTree& tree, const Labels& labels, const Prior& prior,
               std::optional<double> rate, const PosteriorOutput& output, Job& job);

// One of several trees over the same leaves.
struct Sample {
  const RootedTree* tree;
  Labels labels;                   // The same in every tree, in the same order.
  std::span<const NodeId> leaves;  // In the order of the first tree's.
};

// `output` is by the nodes of the first tree. The leaves' rows and leave-one-out are means over all
// the trees, and the rest is the first tree's own. Uses the job's threads.
std::vector<Solution> solve(std::span<const Sample> samples, const Prior& prior,
                            std::optional<double> rate, const PosteriorOutput& output, Job& job);

}  // namespace hedgerow::bayes
