// The trees that a trained model keeps, grown and compared on a large sample.
#pragma once

#include "forest/forest.hpp"
#include "learned/selection.hpp"

namespace hedgerow::learned {

struct FinalRules {
  bool is_inserted;
  std::size_t trees, max_nodes;
  double min_gain;
};

// The best first. `samples` are random positions in the pool. Each gives an inserted tree, of which
// the best are kept, or the top of a selected tree after the first. `trained` has the parents in
// the tree that the encoder was fitted to, if any, whose nodes are the pool's first rows.
std::vector<TreeNodes> final_trees(const LabeledPoints& pool, std::span<const std::int64_t> trained,
                                   std::span<const std::vector<std::int64_t>> samples,
                                   const FinalRules& rules, Job& job);

// The share of the sample that a tree of these nodes answers wrongly.
double tree_error(const LabeledPoints& sample, const LabeledPoints& nodes,
                  std::span<const std::int64_t> parent, Job& job);

// Returns the rows that some tree holds, in order of first use, and makes the trees refer to those.
std::vector<Slot> number_examples(std::span<TreeNodes> trees);

// A Euclidean forest of float32 with these trees, or an empty one if there are none.
Forest forest_of(const Settings& settings, std::size_t classes, const ExampleViews& examples,
                 std::span<const TreeNodes> trees, Job& job);

}  // namespace hedgerow::learned
