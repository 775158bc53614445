#pragma once

#include <span>

#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// Writes the parents and branch lengths of SciPy's linkage matrix, whose rows have four entries.
// A node lies half its height above its leaves. Throws std::invalid_argument, naming the row,
// unless the merges make one tree whose heights never fall.
void read_linkage(std::span<const double> matrix, std::span<NodeId> parent,
                  std::span<double> lengths, Job& job);

}  // namespace hedgerow::bayes
