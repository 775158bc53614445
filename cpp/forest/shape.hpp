#pragma once

#include <map>
#include <span>
#include <vector>

#include "forest/points.hpp"

namespace hedgerow {

// Nodes are numbered by age: the root is 0, and a parent comes before its children.
using Node = std::uint32_t;
inline constexpr Node kNoNode = ~Node{0};

// The nodes and edges of one boundary tree, in flat arrays. It refers to examples by slot and owns
// none of them. Const calls may overlap.
class Shape {
 public:
  static constexpr std::size_t kMaxNodes = (std::size_t{1} << 30U) - 1;
  // In retrieval, the examples that share a node with its own, being at distance 0 from it.
  using Twins = std::map<Node, std::vector<Slot>>;

  // `max_children` of 0 is no limit. Times of last use are kept only if `timed`.
  Shape(std::uint32_t max_children, bool timed) : max_children_(max_children), timed_(timed) {}

  // A shape with the same limits and these nodes. `uses` may be empty.
  // Throws std::invalid_argument unless the parents form a tree within the limits.
  Shape with_nodes(Indices parents, Indices examples, std::span<const std::uint64_t> uses) const;

  std::size_t size() const { return nodes_.size(); }
  bool empty() const { return nodes_.empty(); }
  bool is_timed() const { return timed_; }
  Slot example(Node node) const { return nodes_[node].example; }
  Node parent(Node node) const { return nodes_[node].parent; }
  // Oldest first. Valid until the shape changes.
  Indices children(Node node) const {
    return {links_.data() + nodes_[node].first, nodes_[node].count};
  }
  bool is_leaf(Node node) const { return nodes_[node].count == 0; }
  // A full node is not among its own candidates, so no descent ends there.
  bool is_full(Node node) const {
    return max_children_ != 0 && nodes_[node].count >= max_children_;
  }
  std::uint64_t last_use(Node node) const { return timed_ ? uses_[node] : 0; }
  std::size_t depth(Node node) const;
  const Twins& twins() const { return twins_; }
  Indices twins(Node node) const;

  // `parent` is kNoNode for the root. These two change nothing if they throw.
  void push_node(Node parent, Slot example, std::uint64_t time);
  void push_twin(Node node, Slot example);
  void pop_node() noexcept;
  void pop_twin(Node node) noexcept;
  void set(Node node, Slot example, std::uint64_t time) noexcept;

  // Gives back the room that was kept for growth.
  void trim();
  std::size_t memory() const;

 private:
  struct Record {
    Slot example;
    Node parent;
    std::uint32_t first;  // where its children start in `links_`
    std::uint32_t count;
  };

  void make_room_for_child(Node parent);
  void lay_out_links();

  std::uint32_t max_children_;
  bool timed_;
  std::vector<Record> nodes_;
  std::vector<Node> links_;  // each node's run has room for the next power of two
  std::size_t abandoned_links_ = 0;
  std::vector<std::uint64_t> uses_;
  Twins twins_;
};

}  // namespace hedgerow
