#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// The distinct names under which results show a tree's nodes, and by which labels find them. A node
// without a name of its own is "node 7", or just "7" if the tree has no names at all.
//
// It refers to its tree, and any calls may overlap.
class NodeNames {
 public:
  // Only in a tree that is `from_text` can an inner node's label be a support value.
  NodeNames(const RootedTree& tree, bool from_text, Job& job);

  const RootedTree& tree() const { return tree_; }
  // Without `numbers`, an inner node whose name is a number counts as having none.
  std::string operator()(NodeId node, bool numbers = true) const;
  // As RootedTree::find, but a support value matches nothing, and "root" and the names above do.
  void find(std::span<const std::string_view> wanted, std::span<NodeId> nodes) const;

 private:
  NodeId find_own(std::string_view name) const;
  NodeId find_made(std::string_view name) const;

  const RootedTree& tree_;
  std::vector<bool> is_leaf_;
  bool has_supports_;
};

}  // namespace hedgerow::bayes
