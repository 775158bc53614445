#include "views/dense.hpp"

#include <limits>

#include "kernels/widest.hpp"
#include "views/vector_math.hpp"

namespace hedgerow::views {
namespace {

using kernels::ByteProduct;
using kernels::WordProduct;

std::size_t chunked(std::size_t inner) {
  return (inner + ByteProduct::kChunk - 1) / ByteProduct::kChunk * ByteProduct::kChunk;
}

}  // namespace

DenseProduct::DenseProduct(std::span<const float> matrix, std::size_t columns)
    : matrix_(matrix),
      inner_(matrix.size() / columns),
      columns_(columns),
      kernels_(&kernels::active().matrix) {
  if (inner_ == 0 || inner_ > ByteProduct::kMaxInner) return;
  steps_.assign(columns, std::numeric_limits<float>::min());
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    steps_[i % columns] = std::max(steps_[i % columns], std::abs(matrix[i]) / 127);
  }
  std::vector<kernels::narrow::Line> lines(chunked(inner_) * columns / sizeof(lines[0]));
  auto* bytes = reinterpret_cast<std::uint8_t*>(lines.data());
  std::fill_n(bytes, chunked(inner_) * columns, 128);
  AlignedVector<std::int16_t> words(padded(inner_) * columns);
  std::vector<double> squares(columns, 1);
  offsets_.resize(columns);
  masks_.resize(inner_);
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    const std::size_t k = i / columns, column = i % columns;
    const float exact = matrix[i] / steps_[column], rounded = std::round(exact);
    if (!(std::abs(exact - rounded) < 1e-3F)) return;
    const auto multiple = static_cast<std::int16_t>(rounded);
    bytes[ByteProduct::place(k, column, columns)] = static_cast<std::uint8_t>(multiple + 128);
    words[WordProduct::place(k, column, columns)] = multiple;
    if (multiple != 0) masks_[k] = 0x7fffffffU;
    offsets_[column] += 128 * multiple;
    squares[column] += multiple * multiple;
  }
  bytes_ = std::move(lines);
  words_ = std::move(words);
  zeros_.resize(columns);
  // A dot product is at most the product of the lengths. The rest is room for rounding.
  longest_row_ = static_cast<float>(2e9 / std::sqrt(std::ranges::max(squares)));
}

void DenseProduct::add_bytes(const std::uint8_t* rows, std::size_t count, Strip strip,
                             float* __restrict sums, Scratch& scratch) const {
  const std::size_t size = strip.size, inner = inner_, stride = chunked(inner);
  scratch.bytes.resize(count * stride);
  scratch.dots.resize(count * size);
  for (std::size_t i = 0; i < count; ++i) {
    std::transform(rows + i * inner, rows + (i + 1) * inner, scratch.bytes.data() + i * stride,
                   [](std::uint8_t byte) { return static_cast<std::int8_t>(byte - 128); });
  }
  kernels_->multiply_bytes({scratch.bytes.data(), bytes_.data() + strip.first, scratch.dots.data(),
                            count, stride, size, columns_});
  const float* steps = steps_.data() + strip.first;
  const std::int32_t *offsets = offsets_.data() + strip.first, *dots = scratch.dots.data();
  for (std::size_t i = 0; i < count * size; i += size) {
    for (std::size_t k = 0; k < size; ++k) {
      sums[i + k] += steps[k] * static_cast<float>(dots[i + k] + offsets[k]);
    }
  }
}

// Returns what a word of 1 stands for.
float DenseProduct::round_row(const float* __restrict row, std::int16_t* __restrict out) const {
  constexpr float kLargestWord = 32000, kRound = 12582912.0F;  // 1.5 * 2^23
  const std::size_t inner = inner_, whole = inner / kLanes * kLanes;
  const std::uint32_t* masks = masks_.data();
  // Without their signs, floats are in the order of their bits, and NaN is the largest.
  std::uint32_t bits = 0;
  for (std::size_t k = 0; k < inner; ++k) {
    bits = std::max(bits, std::bit_cast<std::uint32_t>(row[k]) & masks[k]);
  }
  const float largest = std::max(std::bit_cast<float>(bits), 1e-30F), unit = 1 / largest;
  const auto square = [&](std::size_t k) {
    const float size = std::bit_cast<float>(std::bit_cast<std::uint32_t>(row[k]) & masks[k]) * unit;
    return size * size;
  };
  float gain = unit * kLargestWord;
  if (kLargestWord * std::sqrt(static_cast<float>(inner)) > longest_row_) {
    const float length = std::sqrt(lane_sum(whole, square) + static_cast<float>(inner - whole));
    gain = unit * std::min(kLargestWord, longest_row_ / length);
  }
  for (std::size_t k = 0; k < inner; ++k) {
    out[k] = static_cast<std::int16_t>(std::bit_cast<std::uint32_t>(row[k] * gain + kRound));
  }
  return 1 / gain;
}

void DenseProduct::add_words(const float* rows, std::size_t count, Strip strip,
                             float* __restrict sums, Scratch& scratch) const {
  const std::size_t size = strip.size, stride = padded(inner_);
  scratch.words.resize(count * stride);
  scratch.floats.resize(count * size);
  scratch.steps.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    scratch.steps[i] = round_row(rows + i * inner_, scratch.words.data() + i * stride);
  }
  float* products = scratch.floats.data();
  kernels_->multiply_words({scratch.words.data(), words_.data() + 2 * strip.first,
                            steps_.data() + strip.first, zeros_.data(),
                            std::numeric_limits<float>::lowest(), products, count, stride, size,
                            columns_});
  for (std::size_t i = 0; i < count; ++i) {
    const float step = scratch.steps[i];
    for (std::size_t k = i * size; k < (i + 1) * size; ++k) sums[k] += step * products[k];
  }
}

void DenseProduct::add(const Rows& rows, std::size_t begin, std::size_t count, Strip strip,
                       float* sums, Scratch& scratch) const {
  const std::size_t first = begin * inner_;
  if (!bytes_.empty()) {
    kernels::with_widest_vectors([&](auto) {
      rows.first != nullptr ? add_words(rows.first + first, count, strip, sums, scratch)
                            : add_bytes(rows.second + first, count, strip, sums, scratch);
    });
    return;
  }
  if (rows.first == nullptr) {
    scratch.floats.assign(rows.second + first, rows.second + first + count * inner_);
  }
  const float* floats = rows.first != nullptr ? rows.first + first : scratch.floats.data();
  kernels_->multiply({floats, inner_, 1, matrix_.data() + strip.first, columns_, sums, strip.size,
                      count, inner_, strip.size, true});
}

}  // namespace hedgerow::views
