#pragma once

#include "forest/ballot_box.hpp"
#include "forest/forest.hpp"

namespace hedgerow {

struct VotingRule {
  bool by_distance = true;
  StoppingRule stopping = {};
  // A positive factor for the votes of each class, or empty.
  std::span<const double> class_weights = {};
};

// Where the answers go, row after row. Only those that are not empty are computed.
struct VoteOutputs {
  std::span<std::int64_t> winners = {};  // the first class with the largest fraction
  std::span<double> fractions = {};      // by class
  std::span<double> values = {};         // by output, for regression
  std::span<double> novelty = {};        // see novelty.hpp; needs classes
  // By tree, all three or none. A tree not consulted has kNoSlot, distance infinity and weight 0.
  std::span<Slot> slots = {};
  std::span<double> distances = {};
  std::span<double> weights = {};  // they sum to 1
};

// Asks the trees. With no outputs, it returns how many pairs of rows the descents compared.
std::uint64_t vote(const Forest& forest, const Rows& rows, const VotingRule& rule,
                   const VoteOutputs& outputs, Job& job);

}  // namespace hedgerow
