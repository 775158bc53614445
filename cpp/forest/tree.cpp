#include "forest/tree.hpp"

namespace hedgerow {
namespace {

// Keeps a little room for calls of one row, but not a whole block's worth in every tree.
template <class T>
void reset(std::vector<T>& log) noexcept {
  log.clear();
  if (log.capacity() > 16) std::vector<T>().swap(log);
}

}  // namespace

void Tree::attach(Node parent, Slot example, NodeData data) {
  taken_.push_back(example);
  shape_.push_node(parent, example, data);
}

void Tree::attach_twin(Node node, Slot example) {
  taken_.push_back(example);
  make_room(twinned_, twinned_.size() + 1);
  shape_.push_twin(node, example);
  if (!before_removal_) twinned_.emplace_back(node, example);
}

void Tree::assign(Node node, Slot example, NodeData data) {
  const Slot former = shape_.example(node);
  if (!before_removal_) overwritten_.push_back({node, former, shape_.data(node)});
  if (example != former) {
    if (top_.holds(node)) top_.drop();
    taken_.push_back(example);
    given_up_.push_back(former);
  }
  shape_.set(node, example, data);
}

void Tree::remove(const std::vector<bool>& marked, const std::vector<bool>& unwanted) {
  std::vector<Node> renumbered(shape_.size(), kNoNode);
  std::vector<Node> parents;
  std::vector<Slot> examples;
  std::vector<NodeData> data;
  parents.reserve(shape_.size());
  examples.reserve(shape_.size());
  for (Node node = 0; node < shape_.size(); ++node) {
    if (marked[node]) {
      given_up_.push_back(shape_.example(node));
      continue;
    }
    renumbered[node] = static_cast<Node>(parents.size());
    parents.push_back(node == 0 ? kNoNode : renumbered[shape_.parent(node)]);
    examples.push_back(shape_.example(node));
    if (shape_.has_data()) data.push_back(shape_.data(node));
  }
  Shape rest = shape_.with_nodes(parents, examples, data);
  for (const auto& [node, slots] : shape_.twins()) {
    for (const Slot slot : slots) {
      if (marked[node] || (slot < unwanted.size() && unwanted[slot])) {
        given_up_.push_back(slot);
      } else {
        rest.push_twin(renumbered[node], slot);
      }
    }
  }
  top_.drop();
  if (!before_removal_) before_removal_ = std::move(shape_);
  shape_ = std::move(rest);
}

void Tree::commit() noexcept {
  committed_size_ = shape_.size();
  before_removal_.reset();
  reset(taken_);
  reset(given_up_);
  reset(overwritten_);
  reset(twinned_);
}

void Tree::roll_back() noexcept {
  if (before_removal_) shape_ = std::move(*before_removal_);
  for (auto old = overwritten_.rbegin(); old != overwritten_.rend(); ++old) {
    shape_.set(old->node, old->example, old->data);
  }
  for (const auto& [node, twin] : twinned_) shape_.pop_twin(node);
  while (shape_.size() > committed_size_) shape_.pop_node();
  commit();
}

}  // namespace hedgerow
