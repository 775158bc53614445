#include "learned/scaling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "support/pacer.hpp"

namespace hedgerow::learned {
namespace {

// A column whose range is under this share of the others' may be rounding noise, or in small units.
constexpr double kTiny = 1e-3;

template <class T>
std::vector<ColumnMoments> measure(const T* values, std::size_t count, std::size_t width,
                                   Job& job) {
  std::vector<double> low(values, values + width), high = low, modes(width);
  std::array<T, 9> first{};
  const auto some = std::span(first).first(std::min(count, first.size()));
  for (std::size_t k = 0; k < width; ++k) {
    for (std::size_t row = 0; row < some.size(); ++row) some[row] = values[row * width + k];
    if (std::ranges::any_of(some, [](T value) { return std::isnan(value); })) continue;
    std::ranges::sort(some);
    modes[k] = some[some.size() / 2];
  }
  const auto size = static_cast<double>(count);
  std::vector<double> means(width), squares(width), at_mode(width);
  Pacer pacer(job);
  for (const T* row = values; row < values + count * width; row += width) {
    pacer.step(width);
    for (std::size_t k = 0; k < width; ++k) means[k] += row[k];
    for (std::size_t k = 0; k < width; ++k) low[k] = std::min<double>(low[k], row[k]);
    for (std::size_t k = 0; k < width; ++k) high[k] = std::max<double>(high[k], row[k]);
    for (std::size_t k = 0; k < width; ++k) at_mode[k] += row[k] == modes[k] ? 1.0 : 0.0;
  }
  for (double& mean : means) mean /= size;
  for (const T* row = values; row < values + count * width; row += width) {
    pacer.step(width);
    for (std::size_t k = 0; k < width; ++k) squares[k] += (row[k] - means[k]) * (row[k] - means[k]);
  }
  std::vector<ColumnMoments> columns(width);
  for (std::size_t k = 0; k < width; ++k) {
    columns[k] = {size, low[k], high[k], means[k], squares[k] / size, modes[k], at_mode[k]};
  }
  return columns;
}

// The upper quartile of the ranges of the columns that vary.
double typical_range(std::span<const ColumnMoments> columns) {
  std::vector<double> ranges;
  for (const ColumnMoments& column : columns) {
    if (column.high > column.low) ranges.push_back(column.high - column.low);
  }
  std::ranges::sort(ranges);
  return ranges.empty() ? 0 : ranges[3 * ranges.size() / 4];
}

bool fits_float(double value) { return std::abs(value) <= std::numeric_limits<float>::max(); }

}  // namespace

ColumnMoments ColumnMoments::pooled(const ColumnMoments& other) const {
  const double share = other.size / (size + other.size), gap = other.mean - mean;
  const double common = at_mode >= other.at_mode ? mode : other.mode;
  return {size + other.size,
          std::min(low, other.low),
          std::max(high, other.high),
          mean + share * gap,
          (1 - share) * (variance + share * (gap * gap)) + share * other.variance,
          common,
          (mode == common ? at_mode : 0) + (other.mode == common ? other.at_mode : 0)};
}

double ColumnMoments::scale() const { return std::max(std::sqrt(variance), (high - low) / 6); }

std::vector<ColumnMoments> column_moments(const Rows& rows, Job& job) {
  if (rows.count == 0) throw std::invalid_argument("the statistics of a column need a row");
  return with_type(rows.dtype, [&]<class T>(T) {
    return measure(static_cast<const T*>(rows.data), rows.count, rows.columns, job);
  });
}

InputScaling input_scaling(std::span<const ColumnMoments> columns) {
  const std::size_t width = columns.size();
  const double typical = typical_range(columns);
  InputScaling out{std::vector<float>(2 * width), std::vector<float>(width, NAN),
                   std::vector<float>(width, -INFINITY)};
  out.bounds.resize(2 * width, INFINITY);
  bool has_bounds = false;
  for (std::size_t k = 0; k < width; ++k) {
    const ColumnMoments& column = columns[k];
    const double range = column.high - column.low, scale = column.scale();
    const bool is_tiny = range > 0 && range < kTiny * typical;
    const bool is_rare = column.size - column.at_mode <= std::max(1.0, column.size / 100);
    // Tiny and nearly constant is noise. A rare flag beside large amounts has a range of 1.
    const bool is_noise =
        is_tiny && range < kTiny && (is_rare || scale < std::numeric_limits<float>::min());
    const double gain = range > 0 && !is_noise ? 1 / scale : 0;
    if (!fits_float(gain) || !fits_float(column.mean) || !fits_float(scale)) continue;
    out.gain[k] = static_cast<float>(gain);
    out.center[k] = static_cast<float>(column.mean);
    out.center[width + k] = static_cast<float>(column.mean - out.center[k]);
    if (!is_tiny) continue;
    // A slight shift would swamp the other columns, so this one stays in its training range.
    out.bounds[k] = static_cast<float>((column.low - column.mean) * out.gain[k]);
    out.bounds[width + k] = static_cast<float>((column.high - column.mean) * out.gain[k]);
    has_bounds = has_bounds || !is_noise;
  }
  if (!has_bounds) out.bounds.clear();
  return out;
}

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                   place - static_cast<double>(below));
}

}  // namespace hedgerow::learned
