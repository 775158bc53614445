#pragma once

#include "cluster/embedding.hpp"
#include "cluster/graph.hpp"
#include "support/job.hpp"
#include "support/random.hpp"

namespace hedgerow::cluster {

// Applies `steps` steps of the lazy random walk R ← (R + D⁻¹W R) / 2 to `start`. The walk is
// expanded in Chebyshev polynomials, so that it takes about 3 √steps passes over the graph.
// Inside a parallel loop, `threads` must be 1.
Embedding diffuse(const Graph& graph, const Embedding& start, int steps, int threads, Job& job);

// Diffused noise, with centered columns and rows of length 1. Rows are close when walks from them
// end in the same places.
Embedding random_embedding(const Graph& graph, int steps, Random random, int threads, Job& job);

}  // namespace hedgerow::cluster
