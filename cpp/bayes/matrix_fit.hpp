#pragma once

#include <span>

#include "bayes/rate.hpp"
#include "bayes/rate_matrix.hpp"
#include "bayes/skeleton.hpp"

namespace hedgerow::bayes {

struct MatrixFit {
  RateMatrix rates;
  // kZero and kFlat come with the equal rates of `fit_rate`. kUnbounded means that some rates are
  // too high for the labels to measure.
  RateKind kind;
};

// The maximum-likelihood rates: one for each pair of classes if `symmetric`, and otherwise one for
// each direction. Its starts are fixed and share the job's threads, which do not change the result.
// One start is the fit of equal rates, or with two directions that of symmetric ones.
MatrixFit fit_matrix(const Skeleton& skeleton, std::span<const double> prior, bool symmetric,
                     Job& job);

}  // namespace hedgerow::bayes
