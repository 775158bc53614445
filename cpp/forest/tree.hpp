#pragma once

#include <optional>

#include "forest/shape.hpp"
#include "forest/tree_top.hpp"

namespace hedgerow {

// A shape whose changes can be taken back. A forest changes all its trees, on several threads, and
// then commits them all or rolls them all back; neither can fail. Until then the tree only records
// which examples it took and gave up, because the store's counts are not safe across threads.
class Tree {
 public:
  explicit Tree(Shape shape) : shape_(std::move(shape)), committed_size_(shape_.size()) {}

  const Shape& shape() const { return shape_; }
  // The tree drops it when it must, and the owner of the rows keeps it up to date between changes.
  const TreeTop& top() const { return top_; }
  TreeTop& top() { return top_; }

  void attach(Node parent, Slot example, NodeData data);
  void attach_twin(Node node, Slot example);
  // Gives the node to another example, or with its own example only changes its data.
  void assign(Node node, Slot example, NodeData data);
  // Removes the marked nodes, which must include all their descendants, and numbers the rest
  // afresh. Twins go with their node, and also if their slot is marked in `unwanted`.
  void remove(const std::vector<bool>& marked, const std::vector<bool>& unwanted = {});
  void clear() { remove(std::vector<bool>(shape_.size(), true)); }

  // For a committed tree, and cannot be taken back. The caller releases the example.
  void erase_leaf(Node leaf) noexcept {
    top_.drop();
    shape_.erase_leaf(leaf);
    --committed_size_;
  }
  void trim() { shape_.trim(); }

  Indices taken() const { return taken_; }
  Indices given_up() const { return given_up_; }
  bool has_only_grown() const { return !before_removal_ && given_up_.empty(); }
  // If so, the nodes from this one on are new, and so are these twins.
  std::size_t committed_size() const { return committed_size_; }
  std::span<const std::pair<Node, Slot>> new_twins() const { return twinned_; }
  void commit() noexcept;
  void roll_back() noexcept;

 private:
  struct Assignment {
    Node node;
    Slot example;
    NodeData data;
  };

  Shape shape_;
  TreeTop top_;
  std::size_t committed_size_;
  std::vector<Slot> taken_;
  std::vector<Slot> given_up_;
  // The shape as the first removal found it. The two logs below stop at that point.
  std::optional<Shape> before_removal_;
  std::vector<Assignment> overwritten_;
  std::vector<std::pair<Node, Slot>> twinned_;
};

}  // namespace hedgerow
