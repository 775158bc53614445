#pragma once

#include <map>
#include <span>
#include <vector>

#include "forest/fields.hpp"
#include "forest/points.hpp"
#include "support/prefetch.hpp"

namespace hedgerow {

// Nodes are numbered by age: the root is 0, and a parent comes before its children.
using Node = std::uint32_t;
inline constexpr Node kNoNode = ~Node{0};

// A node's candidates: the node itself unless it is full, then its children, oldest first.
// That order is the rule for ties.
struct Neighborhood {
  Node node;
  std::uint32_t own;  // 1 if the node is a candidate
  const Node* children;
  Indices slots;

  std::size_t size() const { return slots.size(); }
  Node operator[](std::size_t position) const {
    return position < own ? node : children[position - own];
  }
};

// The nodes and edges of one boundary tree, in flat arrays. It refers to examples by slot and owns
// none of them. Const calls may overlap.
class Shape {
 public:
  static constexpr std::size_t kMaxNodes = (std::size_t{1} << 29U) - 1;
  // In retrieval, the examples that share a node with its own, being at distance 0 from it.
  using Twins = std::map<Node, std::vector<Slot>>;

  // `max_children` of 0 is no limit. NodeData is kept only if `has_data`.
  Shape(std::uint32_t max_children, bool has_data)
      : full_count_(max_children == 0 ? kNoNode : max_children), has_data_(has_data) {}

  // A shape with the same limits and these nodes. `data` may be empty.
  // Throws std::invalid_argument unless the parents form a tree within the limits.
  Shape with_nodes(Indices parents, Indices examples, std::span<const NodeData> data) const;

  std::size_t size() const { return nodes_.size(); }
  bool empty() const { return nodes_.empty(); }
  bool has_data() const { return has_data_; }
  Slot example(Node node) const { return nodes_[node].example; }
  Node parent(Node node) const { return nodes_[node].parent; }
  // Oldest first. Valid until the shape changes, as is a neighborhood.
  Indices children(Node node) const {
    const std::uint32_t run = nodes_[node].run;
    return {links_.data() + run + 1, links_[run]};
  }
  bool is_leaf(Node node) const { return nodes_[node].run == 0; }
  // A full node is not among its own candidates, so no descent ends there.
  bool is_full(Node node) const { return links_[nodes_[node].run] == full_count_; }
  // Of a node that is not a leaf.
  Neighborhood around(Node node) const {
    const std::uint32_t run = nodes_[node].run;
    const std::uint32_t own = links_[run] == full_count_ ? 0 : 1;
    return {node, own, links_.data() + run + 1, {slots_.data() + run + 1 - own, links_[run] + own}};
  }
  void prefetch_node(Node node) const { prefetch(&nodes_[node]); }
  // Starts to load what `around` reads.
  void prefetch_around(Node node) const {
    prefetch(&links_[nodes_[node].run]);
    prefetch(&slots_[nodes_[node].run]);
  }
  NodeData data(Node node) const { return has_data_ ? data_[node] : NodeData(); }
  std::size_t depth(Node node) const;
  const Twins& twins() const { return twins_; }
  Indices twins(Node node) const;

  // `parent` is kNoNode for the root. These two change nothing if they throw.
  void push_node(Node parent, Slot example, NodeData data);
  void push_twin(Node node, Slot example);
  void pop_node() noexcept;
  // Removes a leaf that is not the root and has no twins. Takes time for each newer node.
  void erase_leaf(Node leaf) noexcept;
  void pop_twin(Node node) noexcept;
  void set(Node node, Slot example, NodeData data) noexcept;

  // Gives back the room that was kept for growth.
  void trim();
  std::size_t memory() const;

 private:
  struct Record {
    Slot example;
    Node parent;
    std::uint32_t run;
  };

  void make_room_for_child(Node parent);
  void lay_out_runs();

  std::uint32_t full_count_;
  bool has_data_;
  std::vector<Record> nodes_;
  // A node's run is the number of its children and then those, in `links_`, and its own example
  // and then theirs, in `slots_`: a step of a descent reads nothing else. Leaves share run 0.
  std::vector<Node> links_{0};
  std::vector<Slot> slots_{kNoSlot};
  // Runs below this are exactly full. The others have room for the next power of two.
  std::size_t packed_ = 1;
  std::vector<NodeData> data_;
  Twins twins_;
};

}  // namespace hedgerow
