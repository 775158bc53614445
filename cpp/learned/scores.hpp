#pragma once

#include "learned/selection.hpp"

namespace hedgerow::learned {

// Writes each query's distance to the nearest of `nodes` in each class, and infinity for a class
// with none. `queries` are as wide as the nodes, and `table` holds queries by classes.
void class_distances(std::span<const float> queries, const LabeledPoints& nodes,
                     std::size_t classes, std::span<double> table, Job& job);

}  // namespace hedgerow::learned
