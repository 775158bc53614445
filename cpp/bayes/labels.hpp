#pragma once

#include <span>
#include <vector>

#include "bayes/limits.hpp"

namespace hedgerow::bayes {

// Known classes at some nodes. It does not depend on a tree, so trees that number their leaves
// alike can share one. Results "by label" are in the order of the calls to `add`.
class Labels {
 public:
  // Both throw std::invalid_argument for a class out of range.
  explicit Labels(std::size_t n_classes);
  // The node has one of `classes`, which must ascend.
  void add(NodeId node, std::span<const ClassId> classes);
  void add(NodeId node, ClassId known) { add(node, {&known, 1}); }

  std::size_t size() const { return nodes_.size(); }
  std::size_t n_classes() const { return n_classes_; }
  std::span<const NodeId> nodes() const { return nodes_; }
  std::span<const ClassId> classes(std::size_t label) const {
    if (offsets_.empty()) return {&classes_[label], 1};
    return {&classes_[offsets_[label]], offsets_[label + 1] - offsets_[label]};
  }

 private:
  std::size_t n_classes_;
  std::vector<NodeId> nodes_;
  std::vector<ClassId> classes_;
  std::vector<std::size_t> offsets_;  // Empty while every label is a single class.
};

// The distribution of the root's class, and of the class drawn at each mutation.
class Prior {
 public:
  explicit Prior(std::size_t n_classes) : Prior(std::vector<double>(n_classes, 1.0)) {}
  // Scales positive weights to sum to 1.
  explicit Prior(std::vector<double> weights);

  std::size_t size() const { return values_.size(); }
  double operator[](std::size_t index) const { return values_[index]; }
  std::span<const double> values() const { return values_; }
  double largest() const { return largest_; }
  double smallest() const { return smallest_; }
  bool uniform() const { return largest_ == smallest_; }

 private:
  std::vector<double> values_;
  double largest_ = 0;
  double smallest_ = 0;
};

}  // namespace hedgerow::bayes
