#pragma once

#include <span>

#include "bayes/extended_float.hpp"
#include "bayes/labels.hpp"
#include "bayes/log_likelihood.hpp"
#include "bayes/skeleton.hpp"

namespace hedgerow::bayes {

// What all the labels say of one node. Its posterior is proportional to prior * (1 + u) on the
// classes that its own label allows.
struct Belief {
  NodeId node;
  std::span<const ExtendedFloat> u;  // Leaves the node's own label out.
  std::span<const ClassId> label;    // Empty if it has none.
};

class BeliefSink {
 public:
  virtual ~BeliefSink() = default;
  virtual void take(const Belief& belief) = 0;
};

// Passes messages up and down, and gives `sink` each node of the skeleton once. `leave_one_out` is
// empty, or receives a row of probabilities by label.
LogLikelihood pass_messages(const Skeleton& skeleton, const Prior& prior, double rate,
                            BeliefSink& sink, std::span<double> leave_one_out, Job& job);

}  // namespace hedgerow::bayes
