#include "cluster/graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "support/pacer.hpp"

namespace hedgerow::cluster {
namespace {

float own_weight(const NeighborLists& lists, std::size_t row, std::size_t place) {
  const double radius = lists.distances[(row + 1) * lists.count - 1];
  const double ratio = radius > 0 ? lists.distances[row * lists.count + place] / radius : 0;
  return std::exp(static_cast<float>(-kSharpness * ratio * ratio));
}

}  // namespace

GraphArrays build_graph(const NeighborLists& lists, Job& job) {
  const std::size_t count = lists.count;
  Pacer pacer(job);
  // By entry of the lists: the edge's weight, which is 0 if it is refused, and whether it is
  // mutual.
  std::vector<float> weights(lists.neighbors.size());
  std::vector<bool> mutual(lists.neighbors.size());
  std::vector<std::uint32_t> followers(lists.rows);
  GraphArrays graph;
  graph.offsets.resize(lists.rows + 1);
  for (std::size_t row = 0, at = 0; row < lists.rows; ++row) {
    pacer.step(count * count);
    for (std::size_t place = 0; place < count; ++place, ++at) {
      const auto other = static_cast<std::size_t>(lists.neighbors[at]);
      if (other == row) continue;
      const auto theirs = lists.neighbors.subspan(other * count, count);
      const auto back = std::ranges::find(theirs, static_cast<Index>(row));
      mutual[at] = back != theirs.end();
      if (!mutual[at]) {
        if (followers[other]++ >= kMostFollowers * count) continue;
        ++graph.offsets[other + 1];
      }
      ++graph.offsets[row + 1];
      const float there = own_weight(lists, row, place);
      const float here = mutual[at] ? own_weight(lists, other, back - theirs.begin()) : 0;
      weights[at] = kOneWayShare * (there + here) / 2 + (1 - kOneWayShare) * std::min(there, here);
    }
  }

  std::partial_sum(graph.offsets.begin(), graph.offsets.end(), graph.offsets.begin());
  graph.neighbors.resize(static_cast<std::size_t>(graph.offsets.back()));
  graph.weights.resize(graph.neighbors.size());
  std::vector<std::int64_t> next = graph.offsets;
  for (std::size_t at = 0; at < weights.size(); ++at) {
    pacer.step();
    if (weights[at] == 0) continue;
    const auto add = [&](Index from, Index to) {
      graph.neighbors[next[from]] = to;
      graph.weights[next[from]++] = weights[at];
    };
    const auto row = static_cast<Index>(at / count);
    add(row, lists.neighbors[at]);
    if (!mutual[at]) add(lists.neighbors[at], row);
  }
  return graph;
}

void check_graph(const Graph& graph) {
  const auto is_row = [&](Index row) { return row >= 0 && std::cmp_less(row, graph.size()); };
  const auto is_weight = [](float weight) { return weight >= 1e-9F && weight <= 2; };
  if (graph.offsets.size() < 2 || graph.offsets.front() != 0 ||
      !std::ranges::is_sorted(graph.offsets) ||
      std::cmp_not_equal(graph.offsets.back(), graph.neighbors.size()) ||
      graph.weights.size() != graph.neighbors.size() ||
      !std::ranges::all_of(graph.neighbors, is_row) ||
      !std::ranges::all_of(graph.weights, is_weight)) {
    throw std::invalid_argument("the graph's offsets, neighbors or weights are out of range");
  }
}

std::vector<Index> find_components(const Graph& graph, Job& job) {
  Pacer pacer(job);
  std::vector<Index> component(graph.size(), -1);
  std::vector<Index> pending;
  Index count = 0;
  for (std::size_t first = 0; first < graph.size(); ++first) {
    if (component[first] >= 0) continue;
    component[first] = count;
    for (pending.push_back(static_cast<Index>(first)); !pending.empty();) {
      const auto around = graph.around(pending.back());
      pending.pop_back();
      pacer.step(around.size() + 1);
      for (const Index other : around) {
        if (component[other] >= 0) continue;
        component[other] = count;
        pending.push_back(other);
      }
    }
    ++count;
  }
  return component;
}

}  // namespace hedgerow::cluster
