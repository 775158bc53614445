#pragma once

#include "counting/forest.hpp"

namespace hedgerow::counting {

// The votes on some rows, as `vote` gave them for the forest as it now stands.
struct Ballots {
  std::span<const std::int8_t> points;
  std::span<const Node> nodes;      // by row and tree
  std::span<const double> weights;  // likewise
  // Each row's answer, as a target. With neither, every voter is for the answer.
  std::span<const std::int32_t> labels;
  std::span<const float> values;
};

struct Voter {
  Slot slot;
  bool is_against;  // whether its target differs from the answer
  double weight;
  std::int64_t squared_distance;  // in all the views together
};

// An example's weight is its share of each answering cell, times that cell's share of the vote.
// Lists each row's `most` weightiest for the answer, and then as many against it. Among equals, the
// nearer and then the older comes first.
//
// Every weight is exact. The cells are searched from the one that gives its rows the most, and the
// search stops once no other row could enter the list. It also stops, for each side, after some
// thousands of steps and some hundreds for each row wanted, so its time does not grow with the
// cells.
std::vector<std::vector<Voter>> list_voters(const Forest& forest, const Ballots& ballots,
                                            std::size_t most, Job& job);

}  // namespace hedgerow::counting
