#include "bayes/nearest.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

namespace hedgerow::bayes {
namespace {

struct Neighbor {
  double distance;
  std::int32_t label;  // An index into the labels.
};

constexpr Neighbor kNobody{std::numeric_limits<double>::infinity(), -1};

// The nearest label, and the nearest of another class.
struct Pair {
  Neighbor first = kNobody;
  Neighbor second = kNobody;
};

// Keeps pairs under a total order, so that the order of the offers does not matter.
class Contest {
 public:
  Contest(const RootedTree& tree, const Labels& labels) : names_(tree.names()), labels_(labels) {}

  void offer(Pair& pair, const Pair& across, double length) const {
    offer(pair, {across.first.distance + length, across.first.label});
    offer(pair, {across.second.distance + length, across.second.label});
  }

  bool lower_class(std::int32_t a, std::int32_t b) const {
    return std::ranges::lexicographical_compare(labels_.classes(a), labels_.classes(b));
  }

  void offer(Pair& pair, Neighbor candidate) const {
    if (candidate.distance > pair.second.distance || candidate.label < 0) return;
    if (pair.first.label < 0) {
      pair.first = candidate;
    } else if (same_class(candidate.label, pair.first.label)) {
      if (before(candidate, pair.first)) pair.first = candidate;
    } else if (before(candidate, pair.first)) {
      pair.second = std::exchange(pair.first, candidate);
    } else if (before(candidate, pair.second)) {
      pair.second = candidate;
    }
  }

 private:
  bool same_class(std::int32_t a, std::int32_t b) const {
    const auto first = labels_.classes(a);
    const auto second = labels_.classes(b);
    return first[0] == second[0] &&
           (first.size() + second.size() == 2 || std::ranges::equal(first, second));
  }
  bool before(Neighbor a, Neighbor b) const {
    if (a.distance != b.distance) return a.distance < b.distance;
    if (!same_class(a.label, b.label)) return lower_class(a.label, b.label);
    const NodeId first = labels_.nodes()[a.label];
    const NodeId second = labels_.nodes()[b.label];
    return std::pair(names_[first], first) < std::pair(names_[second], second);
  }

  const Names& names_;
  const Labels& labels_;
};

}  // namespace

void nearest_labels(const RootedTree& tree, const Labels& labels, double tolerance,
                    const NearestOutput& output, Job& job) {
  tree.require_lengths();
  if (labels.size() == 0) throw std::invalid_argument("at least one node must be labeled");
  for (const std::size_t size : {output.predicted.size(), output.nearest.size(),
                                 output.distance.size(), output.gap.size(), output.unique.size()}) {
    if (size != tree.size()) throw std::invalid_argument("the output must have a row by node");
  }
  // Until the last pass, the output holds each node's pair.
  const auto load = [&](NodeId node) {
    return Pair{{output.distance[node], output.nearest[node]},
                {output.gap[node], output.predicted[node]}};
  };
  const auto store = [&](NodeId node, const Pair& pair) {
    output.distance[node] = pair.first.distance;
    output.nearest[node] = pair.first.label;
    output.gap[node] = pair.second.distance;
    output.predicted[node] = pair.second.label;
  };
  const auto size = static_cast<NodeId>(tree.size());
  Pacer pacer(job);
  for (NodeId node = 0; node < size; ++node) {
    pacer.step();
    store(node, {});
  }
  for (std::int32_t label = 0; std::cmp_less(label, labels.size()); ++label) {
    const NodeId node = labels.nodes()[label];
    if (node < 0 || node >= size || output.nearest[node] >= 0) {
      throw std::invalid_argument("node " + std::to_string(node) + " is absent or labeled twice");
    }
    store(node, {{0, label}, kNobody});
  }

  const Contest contest(tree, labels);
  const auto parent = tree.parent();
  const auto lengths = tree.lengths();
  const auto pass = [&](NodeId from, NodeId to, double length) {
    Pair pair = load(to);
    contest.offer(pair, load(from), length);
    store(to, pair);
  };
  tree.bottom_up(job, [&](NodeId node) {
    if (output.nearest[node] >= 0) pass(node, parent[node], lengths[node]);
  });
  tree.top_down(job, [&](NodeId node) { pass(parent[node], node, lengths[node]); });

  for (NodeId node = 0; node < size; ++node) {
    pacer.step();
    const auto [first, second] = load(node);
    const double gap = second.distance - first.distance;
    const bool tied = second.label >= 0 && gap <= tolerance * first.distance;
    const Neighbor winner = tied && contest.lower_class(second.label, first.label) ? second : first;
    output.predicted[node] = labels.classes(winner.label)[0];
    output.nearest[node] = labels.nodes()[winner.label];
    output.distance[node] = winner.distance;
    output.gap[node] = gap;
    output.unique[node] = !tied && labels.classes(winner.label).size() == 1;
  }
  for (std::size_t label = 0; label < labels.size(); ++label) {
    const NodeId node = labels.nodes()[label];
    output.predicted[node] = labels.classes(label)[0];
    output.nearest[node] = node;
  }
}

}  // namespace hedgerow::bayes
