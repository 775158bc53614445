#pragma once

#include <span>

#include "bayes/labels.hpp"
#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// Where `nearest_labels` writes, all by node. The caller owns the memory, and need not clear it.
struct NearestOutput {
  std::span<ClassId> predicted;
  std::span<NodeId> nearest;
  std::span<double> distance;
  std::span<double> gap;   // How much farther the nearest other class is; infinite if none.
  std::span<bool> unique;  // Whether the nearest labels name a single class.
};

// Tree Nearest Neighbor, in two passes. A labeled node is its own nearest. Otherwise a tie goes to
// the lower of the two nearest classes, then the lower name, so the order of the children does not
// matter. A label of several classes gives its lowest, and is never unique. Distances tie within
// the share `tolerance` of each other. Needs at least one label.
void nearest_labels(const RootedTree& tree, const Labels& labels, double tolerance,
                    const NearestOutput& output, Job& job);

}  // namespace hedgerow::bayes
