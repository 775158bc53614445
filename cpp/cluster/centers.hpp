#pragma once

#include <span>

#include "bayes/labels.hpp"
#include "cluster/graph.hpp"
#include "forest/rows.hpp"
#include "support/job.hpp"

namespace hedgerow::cluster {

// Where classes overlap, clusters say little, and as many labels for each class hide their sizes.
// This leans doubtful rows toward the class whose labels have the nearest center, and toward the
// classes that seem large: a large class's labels look like a sample of all the rows.
//
// `points` are Euclidean, `typicality` is each one's rank by density from 0 to 1, and `proba` holds
// rows by classes. Rows without doubt never change, and no row does with one label a class.
void lean_to_centers(const Graph& graph, const Rows& points, std::span<const double> typicality,
                     const bayes::Labels& labels, std::span<double> proba, Job& job);

}  // namespace hedgerow::cluster
