#include "networks/optimizer.hpp"

#include <cmath>

#include "kernels/widest.hpp"

namespace hedgerow::networks {
namespace {

constexpr float kLeastScale = 1e-3F, kEmphasis = 3;
// Added to each gradient, so that the moments of a dead unit never become slow subnormal numbers.
constexpr float kTrace = 1e-15F;

void add_multiple(float* __restrict out, float factor, const float* __restrict row,
                  std::size_t count) {
  for (std::size_t k = 0; k < count; ++k) out[k] += factor * row[k];
}

}  // namespace

Optimizer::Optimizer(const Shape& shape, const Linkage& linkage, const AdamSettings& settings,
                     std::span<const float> start, std::vector<float> shares)
    : shape_(shape),
      linkage_(&linkage),
      settings_(settings),
      shares_(std::move(shares)),
      parameters_(start.begin(), start.end()),
      means_(start.size()),
      squares_(start.size()),
      weights_(shape.size()),
      center_(shape.width),
      products_(shape.width) {
  require(
      linkage.rows() == shape.table_rows && start.size() == shape.size() + linkage.groups.size(),
      "parameters");
  for (std::size_t index = 0; index < linkage.groups.size(); ++index) build_group(index);
  finish_weights();
}

// One step of the `count` parameters from `begin`, by `factor` times `gradient`, which it clears.
void Optimizer::descend(std::size_t begin, std::size_t count, float* __restrict gradient,
                        float factor, float rate, float decay) {
  float* __restrict values = parameters_.data() + begin;
  float* __restrict means = means_.data() + begin;
  float* __restrict squares = squares_.data() + begin;
  const float first = settings_.first_decay, second = settings_.second_decay;
  const float root = std::sqrt(1 - second_power_), epsilon = settings_.epsilon * root;
  const float unbias = root / (1 - first_power_), kept = 1 - rate * decay;
  const bool is_plain = begin >= shape_.size();
  for (std::size_t k = 0; k < count; ++k) {
    const float slope = factor * gradient[k] + kTrace;
    const float mean = first * means[k] + (1 - first) * slope;
    const float square = second * squares[k] + (1 - second) * slope * slope;
    const float step = unbias * mean / (std::sqrt(square) + epsilon);
    values[k] = kept * values[k] - rate * step * (is_plain ? 1 : kEmphasis * std::abs(step));
    means[k] = mean;
    squares[k] = square;
    gradient[k] = 0;
  }
}

void Optimizer::shrink(std::size_t row, float amount) {
  const std::size_t width = shape_.width;
  float* __restrict values = parameters_.data() + row * width;
  const float squares =
      views::lane_sum(width, [&](std::size_t k) { return values[k] * values[k]; });
  const float size = std::sqrt(squares / static_cast<float>(width));
  const float kept = size > amount ? 1 - amount / size : 0;
  for (std::size_t k = 0; k < width; ++k) values[k] *= kept;
}

void Optimizer::update_group(std::size_t index, float* gradient, float rate) {
  const Group group = linkage_->groups[index];
  const std::size_t width = shape_.width, scale_place = shape_.size() + index;
  const float scale = parameters_[scale_place], table_rate = rate * settings_.table_rate;
  const float* by_bias = gradient + shape_.bias(0);
  float* by_line = gradient + group.base * width;
  float* __restrict products = products_.data();
  std::fill_n(products, width, 0.0F);
  // From the ends inward, so that each row has its descendants' gradients when its turn comes.
  const auto take = [&](std::size_t row) {
    const std::size_t parent = linkage_->parents[row];
    float* __restrict by_row = gradient + row * width;
    const float *own = weights_.data() + row * width, *above = weights_.data() + parent * width;
    add_multiple(by_row, -shares_[row], by_bias, width);
    for (std::size_t k = 0; k < width; ++k) products[k] += by_row[k] * (own[k] - above[k]);
    if (parent != group.base) add_multiple(gradient + parent * width, 1, by_row, width);
    add_multiple(by_line, linkage_->slopes[row], by_row, width);
    descend(row * width, width, by_row, scale * linkage_->gains[row], table_rate,
            settings_.table_decay);
  };
  for (std::size_t row = group.begin; row < group.base; ++row) take(row);
  for (std::size_t row = group.end - 1; row > group.base; --row) take(row);
  descend(group.base * width, width, by_line, scale, rate, settings_.weight_decay);
  // Apart from the steps, so that no row waits for the root of the one before.
  for (std::size_t row = group.begin; row < group.end; ++row) {
    shrink(row,
           row == group.base ? rate * settings_.line_lasso : table_rate * settings_.table_lasso);
  }
  float by_scale = views::lane_sum(width, [&](std::size_t k) { return products[k]; });
  descend(scale_place, 1, &by_scale, 1 / scale, rate * settings_.scale_rate, settings_.scale_decay);
  parameters_[scale_place] = std::max(parameters_[scale_place], kLeastScale);
}

// Keeps the group out of the hidden units, and its ramps and its line on one side of zero.
void Optimizer::hold_sign(const Group& group) {
  for (std::size_t row = group.begin; row < group.end; ++row) {
    float* values = parameters_.data() + row * shape_.width;
    std::fill_n(values, shape_.inputs(1), 0.0F);
    // The last row is for a missing value.
    const bool is_held = row + 1 < group.end && group.sign != Linkage::kAdditive;
    for (std::size_t k = shape_.inputs(1); k < shape_.width && is_held; ++k) {
      if (values[k] * static_cast<float>(group.sign) < 0) values[k] = 0;
    }
  }
}

void Optimizer::build_group(std::size_t index) {
  const Group group = linkage_->groups[index];
  if (group.sign != 0) hold_sign(group);
  const std::size_t width = shape_.width;
  const float scale = parameters_[shape_.size() + index];
  const float* line = parameters_.data() + group.base * width;
  const auto build = [&](std::size_t row) {
    const float gain = scale * linkage_->gains[row], slope = scale * linkage_->slopes[row];
    const float* above = weights_.data() + linkage_->parents[row] * width;
    const float* values = parameters_.data() + row * width;
    float* __restrict own = weights_.data() + row * width;
    for (std::size_t k = 0; k < width; ++k)
      own[k] = above[k] + (gain * values[k] + slope * line[k]);
    add_multiple(center_.data(), shares_[row], own, width);
  };
  for (std::size_t row = group.base + 1; row < group.end; ++row) build(row);
  for (std::size_t row = group.base; row > group.begin; --row) build(row - 1);
}

// Copies the parameters that follow the table, and takes the table's mean off the first bias.
void Optimizer::finish_weights() {
  const std::size_t bias = shape_.bias(0);
  std::copy_n(parameters_.data() + bias, shape_.size() - bias, weights_.data() + bias);
  add_multiple(weights_.data() + bias, -1, center_.data(), shape_.width);
  std::ranges::fill(center_, 0.0F);
}

void Optimizer::update(Floats& gradient, float rate) {
  first_power_ = first_power_ < kTrace ? 0 : first_power_ * settings_.first_decay;
  second_power_ = second_power_ < kTrace ? 0 : second_power_ * settings_.second_decay;
  kernels::with_widest_vectors([&](auto) {
    for (std::size_t index = 0; index < linkage_->groups.size(); ++index) {
      update_group(index, gradient.data(), rate);
      build_group(index);
    }
    for (std::size_t layer = 0; layer <= shape_.depth; ++layer) {
      const std::size_t matrix = shape_.matrix(layer), bias = shape_.bias(layer);
      if (layer > 0) {
        descend(matrix, bias - matrix, gradient.data() + matrix, 1, rate, settings_.weight_decay);
      }
      descend(bias, shape_.columns(layer), gradient.data() + bias, 1, rate, 0);
    }
    finish_weights();
  });
}

}  // namespace hedgerow::networks
