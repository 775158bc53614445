#pragma once

#include <cstdint>
#include <span>

#include "support/job.hpp"

namespace hedgerow {

// What each tree answered with, rows by trees. A tree that was not consulted is infinitely far.
struct TreeAnswers {
  std::size_t trees;
  std::span<const std::int64_t> examples;
  std::span<const double> distances, weights;
};

// Each row's `count` weightiest distinct examples, the nearer first among equals: the first tree
// that gave each, and the sum of its trees' weights. A short list ends in the tree -1 and weight 0.
void rank_examples(const TreeAnswers& answers, std::size_t count, std::span<std::int64_t> trees,
                   std::span<double> totals, Job& job);

}  // namespace hedgerow
