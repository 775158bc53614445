#include "bayes/skeleton.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

namespace hedgerow::bayes {
namespace {

enum Role : std::uint8_t { kOff, kChain, kFork, kLabeledLeaf };

}  // namespace

Skeleton::Skeleton(const RootedTree& tree, const Labels& labels, Job& job)
    : tree_(&tree), labels_(&labels) {
  tree.require_lengths();
  const auto parent = tree.parent();
  const auto lengths = tree.lengths();
  Pacer pacer(job);

  Column<Role> role(tree.size(), kOff);
  role[tree.root()] = kFork;
  for (const NodeId start : labels.nodes()) {
    if (start < 0 || std::cmp_greater_equal(start, tree.size())) {
      throw std::invalid_argument("the tree has no node " + std::to_string(start) + " to label");
    }
    NodeId id = start;
    for (Role mark = kLabeledLeaf; role[id] == kOff; mark = kChain, id = parent[id]) {
      pacer.step();
      role[id] = mark;
      ++n_tree_nodes_;
    }
    role[id] = kFork;
  }

  // Only the entries of the skeleton's nodes are written or read.
  auto index_of = Column<std::int32_t>::uninitialized(tree.size());
  index_of[tree.root()] = 0;
  std::int32_t n_inner = 1;
  nodes_.reserve(2 * labels.size() + 1);
  nodes_.push_back({Distance(), tree.root(), kNone, kNone, 0});
  tree.top_down(job, [&](NodeId id) {
    if (role[id] < kFork) return;
    Distance up(lengths[id]);
    NodeId above = parent[id];
    for (; role[above] == kChain; above = parent[above]) {
      pacer.step();
      up += Distance(lengths[above]);
    }
    index_of[id] = static_cast<std::int32_t>(nodes_.size());
    nodes_.push_back({up, id, index_of[above], kNone, role[id] == kFork ? n_inner++ : kNone});
  });

  for (std::size_t label = 0; label < labels.size(); ++label) {
    pacer.step();
    Node& node = nodes_[index_of[labels.nodes()[label]]];
    if (node.label != kNone) {
      throw std::invalid_argument(tree.describe(node.id) + " is labeled twice");
    }
    node.label = static_cast<std::int32_t>(label);
  }
  first_child_.resize(static_cast<std::size_t>(n_inner) + 1);
  list_children(job);
}

void Skeleton::list_children(Job& job) {
  Pacer pacer(job);
  const auto size = static_cast<std::int32_t>(nodes_.size());
  for (std::int32_t node = 1; node < size; ++node) {
    pacer.step();
    ++first_child_[nodes_[nodes_[node].parent].inner];
  }
  for (std::size_t i = 1; i < first_child_.size(); ++i) first_child_[i] += first_child_[i - 1];
  children_.resize(nodes_.size() - 1);
  for (std::int32_t node = size - 1; node > 0; --node) {
    pacer.step();
    children_[--first_child_[nodes_[nodes_[node].parent].inner]] = node;
  }
}

std::vector<std::vector<NodeId>> Skeleton::conflicts(Job& job) const {
  // The labeled nodes under each node that is the top of a cluster of zero-length branches.
  std::map<std::int32_t, std::vector<std::int32_t>> clusters;
  Column<std::int32_t> top(nodes_.size());
  Pacer pacer(job);
  for (std::int32_t at = 1; at < static_cast<std::int32_t>(nodes_.size()); ++at) {
    pacer.step();
    const Node& node = nodes_[at];
    top[at] = node.up.length() > 0 ? at : top[node.parent];
    if (top[at] != at && node.label != kNone) clusters[top[at]].push_back(at);
  }

  std::vector<std::vector<NodeId>> groups;
  for (auto& [first, members] : clusters) {
    if (nodes_[first].label != kNone) members.insert(members.begin(), first);
    const auto start = label_of(nodes_[members.front()]);
    std::vector<ClassId> common(start.begin(), start.end());
    std::vector<NodeId> ids;
    for (const std::int32_t member : members) {
      pacer.step(common.size() + 1);
      const auto allowed = label_of(nodes_[member]);
      std::erase_if(common, [&](ClassId known) {
        return !std::binary_search(allowed.begin(), allowed.end(), known);
      });
      ids.push_back(nodes_[member].id);
    }
    if (common.empty()) groups.push_back(std::move(ids));
  }
  return groups;
}

}  // namespace hedgerow::bayes
