// Scales for the columns of raw rows: for the default encoder, and for finding near copies.
#pragma once

#include <span>
#include <vector>

#include "forest/rows.hpp"

namespace hedgerow::learned {

// The statistics of one column. It is plain doubles, so that processes can exchange it.
struct ColumnMoments {
  double size, low, high, mean, variance;
  double mode;  // the commonest value, if nearly all rows have it
  double at_mode;

  // Of these rows and those together.
  ColumnMoments pooled(const ColumnMoments& other) const;
  // The range keeps a column that is rarely set, such as a corner pixel, from blowing up.
  double scale() const;
};

std::vector<ColumnMoments> column_moments(const Rows& rows, Job& job);

struct InputScaling {
  // Two rows, whose sum is the mean: two floats keep a timestamp's digits.
  std::vector<float> center;
  // NaN for a column that floats cannot hold, and 0 for one that is ignored.
  std::vector<float> gain;
  // The least scaled values, then the greatest. Empty unless some column is tiny.
  std::vector<float> bounds;
};

InputScaling input_scaling(std::span<const ColumnMoments> columns);

// By linear interpolation. There must be a value.
double quantile(std::vector<double> values, double share);

}  // namespace hedgerow::learned
