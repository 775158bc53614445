#include "bayes/branches.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

namespace hedgerow::bayes {

Branches::Branches(const Skeleton& skeleton, Job& job)
    : labels_(&skeleton.labels()), label_slots_(labels_->size(), -1) {
  const auto nodes = skeleton.nodes();
  branches_.reserve(nodes.size());
  Pacer pacer(job);
  // Inner nodes go first and leaves last, so that a pass meets no irregular choice between them.
  for (const bool inner : {true, false}) {
    for (const Skeleton::Node& node : nodes) {
      pacer.step();
      if ((node.inner != Skeleton::kNone) != inner) continue;
      const auto label = skeleton.label_of(node);
      const std::int32_t child = !inner && label.size() == 1 ? -1 - label[0] : new_slot(node.id);
      if (node.label != Skeleton::kNone) label_slots_[node.label] = child;
      if (node.parent != Skeleton::kNone) add(node.up, nodes[node.parent].inner, child);
    }
  }
}

Branches::Branches(const RootedTree& tree, const Labels& labels, Job& job) : labels_(&labels) {
  tree.require_lengths();
  const auto parent = tree.parent();
  const auto lengths = tree.lengths();
  branches_.reserve(tree.size());
  ids_.reserve(tree.size());
  auto slots = Column<std::int32_t>::uninitialized(tree.size());
  slots[tree.root()] = new_slot(tree.root());
  tree.top_down(job, [&](NodeId id) {
    slots[id] = new_slot(id);
    add(Distance(lengths[id]), slots[parent[id]], slots[id]);
  });
  label_slots_.reserve(labels.size());
  for (const NodeId id : labels.nodes()) {
    if (id < 0 || std::cmp_greater_equal(id, tree.size())) {
      throw std::invalid_argument("the tree has no node " + std::to_string(id) + " to label");
    }
    if (slots[id] < 0) throw std::invalid_argument(tree.describe(id) + " is labeled twice");
    label_slots_.push_back(std::exchange(slots[id], -1));
  }
}

void Branches::add(Distance length, std::int32_t parent, std::int32_t child) {
  branches_.push_back({length, parent, child});
  longest_ = std::max(longest_, length.length());
}

std::int32_t Branches::new_slot(NodeId id) {
  ids_.push_back(id);
  return static_cast<std::int32_t>(ids_.size() - 1);
}

}  // namespace hedgerow::bayes
