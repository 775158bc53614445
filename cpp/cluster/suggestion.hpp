#pragma once

#include <span>
#include <vector>

#include "cluster/ensemble.hpp"

namespace hedgerow::cluster {

// Chooses up to `count` unlabeled leaves, one after another. Each is the leaf that would most
// shorten the way from all leaves to their nearest label, summed over the trees, where leaves count
// by their `weights`. Earlier choices count as labels. With no label, the way is the root's height.
// What a leaf would gain is multiplied by its `appeal`, which is not negative.
std::vector<Index> suggest_leaves(const Ensemble& trees, std::span<const Index> labeled,
                                  std::span<const double> weights, std::span<const double> appeal,
                                  std::size_t count, Job& job);

}  // namespace hedgerow::cluster
