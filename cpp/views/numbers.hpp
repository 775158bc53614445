// Numbers as features: a standardized asinh, ramps between quantiles, and a mark where missing.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "views/inputs.hpp"

namespace hedgerow::views {

// What a sample says of one column. It points into the sample.
struct ColumnSummary {
  // `sample` is ascending, with its NaNs last.
  explicit ColumnSummary(std::span<const double> sample);

  // A value that occurs, or 0 if none does.
  double quantile(double share) const;

  std::span<const double> values;             // without the missing ones
  std::size_t rows, distinct = 1, apart = 0;  // `apart` counts those that are not at the median.
  double median, range, deviation = 0;        // the mean distance from the median
  bool is_whole = true;
};

// Which columns vary by no more than rounding, or by a trace in fewer than `enough` rows.
std::vector<std::uint8_t> flat_columns(std::span<const ColumnSummary> columns,
                                       std::span<const std::uint8_t> are_single,
                                       std::size_t enough);

// The fields of `hedgerow.tables` Numbers.
struct NumberFeatures {
  std::vector<std::int32_t> sources;
  std::vector<double> centers, spreads;
  std::vector<float> scales, edges;
  std::vector<std::int32_t> ramps;
  std::vector<std::uint8_t> marked;
  std::vector<float> means;

  // Features for the `varying` columns, and marks for the `with_marks` ones. `widening` times a
  // column's spread is where its asinh starts to bend.
  static NumberFeatures fit(std::span<const ColumnSummary> columns,
                            std::span<const std::uint8_t> varying,
                            std::span<const std::uint8_t> with_marks, std::size_t enough,
                            bool has_ramps, double widening);

  // One feature. The roles are numbered as in `hedgerow.tables` Role.
  struct Term {
    enum class Role : std::uint8_t { kLinear, kRamp, kMark };

    std::size_t number, step;
    Role role;
    float low, size;  // a ramp's lower edge and its length; otherwise 0 and the scale
  };

  // The linear features, then the ramps, then the marks. Throws std::invalid_argument if the fields
  // disagree.
  std::vector<Term> terms() const;

  // Writes all the rows of one feature, and then those of the next.
  void features(const EitherTable<float, double>& numbers, std::size_t rows, float* out) const;

  // As in Weights.
  struct Folded {
    std::vector<double> bias;
    std::vector<float> knots, intercepts, slopes, missing;
  };

  // What gives the features times `weights`, which has a row of `width` for each.
  Folded fold(std::span<const double> weights, std::size_t width) const;
};

}  // namespace hedgerow::views
