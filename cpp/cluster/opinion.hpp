#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cluster/ensemble.hpp"

namespace hedgerow::cluster {

// What one tree says of its leaves. All the leaves below a node are equally far from it, so those
// that meet the labels' paths at the same node share a row.
struct Opinion {
  static constexpr Index kNone = -1;

  std::vector<double> rows;   // Of one number for each class.
  std::vector<Index> row_of;  // By node. kNone stands for the parent's row.
};

// Writes the mean of all trees' opinions, leaves by classes. Threads do not change the result.
void average_opinions(const Ensemble& trees, const std::function<Opinion(std::size_t tree)>& ask,
                      std::span<double> shares, Job& job);

}  // namespace hedgerow::cluster
