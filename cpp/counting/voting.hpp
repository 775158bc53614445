#pragma once

#include <functional>

#include "counting/forest.hpp"

namespace hedgerow::counting {

// Writes the points of `count` rows from `begin` on. Calls for different workers may overlap.
using PointSource =
    std::function<void(std::size_t begin, std::size_t count, std::int8_t* points, int worker)>;

// Each tree answers with the node that it reaches, at distance d. The node's mean target counts by
// w / (w + 2) / sqrt(d² + 1), where w is the weight of its rows, or in a sharp forest by
// 1 / (d² + 1)². That is multiplied by the trust in the tree.
struct VotingRule {
  // For classes: the label of each column of the answers. The winner is the first column with the
  // largest factor * (fraction + floor).
  std::span<const std::int32_t> labels = {};
  std::span<const double> factors = {};
  double floor = 0;
  // Stop once the winner leads the next class by this many trees' worth of the vote. 0 never stops.
  double lead = 0;
  // Then the winner needs a fifth of the vote on top of `lead`. The results other than winners
  // come from all the trees, except in a row where those would choose another winner.
  bool is_automatic = false;
};

// Where the results go, row after row. Only those that are not empty are computed.
struct Votes {
  std::span<std::int64_t> winners = {};
  std::span<double> means = {};      // by column: fractions of the vote, or numbers
  std::span<double> spreads = {};    // for numbers: the root mean square distance from the mean
  std::span<double> distances = {};  // the harmonic mean over the trees
  // By tree, all or none. A tree that was not consulted has kNone, infinity and 0.
  std::span<Node> nodes = {};
  std::span<double> node_distances = {};
  std::span<double> node_weights = {};  // they sum to 1
};

// A row's results depend on no other row. The forest must have examples.
void vote(const Forest& forest, std::size_t rows, const PointSource& source, const VotingRule& rule,
          const Votes& votes, Job& job);

}  // namespace hedgerow::counting
