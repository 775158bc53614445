#pragma once

// Stochastic character maps: whole histories, drawn from their posterior.

#include <cstdint>
#include <span>
#include <vector>

#include "bayes/branches.hpp"
#include "bayes/rate_matrix.hpp"

namespace hedgerow::bayes {

// Changes of class, as columns. Those of one history on one branch are listed from the top down.
struct Changes {
  std::vector<std::int32_t> history;
  std::vector<NodeId> node;      // Below the branch.
  std::vector<double> position;  // From the top of the branch.
  std::vector<std::uint8_t> from, to;
};

struct Histories {
  std::vector<std::uint8_t> classes;  // Nodes by histories.
  std::vector<double> times;          // Histories by classes: the length spent in each.
  Changes changes;
};

// Draws one history for each seed, which alone decides it. Needs the branches of a whole tree.
// Throws std::invalid_argument if no history gives the labels, or the rates are too high to follow.
Histories sample_histories(const Branches& branches, const RateMatrix& rates,
                           std::span<const double> prior, std::span<const std::uint64_t> seeds,
                           Job& job);

}  // namespace hedgerow::bayes
