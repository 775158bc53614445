#pragma once

#include "forest/forest.hpp"

namespace hedgerow {

// For each row, `count` distinct examples, nearest first, and the older first at equal distances.
struct Neighbors {
  std::size_t count;
  std::vector<Slot> slots;
  std::vector<double> distances;
};

// The nearest of the examples that the descents compare, searching on if those are too few.
Neighbors find_neighbors(const Forest& forest, const Rows& rows, std::size_t count, Job& job);

// The nearest rows of `table`, by comparing every pair. Slots are row numbers.
Neighbors exact_neighbors(const Rows& table, const Metric& metric, const Rows& rows,
                          std::size_t count, Job& job);

}  // namespace hedgerow
