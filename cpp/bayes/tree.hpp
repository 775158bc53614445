#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "bayes/limits.hpp"
#include "bayes/names.hpp"
#include "support/column.hpp"
#include "support/job.hpp"
#include "support/pacer.hpp"

namespace hedgerow::bayes {

struct LengthSummary {
  double total = 0;  // Of the positive lengths.
  std::size_t missing = 0;
  std::size_t negative = 0;
  NodeId first_missing = kNoNode;
  NodeId most_negative = kNoNode;
};

// A rooted tree with branch lengths. It never changes, so any calls may overlap.
//
// Nodes keep the caller's numbers. Passes are fastest when every parent comes before its children,
// or every parent after them, as in a linkage.
class RootedTree {
 public:
  // The root's parent is kNoNode. `lengths[v]` is the branch above v, NaN if it is missing; the
  // root's becomes 0, as do negative ones small enough to be rounding. Throws
  // std::invalid_argument unless this is one tree.
  RootedTree(Column<NodeId> parent, Column<double> lengths, Names names, Job& job);
  // The same, without names, from a copy.
  RootedTree(std::span<const NodeId> parent, std::span<const double> lengths, Job& job);

  // A tree that shares this one's shape and names.
  RootedTree with_lengths(Column<double> lengths, Job& job) const;

  std::size_t size() const { return lengths_.size(); }
  NodeId root() const { return shape_->root; }
  std::span<const NodeId> parent() const { return shape_->parent; }
  std::span<const double> lengths() const { return lengths_; }
  // In ascending order.
  std::span<const NodeId> leaves() const { return shape_->leaves; }
  const Names& names() const { return shape_->names; }
  const LengthSummary& summary() const { return summary_; }
  std::size_t bytes() const;

  // See NameIndex::find.
  void find(std::span<const std::string_view> wanted, std::span<NodeId> nodes) const {
    shape_->index.find(shape_->names, wanted, nodes);
  }
  // The node's name or number, for a message.
  std::string describe(NodeId node) const;
  // Throws std::invalid_argument if a length is missing or negative.
  void require_lengths() const { require_lengths(false, false); }
  // A tree whose missing lengths are `fill`, and whose negative ones are 0 if `clamps`. Throws as
  // above for any that are left.
  RootedTree with_usable_lengths(bool clamps, std::optional<double> fill, Job& job) const;

  // Calls `visit(node)` for all nodes but the root, parents first. `work` is a visit's rough cost.
  template <class Visit>
  void top_down(Job& job, const Visit& visit, std::size_t work = 1) const {
    sweep(job, visit, work, 1, 1);
  }
  // The same, children first.
  template <class Visit>
  void bottom_up(Job& job, const Visit& visit, std::size_t work = 1) const {
    sweep(job, visit, work, static_cast<NodeId>(size()) - 1, -1);
  }

 private:
  struct Shape {
    Column<NodeId> parent;
    Column<NodeId> leaves;
    Column<NodeId> order;  // Parents first. Empty if the numbers, counted from the root, are so.
    NodeId root = kNoNode;
    Names names;
    NameIndex index;
  };

  RootedTree(std::shared_ptr<const Shape> shape, Column<double> lengths, Job& job);
  void require_lengths(bool fills, bool clamps) const;
  static std::shared_ptr<const Shape> make_shape(Column<NodeId> parent, Names names, Job& job);

  template <class Visit>
  void sweep(Job& job, const Visit& visit, std::size_t work, NodeId at, NodeId step) const {
    const NodeId* order = shape_->order.empty() ? nullptr : shape_->order.data();
    if (order == nullptr && root() != 0) {
      at = root() - at;
      step = -step;
    }
    Pacer pacer(job);
    for (std::size_t left = size() - 1; left > 0; --left, at += step) {
      pacer.step(work);
      visit(order == nullptr ? at : order[at]);
    }
  }

  std::shared_ptr<const Shape> shape_;
  Column<double> lengths_;
  LengthSummary summary_;
};

}  // namespace hedgerow::bayes
