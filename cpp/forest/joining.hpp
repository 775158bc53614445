// One forest from trees that were built apart.
#pragma once

#include <stdexcept>

#include "forest/forest.hpp"

namespace hedgerow {

struct MergePart {
  const Forest* forest;
  std::span<const std::int64_t> labels;  // the merged number of each of its classes
  std::int64_t id_offset = 0;            // added to its integer ids
};

// Two parts give one id to different rows or targets.
struct IdClash : std::invalid_argument {
  IdClash(std::size_t first_part, std::size_t second_part, Slot second_slot, const char* differing)
      : std::invalid_argument(differing),
        first(first_part),
        second(second_part),
        slot(second_slot) {}

  std::size_t first, second;
  Slot slot;  // in the second part
};

// The trees of all parts, taken from each in turn, over one copy of each id's example. The parts
// need the same columns, outputs and rules. Their times follow one another.
Forest merge_forests(std::span<const MergePart> parts, std::size_t classes, std::uint64_t seed,
                     Job& job);

// The forest that one call would have built from the batch, given the structures of forests that
// each built a range of its trees from it. `taken` says for each row whether any tree took it.
Forest join_tree_ranges(const Forest& empty, const Batch& batch, std::span<const Structure> ranges,
                        std::span<const bool> taken, History history, Job& job);

// A tree that was chosen by other means: each node's example and parent, with -1 for the root.
struct GivenTree {
  std::span<const std::int64_t> examples, parents;
};

// The empty forest with these trees. Each example must be in one.
Forest with_given_trees(const Forest& empty, const ExampleViews& examples,
                        std::span<const GivenTree> trees, Job& job);

}  // namespace hedgerow
