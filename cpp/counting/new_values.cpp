#include "counting/new_values.hpp"

#include <algorithm>
#include <numeric>

#include "support/random.hpp"

namespace hedgerow::counting {
namespace {

using Sums = NewValues::Sums;
constexpr std::size_t kDirections = NewValues::kDirections;

// A value is judged once this many rows have it, or fewer in a small model.
constexpr double kEnoughRows = 24, kFewestRows = 5;
// Each rebuild for a value makes the next wait for this many times the rows, so that their number
// grows only with the log of the rows.
constexpr double kBackOff = 1.25;

// The first residuals have a direction each, and the others random ones of the same length.
Sums sums_of(std::span<const double> residuals) {
  Sums sums{1};
  for (std::size_t k = 0; k < residuals.size(); ++k) {
    sums[1] += residuals[k] * residuals[k];
    for (std::size_t j = 0; j < kDirections; ++j) {
      const double random = ((mix_bits(k) >> j) & 1U) != 0 ? 0.5 : -0.5;
      sums[2 + j] += residuals[k] * (k < kDirections ? static_cast<double>(k == j) : random);
    }
  }
  return sums;
}

bool is_telling(const Sums& sums, double usual_square) {
  const double rows = sums[0], squares = sums[1];
  const double bias = std::inner_product(sums.begin() + 2, sums.end(), sums.begin() + 2, 0.0);
  // By chance, the bias is as large as the squares, and under 16 times those in 99.99% of cases.
  const bool is_biased = bias > 16 * squares && 16 * squares > 0.1 * usual_square * rows;
  return is_biased || squares > 3 * usual_square * rows + 2;
}

}  // namespace

std::pair<NewValues, bool> NewValues::after(std::span<const Value> values,
                                            std::span<const double> residuals, std::size_t width,
                                            double usual_square, std::size_t kept) const {
  std::vector<Sums> terms;
  for (std::size_t at = 0; width > 0 && at + width <= residuals.size(); at += width) {
    terms.push_back(sums_of(residuals.subspan(at, width)));
  }
  for (const auto& [key, sums] : newer_) (*older_)[key] = sums;
  NewValues next(patience_);
  next.older_ = older_;
  const double enough =
      patience_ * std::clamp(static_cast<double>(kept) / 40, kFewestRows, kEnoughRows);
  for (const auto& [key, is_column, rows] : values) {
    const auto before = older_->find(key);
    Sums& sums = next.newer_[key] = before != older_->end() ? before->second : Sums{};
    for (const std::size_t row : rows) {
      std::ranges::transform(sums, terms.at(row), sums.begin(), std::plus());
    }
    if (sums[0] >= enough && (is_column || is_telling(sums, usual_square))) {
      return {NewValues(std::min(patience_ * kBackOff, 1e9)), true};
    }
  }
  return {std::move(next), false};
}

NewValues NewValues::without(std::span<const std::uint64_t> keys) const {
  const auto is_held = [&](auto key) { return older_->contains(key) || newer_.contains(key); };
  if (std::ranges::none_of(keys, is_held)) return *this;
  Table left = sums();
  for (const std::uint64_t key : keys) left.erase(key);
  return NewValues(patience_, std::move(left));
}

NewValues::Table NewValues::sums() const {
  Table all = newer_;
  all.insert(older_->begin(), older_->end());
  return all;
}

}  // namespace hedgerow::counting
