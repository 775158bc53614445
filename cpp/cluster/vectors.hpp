#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "cluster/graph.hpp"
#include "support/prefetch.hpp"

namespace hedgerow::cluster {

// Compilers do not reliably keep an array of sums in registers, unless it is made of these.
template <std::size_t Count>
struct Vector {
#if defined(__GNUC__)
  using Type [[gnu::vector_size(Count * sizeof(float))]] = float;
#else
  using Type = float;
#endif
};

// Writes the weighted mean of a row's neighbors in `table`. A row with none is its own mean.
template <std::size_t LaneCount, std::size_t Width>
void mean_of_neighbors(const Graph& graph, std::size_t row, const std::array<float, Width>* table,
                       std::array<float, Width>& mean) {
  using Part = typename Vector<std::min(LaneCount, Width)>::Type;
  constexpr std::size_t kStep = sizeof(Part) / sizeof(float);
  constexpr std::size_t kLookAhead = 32;
  Part sums[Width / kStep] = {};
  float degree = 0;
  const std::size_t last = graph.neighbors.size() - 1;
  for (std::size_t edge = graph.begin(row), end = graph.end(row); edge < end; ++edge) {
    prefetch_all(&table[graph.neighbors[std::min(edge + kLookAhead, last)]]);
    const float* other = table[graph.neighbors[edge]].data();
    const float weight = graph.weights[edge];
    degree += weight;
    for (std::size_t i = 0; i < Width / kStep; ++i) {
      Part part;
      std::memcpy(&part, other + i * kStep, sizeof part);
      sums[i] += weight * part;
    }
  }
  if (degree == 0) {
    mean = table[row];
    return;
  }
  for (std::size_t i = 0; i < Width / kStep; ++i) {
    const Part part = sums[i] * (1 / degree);
    std::memcpy(&mean[i * kStep], &part, sizeof part);
  }
}

template <std::size_t Width>
float squared_distance(const std::array<float, Width>& a, const std::array<float, Width>& b) {
  using Part = typename Vector<8>::Type;
  constexpr std::size_t kStep = sizeof(Part) / sizeof(float);
  Part sum = {};
  for (std::size_t c = 0; c < Width; c += kStep) {
    Part x, y;
    std::memcpy(&x, &a[c], sizeof x);
    std::memcpy(&y, &b[c], sizeof y);
    sum += (x - y) * (x - y);
  }
#if defined(__GNUC__)
  typename Vector<4>::Type halves[2];
  std::memcpy(halves, &sum, sizeof sum);
  const auto half = halves[0] + halves[1];
  return (half[0] + half[2]) + (half[1] + half[3]);
#else
  return sum;
#endif
}

}  // namespace hedgerow::cluster
