// Tree-Based Bayes under the best of several models, by AIC.
#pragma once

#include "bayes/solve.hpp"

namespace hedgerow::bayes {

struct Choice {
  std::size_t best = 0;
  std::vector<Solution> solutions;  // By tree, under the best model.
  std::vector<double> aics;         // Of the models that were tried, which are the first ones.
};

// Solves under each model, the simplest first, until even a perfect fit could not pay for the next
// one's rates. `output` and `support` are as in `solve`, under the best. One tree needs no support.
Choice choose_model(std::span<const Sample> samples, std::span<const Model> models,
                    const PosteriorOutput& output, std::span<double> support, Job& job);

}  // namespace hedgerow::bayes
