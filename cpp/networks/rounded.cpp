#include "networks/rounded.hpp"

#include <functional>
#include <numeric>

#include "kernels/widest.hpp"

namespace hedgerow::networks {
namespace {

using kernels::WordMix;
using kernels::WordProduct;
using views::kLanes;

// A unit stops short of what a word holds, to leave room for rounding.
constexpr double kLargestUnit = 32000, kLargestWord = 32767;
// So many steps of the table make one of a unit.
constexpr double kTableGain = 1U << (WordMix::kShift - Terms::kFractionBits);
constexpr double kLeastStep = 1e-15;
constexpr std::size_t kMostDots = 4;
// The floats of so many rows stay in the first cache.
constexpr std::size_t kRowsAtOnce = 24;

std::int16_t to_word(double value) { return static_cast<std::int16_t>(std::lrint(value)); }

// The most that one row's terms can sum to, given one unit's column of the table.
double largest_sum(const Features& features, std::span<const std::size_t> marked_rows,
                   std::span<const float> column) {
  double sum = 0;
  for (const Curve& curve : features.curves()) {
    sum += std::ranges::max(column.subspan(curve.first_row, curve.knots + 1));
  }
  std::vector<float> marks;
  for (const std::size_t row : marked_rows) {
    if (column[row] > 0) marks.push_back(column[row]);
  }
  // Each column of codes has one mark at most.
  const auto end =
      marks.begin() + std::min(std::ssize(marks), std::ptrdiff_t(features.code_columns()));
  std::ranges::nth_element(marks, end, std::greater());
  return std::accumulate(marks.begin(), end, sum);
}

// Adds a[k] * b[k] to lane k modulo kLanes.
void add_lane_products(const float* __restrict a, const float* __restrict b, std::size_t count,
                       float* __restrict lanes) {
  for (std::size_t begin = 0; begin < count; begin += kLanes) {
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC unroll 1
#endif
    for (std::size_t k = 0; k < kLanes; ++k) lanes[k] += a[begin + k] * b[begin + k];
  }
}

// The columns of layer 1 that count, and then as many of the others as fill the last vector.
std::vector<std::size_t> kept_columns(const Shape& shape, const float* weights) {
  std::vector<std::size_t> columns(shape.columns(1));
  std::iota(columns.begin(), columns.end(), 0);
  if (!RoundedNetworks::skips_units(shape)) return columns;
  const auto idle = std::ranges::stable_partition(columns, [&](std::size_t unit) {
    const std::span last(weights + shape.matrix(2) + unit * kLanes, shape.outputs);
    return std::ranges::any_of(last, [](float weight) { return weight != 0; });
  });
  columns.resize(views::padded(columns.size() - idle.size()));
  return columns;
}

}  // namespace

bool RoundedNetworks::skips_units(const Shape& shape) {
  return shape.depth == 2 && shape.outputs <= kMostDots;
}

RoundedNetworks::RoundedNetworks(const Shape& shape, const Features& features,
                                 std::span<const float> weights)
    : shape_(shape),
      stride_((shape.width + WordMix::kColumnStep - 1) / WordMix::kColumnStep *
              WordMix::kColumnStep),
      has_dots_(shape.depth > 1 && shape.outputs <= kMostDots),
      networks_(weights.size() / shape.size()),
      offsets_(shape.outputs),
      kernels_(&kernels::active().matrix) {
  for (Network& network : networks_) {
    const float* own = weights.data();
    weights = weights.subspan(shape.size());
    round_table(features, own, network);
    const std::vector<std::size_t> kept = kept_columns(shape, own);
    round_matrix(own, kept, network);
    network.rest.assign(own + shape.matrix(2), own + shape.size());
    for (std::size_t k = 0; k < shape.outputs && has_dots_; ++k) {
      offsets_[k] += own[shape.bias(shape.depth) + k];
      for (const std::size_t i : kept) {
        network.last.push_back(own[shape.matrix(shape.depth) + i * kLanes + k]);
      }
    }
  }
}

void RoundedNetworks::round_table(const Features& features, const float* weights,
                                  Network& network) {
  const std::size_t rows = shape_.table_rows, hidden = shape_.inputs(1);
  std::vector<std::size_t> marked_rows;
  for (const std::int32_t row : features.arrays().marks) {
    if (row >= 0) marked_rows.push_back(static_cast<std::size_t>(row));
  }
  network.table.resize((rows + 1) * stride_);
  network.first_bias.resize(stride_);
  std::vector<float> column(rows), negated(rows);
  for (std::size_t k = 0; k < shape_.width; ++k) {
    for (std::size_t row = 0; row < rows; ++row) column[row] = weights[row * shape_.width + k];
    for (const Curve& curve : features.curves()) {
      column[curve.base_row] = 0;
      if (curve.sign != 0) std::fill_n(&column[curve.first_row], curve.knots + 1, 0.0F);
    }
    std::ranges::transform(column, negated.begin(), std::negate());
    const double above = largest_sum(features, marked_rows, column);
    const double below = largest_sum(features, marked_rows, negated);
    double bias = weights[shape_.bias(0) + k], largest = 0;
    for (const float value : column) largest = std::max<double>(largest, std::abs(value));
    // The kernel cuts off what is negative, so a direct unit is shifted to where nothing is.
    const double shift = k < hidden ? 0 : below - bias;
    const double reach = std::max(above, below) + std::abs(bias + shift);
    const double step =
        std::max({reach / kLargestUnit, largest * kTableGain / kLargestWord, kLeastStep});
    network.unit_steps.push_back(step);
    network.first_bias[k] = to_word((bias + shift) / step);
    if (k >= hidden) offsets_[k - hidden] += bias - step * network.first_bias[k];
    for (std::size_t row = 0; row < rows; ++row) {
      network.table[row * stride_ + k] = to_word(column[row] * (kTableGain / step));
    }
  }
}

void RoundedNetworks::round_matrix(const float* weights, std::span<const std::size_t> kept,
                                   Network& network) const {
  const std::size_t inputs = shape_.inputs(1), columns = kept.size();
  const float* matrix = weights + shape_.matrix(1);
  // No unit is negative, so 32 bits hold a sum if the weights of each sign add up to less.
  const double room = 2 * kLargestWord - static_cast<double>(inputs);
  network.matrix.resize(stride_ * columns);
  for (std::size_t column = 0; column < columns; ++column) {
    const auto weight = [&](std::size_t i) {
      return matrix[i * shape_.columns(1) + kept[column]] * network.unit_steps[i];
    };
    double above = 0, below = 0, largest = 0;
    for (std::size_t i = 0; i < inputs; ++i) {
      (weight(i) > 0 ? above : below) += std::abs(weight(i));
      largest = std::max(largest, std::abs(weight(i)));
    }
    const double step = std::max({above / room, below / room, largest / kLargestWord, kLeastStep});
    network.matrix_steps.push_back(static_cast<float>(step));
    network.second_bias.push_back(weights[shape_.bias(1) + kept[column]]);
    for (std::size_t i = 0; i < inputs; ++i) {
      network.matrix[WordProduct::place(i, column, columns)] = to_word(weight(i) / step);
    }
  }
}

// Takes some rows on from their words.
void RoundedNetworks::add_rows(const Network& network, std::size_t begin, std::size_t count,
                               Scratch& scratch) const {
  const std::size_t outputs = shape_.outputs, width = shape_.width, depth = shape_.depth;
  const std::int16_t* words = scratch.words.data() + begin * stride_;
  double* sums = scratch.sums.data() + begin * outputs;
  for (std::size_t k = 0; k < shape_.direct; ++k) {
    const std::size_t unit = shape_.inputs(1) + k;
    const double step = network.unit_steps[unit];
    for (std::size_t i = 0; i < count; ++i)
      sums[i * outputs + k] += step * words[i * stride_ + unit];
  }
  float *units = scratch.units.data(), *next = scratch.next_units.data();
  const float floor = depth > 1 ? 0 : std::numeric_limits<float>::lowest();
  const std::size_t kept = network.second_bias.size();
  kernels_->multiply_words({words, network.matrix.data(), network.matrix_steps.data(),
                            network.second_bias.data(), floor, units, count, stride_, kept});
  for (std::size_t layer = 2; layer + (has_dots_ ? 1 : 0) <= depth; ++layer) {
    const std::size_t columns = shape_.columns(layer);
    const float* matrix = network.rest.data() + (shape_.matrix(layer) - shape_.matrix(2));
    for (std::size_t i = 0; i < count; ++i) {
      std::copy_n(matrix + width * columns, columns, next + i * columns);
    }
    kernels_->multiply(
        {units, width, 1, matrix, columns, next, columns, count, width, columns, true});
    for (std::size_t i = 0; i < count * columns && layer < depth; ++i)
      next[i] = std::max(next[i], 0.0F);
    std::swap(units, next);
  }
  if (has_dots_) {
    float* lanes = scratch.lanes.data() + begin * outputs * kLanes;
    for (std::size_t k = 0; k < outputs; ++k) {
      for (std::size_t i = 0; i < count; ++i) {
        add_lane_products(units + i * kept, network.last.data() + k * kept, kept,
                          lanes + (i * outputs + k) * kLanes);
      }
    }
    return;
  }
  const std::size_t columns = shape_.columns(depth);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < outputs; ++k) sums[i * outputs + k] += units[i * columns + k];
  }
}

void RoundedNetworks::add_mean(const Terms& terms, double* out, Scratch& scratch) const {
  const std::size_t rows = terms.rows, outputs = shape_.outputs;
  const std::size_t floats = kRowsAtOnce * std::max(shape_.width, views::padded(outputs));
  if (scratch.words.size() < rows * stride_) scratch.words.resize(rows * stride_);
  if (scratch.units.size() < floats) {
    scratch.units.resize(floats);
    scratch.next_units.resize(floats);
  }
  scratch.lanes.assign(has_dots_ ? rows * outputs * kLanes : 0, 0);
  scratch.sums.assign(rows * outputs, 0);
  kernels::with_widest_vectors([&](auto) {
    for (const Network& network : networks_) {
      kernels_->mix_words({terms.starts.data(), terms.factors.data(), terms.count, rows, stride_,
                           network.table.data(), network.first_bias.data(), scratch.words.data()});
      for (std::size_t begin = 0; begin < rows; begin += kRowsAtOnce) {
        add_rows(network, begin, std::min(kRowsAtOnce, rows - begin), scratch);
      }
    }
    double* sums = scratch.sums.data();
    const float* lanes = scratch.lanes.data();
    for (std::size_t i = 0; i < rows * outputs && has_dots_; ++i) {
      const float* own = lanes + i * kLanes;
      float fourths[4];
      for (std::size_t k = 0; k < 4; ++k)
        fourths[k] = (own[k] + own[k + 8]) + (own[k + 4] + own[k + 12]);
      sums[i] += (fourths[0] + fourths[2]) + (fourths[1] + fourths[3]);
    }
    const double share = 1 / static_cast<double>(size());
    for (std::size_t i = 0; i < rows * outputs; i += outputs) {
      for (std::size_t k = 0; k < outputs; ++k) out[i + k] += share * (sums[i + k] + offsets_[k]);
    }
  });
}

}  // namespace hedgerow::networks
