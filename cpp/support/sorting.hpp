#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace hedgerow {

// Sorts numbers, none of which is NaN, a byte at a time. For some thousands, that is several times
// as fast as comparing them.
inline void sort_numbers(std::vector<double>& values) {
  if (values.size() < 256) {
    std::ranges::sort(values);
    return;
  }
  const auto digit = [](double value, unsigned place) {
    // These bits are in the order of the numbers.
    const auto bits = std::bit_cast<std::uint64_t>(value);
    return (bits ^ ((0 - (bits >> 63U)) | std::uint64_t{1} << 63U)) >> (8 * place) & 255U;
  };
  std::array<std::array<std::size_t, 256>, 8> counts{};
  for (const double value : values) {
    for (unsigned place = 0; place < 8; ++place) ++counts[place][digit(value, place)];
  }
  std::vector<double> moved(values.size());
  for (unsigned place = 0; place < 8; ++place) {
    auto& starts = counts[place];
    if (starts[digit(values[0], place)] == values.size()) continue;
    std::size_t total = 0;
    for (std::size_t& start : starts) total += std::exchange(start, total);
    for (const double value : values) moved[starts[digit(value, place)]++] = value;
    values.swap(moved);
  }
}

// Leaves each of the numbers once, in rising order.
inline void keep_distinct(std::vector<double>& values) {
  sort_numbers(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace hedgerow
