#pragma once

#include <span>

#include "bayes/evidence.hpp"
#include "bayes/skeleton.hpp"

namespace hedgerow::bayes {

// The pass from the labels to the root. With `Number = double` it is faster, and right whenever
// its result is a finite number. It refers to its skeleton, and reuses its memory between runs.
template <class Number>
class UpwardPass {
 public:
  using Node = Skeleton::Node;

  UpwardPass(const Skeleton& skeleton, const Prior& prior);

  // Returns the probability of the labels. The root's class follows `root`, if that is given.
  ExtendedFloat run(double speed, Job& job, std::span<const double> root = {});

  const Evidence<Number>& evidence() const { return evidence_; }
  // After a run: what the labels at and below an inner node say of it, followed by the mean of
  // that. The base is 0 if the node is labeled.
  Number* below(const Node& inner) {
    return &below_[static_cast<std::size_t>(inner.inner) * (evidence_.size() + 1)];
  }

  // Multiplies `into` by the message that `node` sends up a path. Returns the factor left out.
  Number send(const Node& node, Decay<Number> decay, Number* into) {
    if (node.inner == Skeleton::kNone) {
      const auto label = skeleton_.evidence_of(node);
      if (label.empty()) return Number(1);
      const Number norm = decay.change * evidence_.mean(label);
      evidence_.absorb(into, label, decay.keep / norm);
      return norm;
    }
    const Number* u = below(node);
    const Number norm = base(node) + decay.change * u[evidence_.size()];
    evidence_.absorb(into, u, decay.keep / norm);
    return norm;
  }

  Number base(const Node& node) const {
    return Number(skeleton_.evidence_of(node).empty() ? 1 : 0);
  }

 private:
  const Skeleton& skeleton_;
  Evidence<Number> evidence_;
  Column<Number> below_;
};

extern template class UpwardPass<double>;
extern template class UpwardPass<ExtendedFloat>;

}  // namespace hedgerow::bayes
