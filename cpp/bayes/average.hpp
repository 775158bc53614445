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
  // `leaves` lists the nodes wanted, in an order that all the trees share: `tree.leaves()`, if they
  // number their leaves alike. `leave_one_out` is empty, or receives a row by label.
  LeafPosteriors(const Skeleton& skeleton, const Prior& prior, double rate,
                 std::span<const NodeId> leaves, std::span<double> leave_one_out, Job& job);

  double log_likelihood() const { return log_likelihood_; }
  std::size_t size() const { return leaves_.size(); }

 private:
  friend class LeafAverage;
  class Collector;

  // A posterior is prior * (rest + exp(log_scale) * excess), where the largest excess is 1.
  struct Anchor {
    double rest, log_scale, scale;
  };
  struct Leaf {
    double mutations;  // Expected, on the way to the anchor.
    std::int32_t anchor;
  };

  std::vector<Anchor> anchors_;
  std::vector<double> excess_;  // Anchors by classes.
  Column<Leaf> leaves_;
  double log_likelihood_ = 0;
};

// Writes the mean posterior, leaves by classes, and each leaf's most probable class, which is right
// even where `proba` rounds to a tie. Uses the job's threads; the result does not depend on them.
void average_leaves(std::span<const LeafPosteriors> trees, const Prior& prior,
                    std::span<double> proba, std::span<ClassId> predicted, Job& job);

}  // namespace hedgerow::bayes
