#pragma once

#include "forest/learner.hpp"

namespace hedgerow {

// How a forest starts. Tree i has seed i as its root and learns the other seeds in an order of its
// own, the newest last. With fewer seeds than trees, the roots repeat. The trees depend on the
// seeds alone, so it does not matter how many calls brought them.
class Seeding {
 public:
  // `seeds` are oldest first, and query i must be seed i.
  Seeding(const ExampleStore& store, const Settings& settings, const Queries& queries,
          Indices seeds, double tolerance, Job& job);

  // Empties the tree, which is number `index` of this forest, and plants it again.
  void plant(Tree& tree, std::size_t index, Learner& learner) const;

 private:
  const Settings& settings_;
  std::vector<Sample> samples_;
  // For each seed, itself, or the later one that gives the same row another answer.
  std::vector<std::size_t> successors_;
};

}  // namespace hedgerow
