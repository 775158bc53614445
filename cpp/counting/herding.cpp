#include "counting/herding.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "kernels/widest.hpp"

namespace hedgerow::counting {
namespace {

// Gaussian, with the mean squared distance as its scale. Row after row.
std::vector<float> kernel_of(const Examples& examples, std::span<const Slot> pool) {
  const std::size_t size = pool.size();
  std::vector<float> kernel(size * size);
  double total = 0;
  kernels::with_widest_vectors([&](auto) {
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        const auto distance = static_cast<float>(examples.squared_distance(pool[i], pool[j]));
        kernel[i * size + j] = distance;
        total += 2.0 * distance;
      }
    }
  });
  const auto scale = static_cast<float>(1 / (1e-9 + total / static_cast<double>(kernel.size())));
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      kernel[i * size + j] = kernel[j * size + i] = std::exp(-kernel[i * size + j] * scale);
    }
  }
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
    for (std::size_t j = 0; j < size; ++j) to[j] += factor * kernel[row * size + j];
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

}  // namespace hedgerow::counting
