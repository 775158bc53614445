#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "kernels/kernels.hpp"
#include "networks/floats.hpp"
#include "views/vector_math.hpp"

namespace hedgerow::networks {

// Rows go through the layers in blocks, which stay in the first cache.
inline constexpr std::size_t kBlockRows = 48;

// The layout of one network's weights. Each layer is a matrix, with a row for each input, and then
// a bias. The first matrix is the table, and the last gives the outputs, padded.
struct Shape {
  std::size_t table_rows;
  std::size_t width;  // of each hidden layer: a multiple of 16
  std::size_t depth;  // how many hidden layers there are
  std::size_t outputs;
  // 0, or `outputs`: so many of the first layer's last units are added straight to the outputs.
  std::size_t direct;

  // From the five fields in order. Throws std::invalid_argument unless they are sound.
  static Shape of(std::span<const std::int32_t> fields) {
    const auto is_count = [](std::int32_t field) { return field >= 0 && field < 16'777'216; };
    require(fields.size() == 5 && std::ranges::all_of(fields, is_count), "shape");
    const auto field = [&](std::size_t i) { return static_cast<std::size_t>(fields[i]); };
    const Shape shape{field(0), field(1), field(2), field(3), field(4)};
    require(shape.width % views::kLanes == 0 && shape.width <= 1024 && shape.depth >= 1 &&
                shape.depth <= 8 && shape.outputs >= 1 && shape.direct < shape.width &&
                (shape.direct == 0 || shape.direct == shape.outputs),
            "shape");
    return shape;
  }

  // Layer 0 is the first, and layer `depth` the last.
  std::size_t columns(std::size_t layer) const {
    return layer == depth ? views::padded(outputs) : width;
  }
  std::size_t inputs(std::size_t layer) const {
    return layer == 0 ? table_rows : width - (layer == 1 ? direct : 0);
  }
  std::size_t matrix(std::size_t layer) const {
    return layer == 0 ? 0 : bias(layer - 1) + columns(layer - 1);
  }
  std::size_t bias(std::size_t layer) const {
    return matrix(layer) + inputs(layer) * columns(layer);
  }
  std::size_t size() const { return matrix(depth + 1); }
};

// The units of each layer, for one block of rows.
class Units {
 public:
  void fit(const Shape& shape) {
    stride_ = kBlockRows * shape.width;
    values_.resize(shape.depth * stride_ + kBlockRows * shape.columns(shape.depth));
  }
  float* layer(std::size_t layer) { return values_.data() + layer * stride_; }

 private:
  Floats values_;
  std::size_t stride_ = 0;
};

// Takes up to kBlockRows rows through one network, and returns their padded outputs.
// `activate(units, columns)` changes the first `columns` units of each row of a hidden layer.
template <class Activate>
const float* forward(const Shape& shape, const float* weights, const kernels::SparseRows& rows,
                     const kernels::MatrixKernels& matrix, Units& units, const Activate& activate) {
  matrix.gather(rows, weights, weights + shape.bias(0), shape.width, units.layer(0));
  for (std::size_t layer = 1; layer <= shape.depth; ++layer) {
    const std::size_t columns = shape.columns(layer);
    const float* bias = weights + shape.bias(layer);
    float* out = units.layer(layer);
    activate(units.layer(layer - 1), shape.inputs(layer));
    for (std::size_t i = 0; i < rows.count; ++i) {
      for (std::size_t k = 0; k < columns; k += views::kLanes) {
        std::copy_n(bias + k, views::kLanes, out + i * columns + k);
      }
    }
    matrix.multiply({units.layer(layer - 1), shape.width, 1, weights + shape.matrix(layer), columns,
                     out, columns, rows.count, shape.inputs(layer), columns, true});
  }
  float* out = units.layer(shape.depth);
  const float* direct = units.layer(0) + shape.inputs(1);
  for (std::size_t i = 0; i < rows.count; ++i) {
    for (std::size_t k = 0; k < shape.direct; ++k) {
      out[i * shape.columns(shape.depth) + k] += direct[i * shape.width + k];
    }
  }
  return out;
}

// Calls `change(value, place)` on the first `active` of the `width` units of each row. The loop
// runs over whole vectors.
template <class Change>
void change_units(float* __restrict units, std::size_t rows, std::size_t width, std::size_t active,
                  const Change& change) {
  const auto end = static_cast<std::int32_t>(active), lanes = static_cast<std::int32_t>(width);
  for (std::size_t first = 0; first < rows * width; first += width) {
    for (std::int32_t k = 0; k < lanes; ++k) {
      const std::size_t place = first + static_cast<std::size_t>(k);
      const float value = units[place], changed = change(value, place);
      units[place] = k < end ? changed : value;
    }
  }
}

// `forward` with ReLU.
inline const float* answer(const Shape& shape, const float* weights,
                           const kernels::SparseRows& rows, const kernels::MatrixKernels& matrix,
                           Units& units) {
  return forward(shape, weights, rows, matrix, units, [&](float* values, std::size_t active) {
    change_units(values, rows.count, shape.width, active,
                 [](float value, std::size_t) { return value > 0 ? value : 0; });
  });
}

}  // namespace hedgerow::networks
