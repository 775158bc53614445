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
  using Joint = Skeleton::Joint;

  UpwardPass(const Skeleton& skeleton, const Prior& prior);

  // Returns the probability of the labels.
  Wide run(double speed, Job& job);

  const Evidence<Number>& evidence() const { return evidence_; }
  // After a run: what the labels at and below an inner joint say of it, followed by the mean of
  // that. The base is 0 if the joint is labeled.
  Number* below(const Joint& inner) {
    return &below_[static_cast<std::size_t>(inner.inner) * (evidence_.size() + 1)];
  }

  // Multiplies `into` by the message that `joint` sends up a path. Returns the factor left out.
  Number send(const Joint& joint, Decay<Number> decay, Number* into) {
    if (joint.inner == Skeleton::kNone) {
      const auto label = skeleton_.label_of(joint);
      const Number norm = decay.change * evidence_.mean(label);
      evidence_.absorb(into, label, decay.keep / norm);
      return norm;
    }
    const Number* u = below(joint);
    const Number norm = base(joint) + decay.change * u[evidence_.size()];
    evidence_.absorb(into, u, decay.keep / norm);
    return norm;
  }

  static Number base(const Joint& joint) { return Number(joint.label == Skeleton::kNone ? 1 : 0); }

 private:
  const Skeleton& skeleton_;
  Evidence<Number> evidence_;
  Column<Number> below_;
};

extern template class UpwardPass<double>;
extern template class UpwardPass<Wide>;

}  // namespace hedgerow::bayes
