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
    NodeId node = start;
    for (Role mark = kLabeledLeaf; role[node] == kOff; mark = kChain, node = parent[node]) {
      pacer.step();
      role[node] = mark;
      ++n_nodes_;
    }
    role[node] = kFork;
  }

  // Only the entries of joints are written or read.
  auto joint_of = Column<std::int32_t>::uninitialized(tree.size());
  joint_of[tree.root()] = 0;
  std::int32_t n_inner = 1;
  joints_.reserve(2 * labels.size() + 1);
  joints_.push_back({Distance(), tree.root(), kNone, kNone, 0});
  tree.top_down(job, [&](NodeId node) {
    if (role[node] < kFork) return;
    Distance up(lengths[node]);
    NodeId above = parent[node];
    for (; role[above] == kChain; above = parent[above]) {
      pacer.step();
      up += Distance(lengths[above]);
    }
    joint_of[node] = static_cast<std::int32_t>(joints_.size());
    joints_.push_back({up, node, joint_of[above], kNone, role[node] == kFork ? n_inner++ : kNone});
  });

  for (std::size_t label = 0; label < labels.size(); ++label) {
    pacer.step();
    Joint& joint = joints_[joint_of[labels.nodes()[label]]];
    if (joint.label != kNone) {
      throw std::invalid_argument(tree.describe(joint.node) + " is labeled twice");
    }
    joint.label = static_cast<std::int32_t>(label);
  }
  first_child_.resize(static_cast<std::size_t>(n_inner) + 1);
  list_children(job);
}

void Skeleton::list_children(Job& job) {
  Pacer pacer(job);
  const auto size = static_cast<std::int32_t>(joints_.size());
  for (std::int32_t joint = 1; joint < size; ++joint) {
    pacer.step();
    ++first_child_[joints_[joints_[joint].parent].inner];
  }
  for (std::size_t i = 1; i < first_child_.size(); ++i) first_child_[i] += first_child_[i - 1];
  children_.resize(joints_.size() - 1);
  for (std::int32_t joint = size - 1; joint > 0; --joint) {
    pacer.step();
    children_[--first_child_[joints_[joints_[joint].parent].inner]] = joint;
  }
}

std::vector<std::vector<NodeId>> Skeleton::conflicts(Job& job) const {
  // The labeled joints under each joint that is the top of a cluster of zero-length branches.
  std::map<std::int32_t, std::vector<std::int32_t>> clusters;
  Column<std::int32_t> top(joints_.size());
  Pacer pacer(job);
  for (std::int32_t at = 1; at < static_cast<std::int32_t>(joints_.size()); ++at) {
    pacer.step();
    const Joint& joint = joints_[at];
    top[at] = joint.up.length() > 0 ? at : top[joint.parent];
    if (top[at] != at && joint.label != kNone) clusters[top[at]].push_back(at);
  }

  std::vector<std::vector<NodeId>> groups;
  for (auto& [first, members] : clusters) {
    if (joints_[first].label != kNone) members.insert(members.begin(), first);
    const auto start = label_of(joints_[members.front()]);
    std::vector<ClassId> common(start.begin(), start.end());
    std::vector<NodeId> nodes;
    for (const std::int32_t member : members) {
      pacer.step(common.size() + 1);
      const auto allowed = label_of(joints_[member]);
      std::erase_if(common, [&](ClassId known) {
        return !std::binary_search(allowed.begin(), allowed.end(), known);
      });
      nodes.push_back(joints_[member].node);
    }
    if (common.empty()) groups.push_back(std::move(nodes));
  }
  return groups;
}

}  // namespace hedgerow::bayes
