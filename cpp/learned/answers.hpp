// Answers from the trees and the corrections together. Slots are those of the memory.
#pragma once

#include "forest/voting.hpp"
#include "learned/memory.hpp"

namespace hedgerow::learned {

// The example that each tree answers each row with, and each row's correction.
struct Ballots {
  Ballots(const Forest& forest, const Memory& memory, const Embedded& rows, Job& job);

  std::vector<Slot> slots;  // the forest's own, by row and tree
  std::vector<Match> matches;
};

// As `vote`, but where a correction answers, every tree names it. With one tree, the fractions are
// a softmax over each class's nearest example.
void answer(const Forest& forest, const Memory& memory, const Embedded& rows,
            const VoteOutputs& outputs, Job& job);

// The node of one tree that one row reaches.
Node descend_one(const Forest& forest, std::size_t tree, const Embedded& row, Job& job);

// One row's descent, or else the path to the correction that answers it.
std::vector<Slot> decision_path(const Forest& forest, const Memory& memory, std::size_t tree,
                                const Embedded& row, Job& job);

// A copy whose trees have each correction as a leaf, under the node that it reaches.
Forest with_leaves(const Forest& forest, const Memory& memory, Job& job);

// The nodes of all trees, numbered together, for a descent with no branches.
struct NodeTable {
  explicit NodeTable(const Forest& forest);

  std::vector<std::int64_t> roots;
  std::vector<Slot> examples;  // the forest's own
  // A row for each node: itself, its children, and itself again as padding.
  std::vector<std::int64_t> neighborhoods;
  // The size of the largest neighborhood at each level above the last.
  std::vector<std::size_t> widths;
};

}  // namespace hedgerow::learned
