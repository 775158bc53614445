#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "counting/tally.hpp"

namespace hedgerow::counting {

// How much a node counts in a vote, for each unit of its rows' weight. A sharp vote suits many
// dimensions, where distances differ little, and clean targets, where one row is evidence enough.
inline float vote_factor(float nearness, float weight, bool is_sharp = false) {
  const float square = nearness * nearness;
  return (is_sharp ? square * square : nearness) / (weight + (is_sharp ? 0.0F : 2.0F));
}
inline float nearness_at(std::int32_t squared_distance) {
  return 1 / std::sqrt(static_cast<float>(squared_distance) + 1);
}

// Weighs trees by how well their groups have lately predicted the rows that they then learned. The
// trees may be grouped in several ways at once, and a tree's weight is the product over those.
class Trust {
 public:
  // With no groups, all trees count the same.
  Trust() = default;
  // `groups` has a row of `trees` numbers for each way, and `errors` an entry for each number.
  // Throws std::invalid_argument unless they fit.
  Trust(std::size_t trees, std::size_t outputs, std::vector<std::uint32_t> groups,
        std::vector<double> errors);

  bool is_active() const { return !groups_.empty(); }
  // By tree, or empty.
  std::span<const float> weights() const { return weights_; }
  const std::vector<std::uint32_t>& groups() const { return groups_; }
  // Squared errors, summed with a discount for age.
  const std::vector<double>& errors() const { return errors_; }
  // Of the best group in the first way, or 0 with no groups.
  double least_error() const { return least_error_; }

  void begin(std::size_t rows);
  // Notes one tree's answer to a row. Calls for different trees may overlap.
  void note(std::size_t row, std::size_t tree, const Tally& tally, std::int32_t squared_distance,
            const Target& target) noexcept;
  void commit() noexcept;

 private:
  void reweigh() noexcept;

  std::size_t trees_ = 0;
  std::size_t size_ = 0;  // of a note: the vote's weight, then the residuals times that
  std::vector<std::uint32_t> groups_;
  std::vector<double> errors_, powers_;
  double least_error_ = 0;
  std::vector<float> weights_, notes_, sums_;
};

}  // namespace hedgerow::counting
