#pragma once

#include <span>
#include <vector>

#include "bayes/labels.hpp"
#include "bayes/skeleton.hpp"
#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// A `tolerance`: distances within this share of each other tie. Files round to about 1e-7.
inline constexpr double kTieTolerance = 1e-6;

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
// matter. A label of several classes gives its lowest, and is never unique. Needs at least one
// label.
void nearest_labels(const RootedTree& tree, const Labels& labels, double tolerance,
                    const NearestOutput& output, Job& job);

struct Neighbor {
  double distance;     // Infinite if there is none,
  std::int32_t label;  // and then this is -1. An index into the labels.
};

// Leave-one-out: by label, the nearest of the other labels. Takes time linear in the labels.
std::vector<Neighbor> nearest_others(const Skeleton& skeleton, Job& job);

}  // namespace hedgerow::bayes
