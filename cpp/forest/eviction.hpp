#pragma once

#include "forest/tree.hpp"

namespace hedgerow {

struct Orphan {
  Slot slot;
  NodeData data;
};

// Makes room in a tree that is at its limit, and fades the records of the nodes that stay.
//
// A node's merit is its right answers less its wrong ones. It drops the leaves of least merit, one
// node in 16, so that a pass over the tree serves many samples. A harmful node soon gets a child
// that corrects it, so an inner node goes too if its harm outweighs what hangs below it.
//
// When the data moves away, old inner nodes stop answering but never become leaves, and would in
// time fill the tree with a chain. Once they are many, the tree starts afresh without them.
//
// The caller must learn the orphans again, in order. With them the tree is still below its limit.
std::vector<Orphan> evict(Tree& tree);

}  // namespace hedgerow
