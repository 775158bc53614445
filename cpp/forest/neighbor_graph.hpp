#pragma once

#include <unordered_map>

#include "forest/example_store.hpp"
#include "forest/tree.hpp"

namespace hedgerow {

// The edges of all trees of a retrieval forest, between examples. A tree hangs each example below
// one that is near it, so together the trees link each to many of its neighbors.
//
// It follows from the trees alone, and is never saved. Const calls may overlap.
class NeighborGraph {
 public:
  NeighborGraph() = default;
  NeighborGraph(std::span<const Tree> trees, const ExampleStore& store);

  // False after it ran out of memory, until the trees next change.
  bool is_complete() const { return is_complete_; }
  // The examples that are a parent or a child of this one in some tree, in any order.
  Indices around(Slot slot) const { return links_[slot]; }
  void prefetch(Slot slot) const { hedgerow::prefetch(&links_[slot]); }
  // The examples that share a node with this one in some tree, oldest first.
  Indices twins(Slot slot) const;

  // Takes in the changes of trees that are about to commit.
  void follow(std::span<const Tree> trees, const ExampleStore& store) noexcept;
  // For an example that has left every tree.
  void remove(Slot slot) noexcept;

  std::size_t memory() const;

 private:
  void link(Slot child, Slot parent);
  void add_twin(Slot holder, Slot twin, const ExampleStore& store);
  // Adds the edges that touch the marked examples, and all twins.
  void add_marked(std::span<const Tree> trees, const ExampleStore& store,
                  const std::vector<char>& marked);
  void add_new(std::span<const Tree> trees, const ExampleStore& store);

  bool is_complete_ = true;
  std::vector<std::vector<Slot>> links_;
  std::size_t link_bytes_ = 0;
  std::unordered_map<Slot, std::vector<Slot>> twins_;
};

}  // namespace hedgerow
