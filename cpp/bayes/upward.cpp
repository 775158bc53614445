#include "bayes/upward.hpp"

#include <stdexcept>

#include "support/prefetch.hpp"

namespace hedgerow::bayes {

double speed_of(double rate, std::size_t n_classes) {
  if (!(rate > 0) || std::isinf(rate)) {
    throw std::invalid_argument("rate must be positive and finite");
  }
  return std::min(rate * static_cast<double>(n_classes), std::numeric_limits<double>::max());
}

template <class Number>
UpwardPass<Number>::UpwardPass(const Skeleton& skeleton, const Prior& prior)
    : skeleton_(skeleton),
      evidence_(prior),
      below_(Column<Number>::uninitialized(skeleton.n_inner() * (prior.size() + 1))) {
  if (prior.size() != skeleton.labels().n_classes()) {
    throw std::invalid_argument("prior must have one entry for each class");
  }
}

template <class Number>
Wide UpwardPass<Number>::run(double speed, Job& job) {
  const auto joints = skeleton_.joints();
  const std::size_t classes = evidence_.size();
  // The loop takes the lists of children from last to first.
  constexpr std::ptrdiff_t kLookAhead = 32;
  const std::int32_t* first_child = skeleton_.all_children().data();
  Wide probability(1);
  Pacer pacer(job);
  for (auto joint = joints.rbegin(); joint != joints.rend(); ++joint) {
    if (joint->inner == Skeleton::kNone) continue;
    Number* u = below(*joint);
    evidence_.clear(u);
    for (const std::int32_t& child : skeleton_.children(*joint)) {
      pacer.step(classes);
      prefetch_all(&joints[first_child[std::max(&child - first_child, kLookAhead) - kLookAhead]]);
      const Number norm = send(joints[child], decay_over<Number>(joints[child].up, speed), u);
      if constexpr (std::is_same_v<Number, double>) {
        if (!(norm > 1e-200 && norm < 1e300)) return Wide(std::nan(""));
      }
      probability = probability * Wide(norm);
    }
    if (joint->label == Skeleton::kNone) {
      probability = probability * Wide(evidence_.cancel(u));
    } else {
      evidence_.restrict_to(u, skeleton_.label_of(*joint));
    }
    u[classes] = evidence_.mean(u);
  }
  return probability * Wide(base(joints[0]) + below(joints[0])[classes]);
}

template class UpwardPass<double>;
template class UpwardPass<Wide>;

}  // namespace hedgerow::bayes
