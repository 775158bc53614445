#include "counting/trust.hpp"

#include <algorithm>
#include <stdexcept>

namespace hedgerow::counting {
namespace {

// A row counts for about 200 more.
constexpr double kDiscount = 0.995;
// Keeps groups that are all nearly perfect level with each other.
constexpr double kLeastError = 0.05;

}  // namespace

Trust::Trust(std::size_t trees, std::size_t outputs, std::vector<std::uint32_t> groups,
             std::vector<double> errors)
    : trees_(trees),
      size_(1 + std::max<std::size_t>(outputs, 1)),
      groups_(std::move(groups)),
      errors_(std::move(errors)),
      powers_(errors_.size()),
      weights_(groups_.empty() ? 0 : trees),
      sums_(errors_.size() * size_) {
  if (groups_.size() % trees != 0 ||
      !std::ranges::all_of(groups_, [&](auto group) { return group < errors_.size(); }) ||
      !std::ranges::all_of(errors_, [](double error) { return error >= 0 && error < 1e30; })) {
    throw std::invalid_argument("the groups of trees and their errors do not fit");
  }
  reweigh();
}

void Trust::begin(std::size_t rows) { notes_.assign(rows * trees_ * size_, 0); }

void Trust::note(std::size_t row, std::size_t tree, const Tally& tally,
                 std::int32_t squared_distance, const Target& target) noexcept {
  float* note = &notes_[(row * trees_ + tree) * size_];
  const float factor = vote_factor(nearness_at(squared_distance), tally.weight());
  note[0] = factor * tally.weight();
  if (target.values.empty()) {
    note[1] = -note[0];
    tally.each([&](Tally::Entry entry) {
      note[1] += entry.place == target.label ? factor * entry.sum : 0;
    });
    return;
  }
  for (std::size_t k = 0; k < target.values.size(); ++k) note[1 + k] = -note[0] * target.values[k];
  tally.each([&](Tally::Entry entry) { note[1 + entry.place] += factor * entry.sum; });
}

void Trust::commit() noexcept {
  for (std::size_t row = 0; row < notes_.size(); row += trees_ * size_) {
    std::ranges::fill(sums_, 0.0F);
    for (std::size_t way = 0; way < groups_.size(); way += trees_) {
      for (std::size_t tree = 0; tree < trees_; ++tree) {
        float* sums = &sums_[groups_[way + tree] * size_];
        for (std::size_t k = 0; k < size_; ++k) sums[k] += notes_[row + tree * size_ + k];
      }
    }
    for (std::size_t group = 0; group < errors_.size(); ++group) {
      const float* sums = &sums_[group * size_];
      errors_[group] *= kDiscount;
      for (std::size_t k = 1; k < size_ && sums[0] > 0; ++k) {
        const double residual = sums[k] / sums[0];
        errors_[group] += residual * residual;
      }
    }
  }
  reweigh();
}

// In proportion to the error to the power -6, which needs no unit for the error.
void Trust::reweigh() noexcept {
  for (std::size_t group = 0; group < errors_.size(); ++group) {
    const double inverse = 1 / (errors_[group] + kLeastError), cube = inverse * inverse * inverse;
    powers_[group] = cube * cube;
  }
  std::ranges::fill(weights_, 1.0F);
  for (std::size_t way = 0; way < groups_.size(); way += trees_) {
    const auto groups = std::span(groups_).subspan(way, trees_);
    const auto leader = std::ranges::max(groups, {}, [&](auto group) { return powers_[group]; });
    const double best = powers_[leader];
    if (way == 0) least_error_ = errors_[leader];
    for (std::size_t tree = 0; tree < trees_; ++tree) {
      const double weight = weights_[tree] * powers_[groups[tree]] / best;
      weights_[tree] = static_cast<float>(std::max(weight, 1e-9));
    }
  }
}

}  // namespace hedgerow::counting
