#pragma once

#include "forest/forest.hpp"

namespace hedgerow {

// For each row, `count` distinct examples, nearest first, and the older first at equal distances.
struct Neighbors {
  std::size_t count;
  std::vector<Slot> slots;
  std::vector<double> distances;
};

// With a `beam` of 0, as published: the nearest of the examples that the descents compare,
// searching on if those are too few. Otherwise only the first trees are descended. Then each of the
// nearest `beam` examples so far, or `count` if that is more, has its neighbors in the graph
// compared too.
Neighbors find_neighbors(const Forest& forest, const Rows& rows, std::size_t count,
                         std::size_t beam, Job& job);

// The nearest rows of `table`, by comparing every pair. Slots are row numbers.
Neighbors exact_neighbors(const Rows& table, const Metric& metric, const Rows& rows,
                          std::size_t count, Job& job);

}  // namespace hedgerow
