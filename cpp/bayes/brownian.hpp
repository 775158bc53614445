#pragma once

#include <span>

#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// Measurements at some nodes, each node once.
struct Measurements {
  std::span<const NodeId> nodes;
  std::span<const double> values;
};

// Felsenstein's independent contrasts, at a rate of 1. The likelihood at any rate follows.
struct Contrasts {
  std::size_t count = 0;
  double squares = 0;        // The sum of the squared contrasts, each over its variance.
  double log_variances = 0;  // The sum over the contrasts.
  double root_variance = 0;  // Of the root's estimate.
  // Contrasts between values at distance 0 are left out. This counts those that are not 0.
  std::size_t conflicts = 0;
};

// Where `brownian` writes. Variances are at a rate of 1.
struct BrownianOutput {
  std::span<double> mean, variance;                    // By node.
  std::span<double> left_out_mean, left_out_variance;  // By measurement, given all the others.
};

// Brownian motion down the tree, with a flat prior at the root. `signal` is Pagel's lambda: it
// scales the branches, and the leaves' own branches grow to keep their distance from the root.
// Branches of length 0 are the limit of very short ones.
Contrasts brownian(const RootedTree& tree, Measurements known, double signal,
                   const BrownianOutput& output, Job& job);

// Only the contrasts, and only those that exist at a signal of 1, so that all signals compare.
Contrasts comparable_contrasts(const RootedTree& tree, Measurements known, double signal, Job& job);

}  // namespace hedgerow::bayes
