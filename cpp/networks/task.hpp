#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "networks/features.hpp"

namespace hedgerow::networks {

// A number for each row.
using Series = std::vector<float>;

// The last curves read values that were estimated from targets, or that may be blanked. This is one
// such curve's value less its first knot, as each network sees the rows, or as all do.
using LateValues = std::vector<Series>;

// Views of the training rows, from which the features are chosen.
struct Task {
  // A date is its instant, then the sines of its places in the day, the week and the year, and then
  // their cosines.
  static constexpr std::size_t kCycles = 3, kDateColumns = 1 + 2 * kCycles;

  Inputs inputs;
  std::span<const std::uint32_t> numbers;  // the columns of numbers that tell rows apart
  std::span<const std::uint32_t> dates;    // the columns of the instants
  std::span<const std::int32_t> signs;     // for each column of numbers: 1 or -1 if it is monotone
  std::size_t codes;                       // how many there are, over all columns
  std::span<const float> targets;          // for each row, those whose means are taken by level
  bool are_amounts;                        // whether effects on the targets tend to multiply
  std::span<const float> weights;          // with a mean of 1
  // The network that holds each row out, or -1. The rows of fold 0 choose nothing.
  std::span<const std::int32_t> folds;
  std::span<const std::uint32_t> groups;  // the same for rows that must not predict each other
  std::size_t networks;
  // For each row, how far earlier networks of one output fell short of its target. It may be empty.
  std::span<const float> misses;

  std::size_t rows() const { return inputs.rows; }
  std::size_t target_columns() const { return targets.size() / rows(); }
  float target(std::size_t row, std::size_t k) const { return targets[row * target_columns() + k]; }
  double number(std::size_t row, std::size_t column) const {
    const auto& [floats, doubles, width] = inputs.numbers;
    return floats != nullptr ? floats[row * width + column] : doubles[row * width + column];
  }
  std::int32_t code(std::size_t row, std::size_t column) const {
    return inputs.codes[row * inputs.code_columns + column];
  }
  bool is_date(std::size_t column) const { return std::ranges::find(dates, column) != dates.end(); }
  bool is_wave(std::size_t column) const {
    return std::ranges::any_of(
        dates, [&](std::size_t first) { return first < column && column < first + kDateColumns; });
  }
};

}  // namespace hedgerow::networks
