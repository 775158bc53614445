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
ExtendedFloat UpwardPass<Number>::run(double speed, Job& job, std::span<const double> root) {
  const auto nodes = skeleton_.nodes();
  const std::size_t classes = evidence_.size();
  // The loop takes the lists of children from last to first.
  constexpr std::ptrdiff_t kLookAhead = 32;
  const std::int32_t* first_child = skeleton_.all_children().data();
  ExtendedFloat probability(1);
  Pacer pacer(job);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (node->inner == Skeleton::kNone) continue;
    Number* u = below(*node);
    evidence_.clear(u);
    for (const std::int32_t& child : skeleton_.children(*node)) {
      pacer.step(classes);
      prefetch_all(&nodes[first_child[std::max(&child - first_child, kLookAhead) - kLookAhead]]);
      const Number norm = send(nodes[child], decay_over<Number>(nodes[child].up, speed), u);
      if constexpr (std::is_same_v<Number, double>) {
        if (!(norm > 1e-200 && norm < 1e300)) return ExtendedFloat(std::nan(""));
      }
      probability = probability * ExtendedFloat(norm);
    }
    if (skeleton_.evidence_of(*node).empty()) {
      probability = probability * ExtendedFloat(evidence_.cancel(u));
    } else {
      evidence_.restrict_to(u, skeleton_.label_of(*node));
    }
    u[classes] = evidence_.mean(u);
  }
  const Number* u = below(nodes[0]);
  ExtendedFloat mean = root.empty() ? ExtendedFloat(u[classes]) : ExtendedFloat();
  for (std::size_t k = 0; k < root.size(); ++k) {
    mean = mean + ExtendedFloat(root[k]) * ExtendedFloat(u[k]);
  }
  return probability * (ExtendedFloat(base(nodes[0])) + mean);
}

template class UpwardPass<double>;
template class UpwardPass<ExtendedFloat>;

}  // namespace hedgerow::bayes
