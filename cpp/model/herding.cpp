#include "model/herding.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "kernels/widest.hpp"
#include "views/vector_math.hpp"

namespace hedgerow::model {
namespace {

using counting::Examples;
using counting::Slot;

// Gaussian, with the mean squared distance as its scale. Its rows are padded.
std::vector<float> kernel_of(const Examples& examples, std::span<const Slot> pool) {
  const std::size_t size = pool.size(), columns = views::padded(size), width = examples.stride();
  std::vector<float> points(width * columns), norms(columns), kernel(size * columns);
  std::vector<double> center(width);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t k = 0; k < width; ++k) {
      const float x = static_cast<float>(examples.in_view(0)[pool[i]][k]) - 128;
      points[k * columns + i] = x;
      norms[i] += x * x;
      center[k] += x / static_cast<double>(size);
    }
  }
  const double variance =
      std::accumulate(norms.begin(), norms.end(), 0.0) / static_cast<double>(size) -
      std::inner_product(center.begin(), center.end(), center.begin(), 0.0);
  const auto scale = static_cast<float>(1 / std::max(2 * variance, 1e-6));
  kernels::active().matrix.multiply({points.data(), 1, columns, points.data(), columns,
                                     kernel.data(), columns, size, width, columns});
  kernels::with_widest_vectors([&](auto) {
    for (std::size_t i = 0; i < size; ++i) {
      float* row = &kernel[i * columns];
      const float own = norms[i];
      for (std::size_t j = 0; j < columns; ++j) {
        row[j] = views::decay(std::max(own + norms[j] - 2 * row[j], 0.0F) * scale);
      }
    }
  });
  return kernel;
}

}  // namespace

std::vector<std::size_t> representatives(const Examples& examples, std::span<const Slot> pool,
                                         std::size_t count) {
  const std::size_t size = pool.size();
  double weight = 0;
  for (const Slot slot : pool) {
    if (!examples.holds(slot)) throw std::invalid_argument("there is no such example");
    weight += examples.weights()[slot];
  }
  std::vector<std::size_t> places(std::min(size, count));
  std::iota(places.begin(), places.end(), 0);
  if (size <= count || count == 0) return places;

  const std::vector<float> kernel = kernel_of(examples, pool);
  // Each example's nearness to all of them, and its summed nearness to the chosen ones.
  std::vector<double> wanted(size), sums(size);
  const auto add = [&](std::vector<double>& to, std::size_t row, double factor) {
    for (std::size_t j = 0; j < size; ++j) to[j] += factor * kernel[row * views::padded(size) + j];
  };
  for (std::size_t i = 0; i < size; ++i) add(wanted, i, examples.weights()[pool[i]] / weight);
  std::deque<std::size_t> chosen;
  std::vector<double> excess(size);
  for (std::size_t turn = 0; turn < 3 * count; ++turn) {
    if (chosen.size() == count) {  // Once all are chosen, the oldest is chosen again.
      add(sums, chosen.front(), -1);
      chosen.pop_front();
    }
    const auto members = static_cast<double>(chosen.size() + 1);
    for (std::size_t j = 0; j < size; ++j) excess[j] = sums[j] - members * wanted[j];
    for (const std::size_t j : chosen) excess[j] = std::numeric_limits<double>::infinity();
    chosen.push_back(static_cast<std::size_t>(std::ranges::min_element(excess) - excess.begin()));
    add(sums, chosen.back(), 1);
  }
  std::ranges::partial_sort_copy(chosen, places);
  return places;
}

}  // namespace hedgerow::model
