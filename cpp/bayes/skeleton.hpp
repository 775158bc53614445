#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bayes/labels.hpp"
#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// The length of a path. A branch of length 0 stands for the limit of a very short one, so a path
// made only of those keeps their number.
class Distance {
 public:
  Distance() = default;
  explicit Distance(double length) : value_(length > 0 ? length : -1) {}

  double length() const { return value_ > 0 ? value_ : 0; }
  double zero_branches() const { return value_ > 0 ? 0 : -value_; }
  Distance& operator+=(Distance other) {
    value_ = value_ > 0 || other.value_ > 0 ? length() + other.length() : value_ + other.value_;
    return *this;
  }

 private:
  double value_ = 0;  // The length, or minus the number of branches.
};

// The paths from the labeled nodes to the root, with unbranched chains merged. What remains are
// the skeleton's nodes: the root, the labeled nodes and the forks, at most twice as many as the
// labels.
//
// It refers to its tree and labels, which must outlive it. Any calls may overlap.
class Skeleton {
 public:
  static constexpr std::int32_t kNone = -1;

  struct Node {
    Distance up;  // To the parent node.
    NodeId id;    // In the tree.
    std::int32_t parent;
    std::int32_t label;  // An index into the labels, or kNone.
    std::int32_t inner;  // Its place among the nodes that have children, or kNone.
  };

  // Throws std::invalid_argument for unusable lengths, or a node labeled twice or out of range.
  Skeleton(const RootedTree& tree, const Labels& labels, Job& job);

  const RootedTree& tree() const { return *tree_; }
  const Labels& labels() const { return *labels_; }
  // Parents come first. Node 0 is the root, and counts as inner even with no child.
  std::span<const Node> nodes() const { return nodes_; }
  std::size_t n_inner() const { return first_child_.size() - 1; }
  // The tree's nodes that lie on the skeleton, with those inside chains.
  std::size_t n_tree_nodes() const { return n_tree_nodes_; }
  std::span<const std::int32_t> children(const Node& inner) const {
    return {children_.data() + first_child_[inner.inner],
            children_.data() + first_child_[inner.inner + 1]};
  }
  // Those of each inner node in turn.
  std::span<const std::int32_t> all_children() const { return children_; }
  std::span<const ClassId> label_of(const Node& node) const {
    return node.label == kNone ? std::span<const ClassId>() : labels_->classes(node.label);
  }
  // The same, but empty for a set of all the classes. That says nothing, and as a message it would
  // round away the weaker ones from further off.
  std::span<const ClassId> evidence_of(const Node& node) const {
    const auto label = label_of(node);
    return label.size() > 1 && label.size() == labels_->n_classes() ? label.first(0) : label;
  }

  // Groups of labeled nodes, joined by zero-length branches, that have no class in common.
  std::vector<std::vector<NodeId>> conflicts(Job& job) const;

 private:
  void list_children(Job& job);

  const RootedTree* tree_;
  const Labels* labels_;
  Column<Node> nodes_;
  Column<std::int32_t> first_child_;
  Column<std::int32_t> children_;
  std::size_t n_tree_nodes_ = 1;
};

}  // namespace hedgerow::bayes
