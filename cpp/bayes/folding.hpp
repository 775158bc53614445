// The part of a tree of any size and depth that fits in a picture.
#pragma once

#include <span>
#include <vector>

#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// For each node, the sum over its subtree; and over itself and its ancestors.
std::vector<double> sum_below(const RootedTree& tree, std::span<const double> values, Job& job);
std::vector<double> sum_above(const RootedTree& tree, std::span<const double> values, Job& job);

// A picture has a lane for each end of a branch and each stand-in, and a level for each generation.
struct Room {
  std::size_t lanes, levels, nodes;
};

// A node that is drawn, or one stand-in for those of its children that are not, with their
// subtrees.
struct Mark {
  NodeId node;    // for a stand-in, the parent of what it hides
  NodeId above;   // the mark of that parent; the first mark is its own
  NodeId level;   // from 0
  NodeId hidden;  // how many nodes a stand-in hides, and 0 for any other mark
  double lane;    // halfway between the outermost marks below
};

struct Folding {
  std::vector<Mark> marks;      // parents first, and the stand-ins last
  std::vector<NodeId> mark_of;  // by node: the mark that shows or hides it, or kNoNode
};

// Draws `path`, which leads down from any node, and then other nodes by falling positive priority.
// An empty path is the root. The marks keep within `room`, unless the path alone needs more.
Folding fold(const RootedTree& tree, std::span<const double> priority, Room room,
             std::span<const NodeId> path, Job& job);

}  // namespace hedgerow::bayes
