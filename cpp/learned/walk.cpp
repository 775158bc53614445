#include "learned/walk.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace hedgerow::learned {
namespace {

using Neighborhood = std::vector<std::int64_t>;

// Each node's candidates in the order that settles ties: itself, then its children, oldest first.
std::vector<Neighborhood> neighborhoods(std::span<const std::int64_t> parent,
                                        std::size_t max_children) {
  if (parent.empty() || parent[0] != -1) {
    throw std::invalid_argument("parent must start with the root's -1");
  }
  std::vector<Neighborhood> all(parent.size());
  for (std::size_t node = 0; node < parent.size(); ++node) {
    all[node].push_back(static_cast<std::int64_t>(node));
  }
  for (std::size_t node = 1; node < parent.size(); ++node) {
    if (parent[node] < 0 || std::cmp_greater_equal(parent[node], parent.size())) {
      throw std::invalid_argument("parent must name a node for every node but the root");
    }
    all[static_cast<std::size_t>(parent[node])].push_back(static_cast<std::int64_t>(node));
  }
  for (Neighborhood& around : all) {
    if (max_children != 0 && around.size() > max_children) around.erase(around.begin());
  }
  return all;
}

std::size_t nearest(const Neighborhood& around, std::span<const double> distances) {
  auto best = static_cast<std::size_t>(around.front());
  for (const std::int64_t candidate : around) {
    const auto node = static_cast<std::size_t>(candidate);
    if (distances[node] < distances[best]) best = node;
  }
  return best;
}

}  // namespace

Paths descend(std::span<const std::int64_t> parent, std::size_t max_children,
              std::span<const double> distances, Job& job) {
  const std::vector<Neighborhood> all = neighborhoods(parent, max_children);
  if (distances.size() % parent.size() != 0) {
    throw std::invalid_argument("distances must have a column for each node");
  }
  Paths paths;
  for (std::size_t start = 0; start < distances.size(); start += parent.size()) {
    job.checkpoint();
    const auto row = distances.subspan(start, parent.size());
    // A node has one parent and the root has none, so no cycle can be reached from the root.
    for (std::size_t node = 0;;) {
      const Neighborhood& around = all[node];
      paths.nodes.push_back(static_cast<std::int64_t>(node));
      paths.candidates.insert(paths.candidates.end(), around.begin(), around.end());
      paths.step_offsets.push_back(static_cast<std::int64_t>(paths.candidates.size()));
      const std::size_t next = nearest(around, row);
      if (next == node) break;
      node = next;
    }
    paths.row_offsets.push_back(static_cast<std::int64_t>(paths.nodes.size()));
  }
  return paths;
}

void mark_paths(const Paths& paths, std::size_t nodes, std::span<bool> masks) {
  const std::size_t rows = paths.row_offsets.size() - 1;
  std::ranges::fill(masks, false);
  for (std::size_t row = 0; row < rows; ++row) {
    const auto mark = [&](std::size_t table, std::int64_t node) {
      masks[(table * nodes + static_cast<std::size_t>(node)) * rows + row] = true;
    };
    const std::int64_t first = paths.row_offsets[row], last = paths.row_offsets[row + 1] - 1;
    const std::int64_t move = std::max(last - 1, first);
    mark(0, paths.nodes[last]);
    for (std::int64_t step = first; step <= move; ++step) mark(1, paths.nodes[step]);
    for (std::int64_t i = paths.step_offsets[move]; i < paths.step_offsets[move + 1]; ++i) {
      mark(2, paths.candidates[i]);
    }
  }
}

}  // namespace hedgerow::learned
