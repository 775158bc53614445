// What a forest keeps for each example and each node, apart from rows, ids, targets and edges.
//
// To add a column, add a member and name it in `fields`. The store and the trees then carry it
// through growth, rollback, trimming and joining, and it is saved as an array of that name.
#pragma once

#include <cstdint>
#include <tuple>
#include <utility>

#include "forest/uses.hpp"

namespace hedgerow {

struct ExampleData {
  std::uint64_t time = 0;  // when it was last learned, on the forest's clock

  static constexpr auto fields() { return std::make_tuple(std::pair{"times", &ExampleData::time}); }
};

// Kept only under max_nodes.
struct NodeData {
  std::uint64_t uses = uses::kNew;

  static constexpr auto fields() { return std::make_tuple(std::pair{"uses", &NodeData::uses}); }
};

}  // namespace hedgerow
