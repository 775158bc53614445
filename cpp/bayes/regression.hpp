// Whole calls for a continuous trait: the signal, the rate, and the mean over several trees.
#pragma once

#include <optional>

#include "bayes/brownian.hpp"
#include "bayes/tree_set.hpp"

namespace hedgerow::bayes {

// One tree's. The log-likelihood is at the best root and rate, and `rate` is the REML estimate.
struct BrownianFit {
  double rate, signal, log_likelihood;
  std::size_t conflicts;  // See Contrasts.
};

// `nodes` has the measured nodes of each tree. Without a `signal`, each tree gets its likeliest.
// `output` is by the nodes of the first tree, at the fitted rates: a node gets the mixture of the
// trees that have its clade. With several trees, `support` gets their weight.
std::vector<BrownianFit> regress(const TreeSet& trees, std::span<const std::vector<NodeId>> nodes,
                                 std::span<const double> values, std::optional<double> signal,
                                 const BrownianOutput& output, std::span<double> support, Job& job);

}  // namespace hedgerow::bayes
