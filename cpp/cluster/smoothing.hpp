#pragma once

#include <cstddef>
#include <span>

#include "cluster/graph.hpp"
#include "support/job.hpp"

namespace hedgerow::cluster {

// Softens the trees' hard borders. `proba` holds rows by classes. Each of a few steps replaces a
// row by the weighted mean of its neighbors. The `pinned` rows never change.
void smooth(const Graph& graph, std::span<const Index> pinned, std::size_t n_classes,
            std::span<double> proba, Job& job);

// Leans doubtful rows toward classes that got fewer rows than expected. A class is expected to have
// a share of the rows between an equal one and its share of the `pinned` rows, which never change.
// If it has not, its evidence in each row is multiplied by the root of the shortfall.
void even_out(std::span<const Index> pinned, std::size_t n_classes, std::span<double> proba,
              Job& job);

}  // namespace hedgerow::cluster
