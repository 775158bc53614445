#pragma once

#include <span>
#include <vector>

#include "bayes/branches.hpp"
#include "bayes/extended_float.hpp"
#include "bayes/log_likelihood.hpp"
#include "bayes/posterior.hpp"
#include "bayes/rate_matrix.hpp"

namespace hedgerow::bayes {

// Both throw std::invalid_argument.
void check_sizes(const Branches& branches, const RateMatrix& rates, std::span<const double> prior);
void require_possible(ExtendedFloat probability);

// Felsenstein's pruning under a rate matrix, and the pass back down. It runs in doubles, and again
// in extended floats if their range proves too small, or if labels conflict at distance 0.
//
// It refers to its branches and the root's prior, and reuses its memory. Calls may not overlap.
// Each throws std::invalid_argument if no history under the matrix gives the labels.
class Pruning {
 public:
  Pruning(const Branches& branches, std::span<const double> prior);

  // Also sets `gradient`: see Propagator::gradient.
  LogLikelihood differentiate(const RateMatrix& rates, std::vector<double>& gradient, Job& job);
  // Needs the branches of a whole tree. Leaves `output.skeleton` alone.
  LogLikelihood posteriors(const RateMatrix& rates, const PosteriorOutput& output, Job& job);

 private:
  template <class Goal>
  LogLikelihood run(const RateMatrix& rates, const Goal& goal, Job& job);

  const Branches& branches_;
  std::span<const double> prior_;
  Column<double> plain_;
  Column<ExtendedFloat> extended_;
};

// The expected number of each change, given the labels, over all the branches. Rows are "from".
// The diagonal holds the expected time in each class.
std::vector<double> expected_changes(const Branches& branches, const RateMatrix& rates,
                                     std::span<const double> prior, Job& job);

// The most probable classes of all the nodes together, by node. Needs a whole tree's branches.
std::vector<ClassId> likeliest_history(const Branches& branches, const RateMatrix& rates,
                                       std::span<const double> prior, Job& job);

}  // namespace hedgerow::bayes
