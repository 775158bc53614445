#include "bayes/tree.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayes/refuse.hpp"

namespace hedgerow::bayes {
namespace {

// A negative length this small beside the longest branch is the rounding error of a subtraction.
constexpr double kRounding = 1e-7;

// Lists each node after its parent, by climbing to the nearest node already listed.
Column<NodeId> order_from_root(std::span<const NodeId> parent, NodeId root, Job& job) {
  Column<NodeId> order;
  order.reserve(parent.size());
  order.push_back(root);
  enum State : std::uint8_t { kNew, kClimbing, kListed };
  Column<State> state(parent.size(), kNew);
  state[root] = kListed;
  Pacer pacer(job);
  for (NodeId start = 0; start < static_cast<NodeId>(parent.size()); ++start) {
    const auto first = static_cast<std::ptrdiff_t>(order.size());
    for (NodeId node = start; state[node] != kListed; node = parent[node]) {
      pacer.step();
      if (state[node] == kClimbing) {
        refuse("parent must describe a tree, but node ", node, " lies on a cycle");
      }
      state[node] = kClimbing;
      order.push_back(node);
    }
    std::reverse(order.begin() + first, order.end());
    for (auto at = order.begin() + first; at != order.end(); ++at) state[*at] = kListed;
  }
  return order;
}

}  // namespace

std::shared_ptr<const RootedTree::Shape> RootedTree::make_shape(Column<NodeId> parent, Names names,
                                                                Job& job) {
  if (parent.empty() || parent.size() > kMaxNodes) {
    refuse("a tree must have 1 to ", kMaxNodes, " nodes, got ", parent.size());
  }
  auto shape = std::make_shared<Shape>();
  const auto size = static_cast<NodeId>(parent.size());
  Column<std::uint8_t> inner(parent.size());
  NodeId after_parent = 0;
  Pacer pacer(job);
  for (NodeId node = 0; node < size; ++node) {
    pacer.step();
    const NodeId above = parent[node];
    if (above == kNoNode) {
      if (shape->root != kNoNode) {
        refuse("parent must have one root (-1), but nodes ", shape->root, " and ", node,
               " are both roots");
      }
      shape->root = node;
    } else if (above < 0 || above >= size) {
      refuse("parent must hold -1 or node numbers below ", size, ", got ", above, " at ", node);
    } else if (above == node) {
      refuse("parent must describe a tree, but node ", node,
             " is its own parent, a cycle; a root has -1");
    } else {
      inner[above] = 1;
      after_parent += above < node ? 1 : 0;
    }
  }
  if (shape->root == kNoNode) refuse("parent must have one root (-1), but has none: it is a cycle");
  if (after_parent != 0 && after_parent != size - 1) {
    shape->order = order_from_root(parent, shape->root, job);
  }
  shape->leaves.reserve(static_cast<std::size_t>(std::count(inner.begin(), inner.end(), 0)));
  for (NodeId node = 0; node < size; ++node) {
    pacer.step();
    if (inner[node] == 0) shape->leaves.push_back(node);
  }
  if (!names.empty()) shape->index = NameIndex(names, parent.size(), shape->leaves, job);
  shape->parent = std::move(parent);
  shape->names = std::move(names);
  return shape;
}

RootedTree::RootedTree(Column<NodeId> parent, Column<double> lengths, Names names, Job& job)
    : RootedTree(make_shape(std::move(parent), std::move(names), job), std::move(lengths), job) {}

RootedTree::RootedTree(std::span<const NodeId> parent, std::span<const double> lengths, Job& job)
    : RootedTree(Column<NodeId>(parent), Column<double>(lengths), Names(), job) {}

RootedTree::RootedTree(std::shared_ptr<const Shape> shape, Column<double> lengths, Job& job)
    : shape_(std::move(shape)), lengths_(std::move(lengths)) {
  if (size() != parent().size()) {
    refuse("lengths must have one entry for each of the ", parent().size(), " nodes, got ", size());
  }
  lengths_[root()] = 0;
  double longest = 0;
  Pacer pacer(job);
  for (NodeId node = 0; node < static_cast<NodeId>(size()); ++node) {
    pacer.step();
    if (std::abs(lengths_[node]) > kMaxLength) {
      refuse("lengths must be finite and at most ", kMaxLength, ", got ", lengths_[node], " above ",
             describe(node));
    }
    longest = std::max(longest, lengths_[node]);
  }
  for (NodeId node = 0; node < static_cast<NodeId>(size()); ++node) {
    pacer.step();
    double& length = lengths_[node];
    if (length > 0) {
      summary_.total += length;
    } else if (std::isnan(length)) {
      if (summary_.missing++ == 0) summary_.first_missing = node;
    } else if (length >= -kRounding * longest) {
      length = 0;
    } else if (summary_.negative++ == 0 || length < lengths_[summary_.most_negative]) {
      summary_.most_negative = node;
    }
  }
}

RootedTree RootedTree::with_lengths(Column<double> lengths, Job& job) const {
  return {shape_, std::move(lengths), job};
}

std::size_t RootedTree::bytes() const {
  const std::size_t numbers = size() + shape_->leaves.size() + shape_->order.size();
  return numbers * sizeof(NodeId) + size() * sizeof(double) + names().bytes() +
         shape_->index.bytes();
}

std::string RootedTree::describe(NodeId node) const {
  return names()[node].empty() ? "node " + std::to_string(node) : quote(names()[node]);
}

void RootedTree::require_lengths(bool fills, bool clamps) const {
  const auto lengths = [](std::size_t count) { return count == 1 ? " length" : " lengths"; };
  if (const std::size_t count = summary_.missing; count > 0 && !fills) {
    refuse("inference needs every branch length, but found ", count, " missing", lengths(count),
           ", the first above ", describe(summary_.first_missing),
           ". Pass default_length= to fill them in");
  }
  if (const std::size_t count = summary_.negative; count > 0 && !clamps) {
    refuse("branch lengths must not be negative, but found ", count, " negative", lengths(count),
           ", down to ", lengths_[summary_.most_negative], " above ",
           describe(summary_.most_negative), ". Pass clamp_negative=True to treat them as 0");
  }
}

RootedTree RootedTree::with_usable_lengths(bool clamps, std::optional<double> fill,
                                           Job& job) const {
  require_lengths(fill.has_value(), clamps);
  Column<double> usable(lengths());
  for (double& length : usable)
    length = std::isnan(length) ? fill.value_or(0) : std::max(length, 0.0);
  return with_lengths(std::move(usable), job);
}

}  // namespace hedgerow::bayes
