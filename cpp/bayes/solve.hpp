#pragma once

// Whole calls of Tree-Based Bayes: the skeleton, the rates and the posteriors.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "bayes/labels.hpp"
#include "bayes/log_likelihood.hpp"
#include "bayes/posterior.hpp"
#include "bayes/rate.hpp"
#include "bayes/rate_matrix.hpp"
#include "bayes/tree.hpp"

namespace hedgerow::bayes {

enum class Rates : std::uint8_t { kEqual, kSymmetric, kAllDifferent };

// The rates are fitted unless they are given.
struct Model {
  // Sums to 1. Under equal rates it is also the distribution of the class drawn at a mutation.
  std::vector<double> prior;
  Rates rates = Rates::kEqual;
  std::optional<double> rate;        // Only with equal rates.
  std::optional<RateMatrix> matrix;  // Only with the others.
  // Under equal rates, the distribution of the root's class if that is not `prior`. Sums to 1.
  std::vector<double> root;
};

struct Solution {
  RateKind kind = RateKind::kMaximum;  // Also if the rates were given.
  double rate = 0;                     // With a matrix, its mean off the diagonal.
  std::optional<RateMatrix> matrix;    // Unless the rates are equal.
  LogLikelihood log_likelihood;
  std::vector<std::vector<NodeId>> conflicts;  // See Skeleton::conflicts.
};

Solution solve(const RootedTree& tree, const Labels& labels, const Model& model,
               const PosteriorOutput& output, Job& job);

// One of several trees over the same leaves.
struct Sample {
  const RootedTree* tree;
  Labels labels;                   // The same in every tree, in the same order.
  std::span<const NodeId> leaves;  // In the order of the first tree's.
  double weight;                   // The weights sum to 1.
};

// `output` and `support` are by the nodes of the first tree. A node's row is the mean over the
// trees that have its clade, and its support is their weight. Uses the job's threads.
std::vector<Solution> solve(std::span<const Sample> samples, const Model& model,
                            const PosteriorOutput& output, std::span<double> support, Job& job);

// Shares the job's threads among tasks that may hold parallel loops themselves.
void for_each_task(Job& job, std::size_t count,
                   const std::function<void(std::size_t index, Job& task)>& body);

}  // namespace hedgerow::bayes
