#include "bayes/labels.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>

namespace hedgerow::bayes {
namespace {

// Leaves room for the prior in a product with any `ExtendedFloat` mantissa.
constexpr double kSmallestPrior = 1e-60;

void check_class_count(std::size_t count) {
  if (count == 0 || count > kMaxClasses) {
    throw std::invalid_argument("there must be 1 to " + std::to_string(kMaxClasses) +
                                " classes, got " + std::to_string(count));
  }
}

}  // namespace

Labels::Labels(std::size_t n_classes) : n_classes_(n_classes) { check_class_count(n_classes); }

void Labels::add(NodeId node, std::span<const ClassId> classes) {
  if (classes.empty() || classes.front() < 0 ||
      std::cmp_greater_equal(classes.back(), n_classes_) ||
      std::adjacent_find(classes.begin(), classes.end(), std::greater_equal()) != classes.end()) {
    throw std::invalid_argument("the label of node " + std::to_string(node) +
                                " must be ascending classes below " + std::to_string(n_classes_));
  }
  if (classes.size() > 1 && offsets_.empty()) {
    offsets_.resize(size() + 1);
    std::iota(offsets_.begin(), offsets_.end(), std::size_t{0});
  }
  nodes_.push_back(node);
  for (const ClassId known : classes) classes_.push_back(known);
  if (!offsets_.empty()) offsets_.push_back(classes_.size());
}

Prior::Prior(std::vector<double> weights) : values_(std::move(weights)) {
  check_class_count(size());
  const double total = std::accumulate(values_.begin(), values_.end(), 0.0);
  for (double& value : values_) {
    const bool positive = value > 0;
    value /= total;
    if (!positive || !(value >= kSmallestPrior)) {
      throw std::invalid_argument("prior must be finite and at least 1e-60 for every class");
    }
  }
  largest_ = *std::max_element(values_.begin(), values_.end());
  smallest_ = *std::min_element(values_.begin(), values_.end());
}

}  // namespace hedgerow::bayes
