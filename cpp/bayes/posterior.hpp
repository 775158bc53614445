#pragma once

#include <span>

#include "bayes/labels.hpp"
#include "bayes/log_likelihood.hpp"
#include "bayes/skeleton.hpp"

namespace hedgerow::bayes {

// Where `posteriors` writes. The caller owns the memory, and need not clear it.
struct PosteriorOutput {
  std::span<double> proba;          // Nodes by classes.
  std::span<ClassId> predicted;     // By node. Right even where `proba` rounds to a tie.
  std::span<bool> skeleton;         // By node.
  std::span<double> leave_one_out;  // Labels by classes, or empty.
};

// Tree-Based Bayes at every node, under equal rates.
LogLikelihood posteriors(const Skeleton& skeleton, const Prior& prior, double rate,
                         const PosteriorOutput& output, Job& job);

}  // namespace hedgerow::bayes
