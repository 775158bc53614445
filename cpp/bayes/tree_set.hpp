#pragma once

#include <span>
#include <vector>

#include "bayes/node_names.hpp"
#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// One or more trees over the same leaves, with weights that sum to 1. Leaves are matched by name,
// or by number if the trees have no names. It refers to the trees, and any calls may overlap.
class TreeSet {
 public:
  // Throws std::invalid_argument, naming the tree, unless all have the same leaves. Only
  // the weights' ratios count, and a single tree's is ignored.
  TreeSet(std::vector<const RootedTree*> trees, std::vector<double> weights, Job& job);

  std::size_t size() const { return trees_.size(); }
  const RootedTree& tree(std::size_t index) const { return *trees_[index]; }
  double weight(std::size_t index) const { return weights_[index]; }
  std::span<const double> weights() const { return weights_; }
  // Of a value for each tree. A tree without weight adds nothing, even an infinity.
  double mean(std::span<const double> values) const;
  double median(std::span<const double> values) const;
  // The first tree's leaves, by their numbers in this one.
  std::span<const NodeId> leaves(std::size_t index) const {
    return index == 0 ? tree(0).leaves() : leaves_[index];
  }

  // Labeled nodes of the first tree, whose names are `names`, by their numbers in each. An inner
  // node that is among `placed`, or has no name of its own, is the ancestor of the same leaves.
  std::vector<std::vector<NodeId>> find(std::span<const NodeId> nodes,
                                        std::span<const NodeId> placed, const NodeNames& names,
                                        Job& job) const;

 private:
  std::vector<NodeId> by_name(std::size_t index, std::span<const NodeId> nodes, bool among_leaves,
                              Job& job) const;

  std::vector<const RootedTree*> trees_;
  std::vector<double> weights_;
  std::vector<std::vector<NodeId>> leaves_;
};

}  // namespace hedgerow::bayes
