#pragma once

#include <span>
#include <vector>

#include "bayes/labels.hpp"
#include "bayes/messages.hpp"
#include "bayes/skeleton.hpp"

namespace hedgerow::bayes {

// One tree's posteriors at its leaves, in short form: rows for the skeleton only, and for each leaf
// where it meets the skeleton and from how far. It refers to nothing, so trees can be solved on
// separate threads and averaged afterward.
class LeafPosteriors {
 public:
  LeafPosteriors() = default;
  // `leaves` lists the nodes wanted, in an order that all the trees share. `weight` scales the
  // posteriors.
  LeafPosteriors(const Skeleton& skeleton, const Prior& prior, double rate, double weight,
                 std::span<const NodeId> leaves, Job& job);

  std::size_t size() const { return leaves_.size(); }

 private:
  friend class LeafAverage;
  class Collector;

  // A posterior is prior * (rest + exp(log_scale) * excess), where the largest excess is 1.
  struct Anchor {
    double rest, log_scale;
  };
  struct Leaf {
    double mutations;  // Expected, on the way to the anchor.
    std::int32_t anchor;
  };

  std::vector<Anchor> anchors_;
  std::vector<double> excess_;  // Anchors by classes.
  Column<Leaf> leaves_;
  double weight_ = 0;
};

// Each leaf's most probable class under the sum of the trees' posteriors. It is right even where
// that sum would round to a tie. Uses the job's threads; the result does not depend on them.
std::vector<ClassId> likeliest_classes(std::span<const LeafPosteriors> trees, const Prior& prior,
                                       Job& job);

}  // namespace hedgerow::bayes
