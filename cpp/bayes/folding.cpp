#include "bayes/folding.hpp"

#include <algorithm>
#include <numeric>
#include <queue>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace hedgerow::bayes {
namespace {

std::vector<double> by_node(const RootedTree& tree, std::span<const double> values) {
  if (values.size() != tree.size()) throw std::invalid_argument("each node needs one value");
  return {values.begin(), values.end()};
}

// Each node's children, in ascending order.
class Children {
 public:
  explicit Children(std::span<const NodeId> parent)
      : starts_(parent.size() + 2), nodes_(parent.size()) {
    for (const NodeId above : parent) ++starts_[above + 1];
    std::inclusive_scan(starts_.begin(), starts_.end(), starts_.begin());
    for (auto node = static_cast<NodeId>(parent.size()); node-- > 0;) {
      nodes_[--starts_[parent[node] + 1]] = node;
    }
  }

  std::span<const NodeId> operator[](NodeId node) const {
    return {nodes_.data() + starts_[node + 1], nodes_.data() + starts_[node + 2]};
  }

 private:
  std::vector<NodeId> starts_, nodes_;
};

class Folder {
 public:
  Folder(const RootedTree& tree, std::span<const double> priority, Room room)
      : tree_(tree),
        children_(tree.parent()),
        priority_(by_node(tree, priority)),
        room_(room),
        mark_of_(tree.size(), kNoNode) {}

  void choose(std::span<const NodeId> path, Job& job) {
    for (const NodeId node : path) show(node);
    Pacer pacer(job);
    while (!waiting_.empty() && marks_.size() < room_.nodes) {
      pacer.step();
      const NodeId node = -waiting_.top().second;
      waiting_.pop();
      // A last child takes over the lane of its stand-in.
      const bool fits = lanes_ < room_.lanes || folded_[mark_of_[tree_.parent()[node]]] == 1;
      if (mark_of_[node] == kNoNode && fits) show(node);
    }
  }

  Folding finish(Job& job) {
    std::vector<NodeId> holder(marks_.size());
    for (NodeId at = 0; std::cmp_less(at, holder.size()); ++at) {
      if (folded_[at] == 0) continue;
      holder[at] = static_cast<NodeId>(marks_.size());
      marks_.push_back({marks_[at].node, at, marks_[at].level + 1, 0, 0});
    }
    tree_.top_down(job, [&](NodeId node) {
      const NodeId above = mark_of_[tree_.parent()[node]];
      if (mark_of_[node] != kNoNode || above == kNoNode) return;
      mark_of_[node] = std::cmp_less(above, holder.size()) ? holder[above] : above;
      ++marks_[mark_of_[node]].hidden;
    });
    arrange();
    return {std::move(marks_), std::move(mark_of_)};
  }

 private:
  void show(NodeId node) {
    Mark mark{node, 0, 0, 0, 0};
    if (!marks_.empty()) {
      mark.above = mark_of_[tree_.parent()[node]];
      mark.level = marks_[mark.above].level + 1;
      if (--folded_[mark.above] > 0) ++lanes_;
    }
    mark_of_[node] = static_cast<NodeId>(marks_.size());
    marks_.push_back(mark);
    folded_.push_back(children_[node].size());
    if (std::cmp_greater_equal(mark.level + 1, room_.levels)) return;
    for (const NodeId child : children_[node]) {
      if (priority_[child] > 0) waiting_.emplace(priority_[child], -child);
    }
  }

  // Gives the ends their lanes from left to right, and centers each other mark over its own.
  void arrange() {
    std::vector<std::vector<NodeId>> below(marks_.size());
    for (NodeId at = 1; std::cmp_less(at, marks_.size()); ++at) {
      below[marks_[at].above].push_back(at);
    }
    const auto place = [&](NodeId at) { return std::pair(marks_[at].hidden, marks_[at].node); };
    double next = 0;
    for (std::vector<NodeId> stack{0}; !stack.empty();) {
      const NodeId at = stack.back();
      stack.pop_back();
      if (below[at].empty()) marks_[at].lane = next++;
      std::ranges::sort(below[at], {}, place);
      stack.insert(stack.end(), below[at].rbegin(), below[at].rend());
    }
    for (std::size_t at = marks_.size(); at-- > 0;) {
      if (below[at].empty()) continue;
      marks_[at].lane = (marks_[below[at].front()].lane + marks_[below[at].back()].lane) / 2;
    }
  }

  const RootedTree& tree_;
  Children children_;
  std::vector<double> priority_;
  Room room_;
  std::vector<Mark> marks_;
  std::vector<std::size_t> folded_;  // by mark: its children that are not drawn
  std::vector<NodeId> mark_of_;
  // The priority and minus the number, so that the oldest of equals comes first.
  std::priority_queue<std::pair<double, NodeId>> waiting_;
  std::size_t lanes_ = 1;
};

}  // namespace

std::vector<double> sum_below(const RootedTree& tree, std::span<const double> values, Job& job) {
  std::vector<double> sums = by_node(tree, values);
  tree.bottom_up(job, [&](NodeId node) { sums[tree.parent()[node]] += sums[node]; });
  return sums;
}

std::vector<double> sum_above(const RootedTree& tree, std::span<const double> values, Job& job) {
  std::vector<double> sums = by_node(tree, values);
  tree.top_down(job, [&](NodeId node) { sums[node] += sums[tree.parent()[node]]; });
  return sums;
}

Folding fold(const RootedTree& tree, std::span<const double> priority, Room room,
             std::span<const NodeId> path, Job& job) {
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (path[i] < 0 || std::cmp_greater_equal(path[i], tree.size()) ||
        (i > 0 && tree.parent()[path[i]] != path[i - 1])) {
      throw std::invalid_argument("the path must lead down the tree");
    }
  }
  const NodeId root = tree.root();
  Folder folder(tree, priority, room);
  folder.choose(path.empty() ? std::span(&root, 1) : path, job);
  return folder.finish(job);
}

}  // namespace hedgerow::bayes
