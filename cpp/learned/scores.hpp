#pragma once

#include "learned/selection.hpp"

namespace hedgerow::learned {

// Writes each query's distance to the nearest of `nodes` in each class, and infinity for a class
// with none. `queries` are as wide as the nodes, and `table` holds queries by classes.
void class_distances(std::span<const float> queries, const LabeledPoints& nodes,
                     std::size_t classes, std::span<double> table, Job& job);

// Turns one query's distances by class into a softmax of minus them, in which `answer` comes first.
void to_probabilities(std::span<double> distances, std::size_t answer, double temperature);

// The temperature that makes the sample's labels most likely. Each class must have a node.
double fit_temperature(const LabeledPoints& sample, const LabeledPoints& nodes, Job& job);

}  // namespace hedgerow::learned
