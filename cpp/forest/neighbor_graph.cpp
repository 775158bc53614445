#include "forest/neighbor_graph.hpp"

#include <algorithm>
#include <new>

namespace hedgerow {

NeighborGraph::NeighborGraph(std::span<const Tree> trees, const ExampleStore& store)
    : links_(store.slot_count()) {
  add_marked(trees, store, std::vector<char>(store.slot_count(), 1));
}

Indices NeighborGraph::twins(Slot slot) const {
  const auto found = twins_.find(slot);
  return found == twins_.end() ? Indices() : found->second;
}

void NeighborGraph::follow(std::span<const Tree> trees, const ExampleStore& store) noexcept {
  try {
    if (!is_complete_) {
      *this = NeighborGraph(trees, store);
      return;
    }
    grow_to(links_, store.slot_count());
    if (std::ranges::all_of(trees, &Tree::has_only_grown)) return add_new(trees, store);
    // An edge may be in several trees, so those of an example that moved are all found afresh.
    std::vector<char> moved(store.slot_count());
    for (const Tree& tree : trees) {
      for (const Slot slot : tree.given_up()) moved[slot] = 1;
      for (const Slot slot : tree.taken()) moved[slot] = 1;
    }
    for (Slot slot = 0; slot < moved.size(); ++slot) {
      if (moved[slot] != 0) remove(slot);
    }
    twins_.clear();
    add_marked(trees, store, moved);
  } catch (const std::bad_alloc&) {
    *this = NeighborGraph();
    is_complete_ = false;
  }
}

void NeighborGraph::remove(Slot slot) noexcept {
  if (slot >= links_.size()) return;
  for (const Slot other : links_[slot]) std::erase(links_[other], slot);
  links_[slot].clear();
}

void NeighborGraph::link(Slot child, Slot parent) {
  // No early exit, so that the loop vectorizes.
  unsigned is_known = child == parent ? 1 : 0;
  for (const Slot other : links_[child]) is_known |= other == parent ? 1U : 0U;
  if (is_known != 0) return;
  for (const auto& [from, to] : {std::pair(child, parent), std::pair(parent, child)}) {
    std::vector<Slot>& list = links_[from];
    const std::size_t before = bytes_of(list);
    if (list.size() == list.capacity()) list.reserve(list.size() + list.size() / 2 + 14);
    list.push_back(to);
    link_bytes_ += bytes_of(list) - before;
  }
}

void NeighborGraph::add_twin(Slot holder, Slot twin, const ExampleStore& store) {
  std::vector<Slot>& list = twins_[holder];
  const auto time = [&](Slot slot) { return store.time(slot); };
  const auto place = std::ranges::lower_bound(list, time(twin), {}, time);
  if (place == list.end() || *place != twin) list.insert(place, twin);
}

void NeighborGraph::add_marked(std::span<const Tree> trees, const ExampleStore& store,
                               const std::vector<char>& marked) {
  // The trees number an example's nodes alike, so a run of nodes keeps their lists in cache.
  constexpr std::size_t kRun = 512;
  std::size_t largest = 0;
  for (const Tree& tree : trees) largest = std::max(largest, tree.shape().size());
  for (std::size_t begin = 1; begin < largest; begin += kRun) {
    for (const Tree& tree : trees) {
      const Shape& shape = tree.shape();
      for (auto node = static_cast<Node>(begin); node < std::min(begin + kRun, shape.size());
           ++node) {
        const Slot child = shape.example(node), parent = shape.example(shape.parent(node));
        if (marked[child] != 0 || marked[parent] != 0) link(child, parent);
      }
    }
  }
  for (const Tree& tree : trees) {
    for (const auto& [node, twins] : tree.shape().twins()) {
      for (const Slot twin : twins) add_twin(tree.shape().example(node), twin, store);
    }
  }
}

void NeighborGraph::add_new(std::span<const Tree> trees, const ExampleStore& store) {
  for (const Tree& tree : trees) {
    const Shape& shape = tree.shape();
    for (auto node = static_cast<Node>(std::max<std::size_t>(tree.committed_size(), 1));
         node < shape.size(); ++node) {
      link(shape.example(node), shape.example(shape.parent(node)));
    }
    for (const auto& [node, twin] : tree.new_twins()) add_twin(shape.example(node), twin, store);
  }
}

std::size_t NeighborGraph::memory() const {
  constexpr std::size_t kMapEntry = 64;
  std::size_t total = bytes_of(links_) + link_bytes_;
  for (const auto& [slot, twins] : twins_) total += kMapEntry + bytes_of(twins);
  return total;
}

}  // namespace hedgerow
