// Finding the rows whose labels their neighbors contradict.
//
// A row's support is the vote of its neighbors for its own label, over their vote for the strongest
// other label. Rows of low support are suspects, and lose their own vote in the next round.
#pragma once

#include "forest/forest.hpp"

namespace hedgerow {

// The rows that are probably mislabeled, ascending. Every class keeps a row. Labels count from 0.
// Searches break ties by position, so `order` is a random permutation, which favors no class.
std::vector<std::int64_t> find_suspects(const Rows& rows, std::span<const std::int64_t> labels,
                                        std::span<const std::int64_t> order, const Metric& metric,
                                        Job& job);

}  // namespace hedgerow
