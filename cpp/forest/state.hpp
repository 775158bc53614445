#pragma once

#include <cstdint>
#include <vector>

#include "forest/example_store.hpp"

namespace hedgerow {

// Views of a forest's examples, oldest first.
struct ExampleViews {
  Rows rows;
  Targets targets;
  Ids ids;
};

// The rest of a forest, in flat arrays that name examples by their place in that order. Forests
// that have learned the same have the same structure, however their memory is arranged.
struct Structure {
  std::vector<ExampleData> example_data;  // with rising times
  std::uint64_t clock = 0;
  std::vector<std::uint32_t> tree_sizes;
  // By node, tree after tree. `node_data` is empty without max_nodes.
  std::vector<std::uint32_t> parents;
  std::vector<std::uint32_t> examples;
  std::vector<NodeData> node_data;
  std::vector<std::uint32_t> twins;  // triples of tree, node and example
  std::vector<std::uint32_t> replay;
  bool is_seeding = false;  // if so, every example is a seed
};

}  // namespace hedgerow
