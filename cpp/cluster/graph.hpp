#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "support/job.hpp"

namespace hedgerow::cluster {

using Index = std::int32_t;

// A symmetric weighted graph in compressed rows. It borrows its arrays and never changes them.
struct Graph {
  std::span<const std::int64_t> offsets;
  std::span<const Index> neighbors;
  std::span<const float> weights;

  std::size_t size() const { return offsets.size() - 1; }
  std::size_t begin(std::size_t row) const { return static_cast<std::size_t>(offsets[row]); }
  std::size_t end(std::size_t row) const { return static_cast<std::size_t>(offsets[row + 1]); }
  std::span<const Index> around(std::size_t row) const {
    return neighbors.subspan(begin(row), end(row) - begin(row));
  }
};

struct GraphArrays {
  std::vector<std::int64_t> offsets;
  std::vector<Index> neighbors;
  std::vector<float> weights;
};

// For each of `rows` rows, `count` other rows, nearest first. A row that has fewer fills its list
// with itself, at its last distance.
struct NeighborLists {
  std::size_t rows, count;
  std::span<const Index> neighbors;
  std::span<const double> distances;
};

// A row weighs each of its neighbors by exp(-kSharpness d² / r²), where r is its distance to the
// last of them. An edge gets kOneWayShare of the mean of its ends' weights, and the rest of the
// smaller one: edges that only one end chose are those that most often join two classes.
inline constexpr double kSharpness = 3;
inline constexpr float kOneWayShare = 0.2F;
// A row accepts this many one-way edges for each neighbor of its own. Without a limit, a row that
// is near to all others would make the agglomeration quadratic.
inline constexpr std::size_t kMostFollowers = 32;

GraphArrays build_graph(const NeighborLists& lists, Job& job);

// Throws std::invalid_argument unless the offsets, neighbors and weights are all in range.
void check_graph(const Graph& graph);

// Each row's connected component. They are numbered in the order of their first rows.
std::vector<Index> find_components(const Graph& graph, Job& job);

}  // namespace hedgerow::cluster
