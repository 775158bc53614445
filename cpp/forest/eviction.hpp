#pragma once

#include "forest/tree.hpp"

namespace hedgerow {

struct Survivor {
  Slot slot;
  std::uint64_t last_use;
};

// Makes room in a tree that is at its limit, by dropping the leaves that have gone longest without
// giving a lesson the right answer. It drops one node in 32, so that a pass over the tree serves
// many lessons.
//
// When the data drifts, old inner nodes never become leaves, and would in time fill the tree with a
// chain. Once they are many, the tree is emptied, and the caller must learn again the survivors
// that are returned, in order. They are fewer than the limit.
std::vector<Survivor> evict(Tree& tree);

}  // namespace hedgerow
