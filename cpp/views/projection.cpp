#include "views/projection.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "kernels/widest.hpp"
#include "views/vector_math.hpp"

namespace hedgerow::views {
namespace {

constexpr std::size_t kKnots = Weights::kKnots, kSegments = kKnots + 1;
constexpr std::size_t kRowsAtOnce = 48;

using kernels::ByteProduct;

std::size_t chunked(std::size_t inner) {
  return (inner + ByteProduct::kChunk - 1) / ByteProduct::kChunk * ByteProduct::kChunk;
}

void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

void round_to_bytes(const float* sums, std::size_t count, std::int8_t* out) {
  for (std::size_t k = 0; k < count; ++k) {
    float value = sums[k] + 128.5F;
    value = value > 1.0F ? value : 1.0F;  // Overflow can make NaN, which ends here.
    value = value < 255.0F ? value : 255.0F;
    out[k] = static_cast<std::int8_t>(static_cast<std::int32_t>(value) - 128);
  }
}

}  // namespace

Projection::Projection(const Weights& weights)
    : weights_(weights), matrix_(&kernels::active().matrix) {
  const std::size_t numbers = weights.sources.size(), size = width();
  require(size > 0 && size % kLanes == 0 && weights.centers.size() == numbers &&
              weights.spreads.size() == numbers && weights.knots.size() == numbers * kKnots &&
              weights.intercepts.size() == numbers * kSegments * size &&
              weights.slopes.size() == numbers * kSegments * size &&
              weights.missing.size() == numbers * size && weights.categories.size() % size == 0 &&
              weights.dense.size() % size == 0 && weights.sparse.size() % size == 0,
          "the weights of the views have shapes that disagree");
  knots_.resize(kKnots * padded(numbers));
  for (std::size_t j = 0; j < numbers; ++j) {
    require(weights.sources[j] >= 0 && weights.spreads[j] > 0, "a number has no column or spread");
    least_columns_ = std::max(least_columns_, static_cast<std::size_t>(weights.sources[j]) + 1);
    gains_.push_back(1 / weights.spreads[j]);
    for (std::size_t k = 0; k < kKnots; ++k) {
      knots_[k * padded(numbers) + j] = weights.knots[j * kKnots + k];
    }
  }
  for (std::size_t line = 0; line < numbers * kSegments; ++line) {
    has_intercept_.push_back(std::ranges::any_of(weights.intercepts.subspan(line * size, size),
                                                 [](float value) { return value != 0; }));
  }
  lay_out_bytes();
}

void Projection::lay_out_bytes() {
  const std::size_t size = width(), inner = weights_.dense.size() / size;
  if (inner == 0 || inner > ByteProduct::kMaxInner) return;
  std::vector<float> steps(size, std::numeric_limits<float>::min());
  for (std::size_t i = 0; i < inner * size; ++i) {
    steps[i % size] = std::max(steps[i % size], std::abs(weights_.dense[i]) / 127);
  }
  std::vector<kernels::narrow::Line> lines(chunked(inner) * size / sizeof(kernels::narrow::Line));
  auto* bytes = reinterpret_cast<std::uint8_t*>(lines.data());
  std::fill_n(bytes, chunked(inner) * size, 128);
  std::vector<std::int32_t> offsets(size);
  for (std::size_t i = 0; i < inner * size; ++i) {
    const float exact = weights_.dense[i] / steps[i % size], rounded = std::round(exact);
    if (!(std::abs(exact - rounded) < 1e-3F)) return;
    const auto multiple = static_cast<std::int32_t>(rounded);
    bytes[ByteProduct::place(i / size, i % size, size)] = static_cast<std::uint8_t>(multiple + 128);
    offsets[i % size] += 128 * multiple;
  }
  multiples_ = std::move(lines);
  steps_ = std::move(steps);
  offsets_ = std::move(offsets);
}

void Projection::add_bytes(const std::uint8_t* rows, std::size_t count, Scratch& scratch) const {
  const std::size_t size = width(), inner = weights_.dense.size() / size, stride = chunked(inner);
  scratch.bytes.resize(count * stride);
  scratch.dots.resize(count * size);
  for (std::size_t i = 0; i < count; ++i) {
    std::transform(rows + i * inner, rows + (i + 1) * inner, scratch.bytes.data() + i * stride,
                   [](std::uint8_t byte) { return static_cast<std::int8_t>(byte - 128); });
  }
  matrix_->multiply_bytes(
      {scratch.bytes.data(), multiples_.data(), scratch.dots.data(), count, stride, size});
  const float* steps = steps_.data();
  const std::int32_t* offsets = offsets_.data();
  for (std::size_t i = 0; i < count; ++i) {
    float* sums = scratch.sums.data() + i * size;
    const std::int32_t* dots = scratch.dots.data() + i * size;
    for (std::size_t k = 0; k < size; ++k)
      sums[k] += steps[k] * static_cast<float>(dots[k] + offsets[k]);
  }
}

void Projection::check(const Inputs& inputs) const {
  require(inputs.numbers.columns >= least_columns_ &&
              inputs.dense.columns * width() == weights_.dense.size(),
          "the rows are not ones that the views were made for");
  require(inputs.has_sparse_within(weights_.sparse.size() / width()),
          "the sparse rows are malformed, or not ones that the views were made for");
}

void Projection::add_dense(const Inputs& inputs, std::size_t begin, std::size_t count,
                           Scratch& scratch) const {
  const std::size_t columns = inputs.dense.columns;
  if (inputs.dense.second != nullptr && !multiples_.empty()) {
    add_bytes(inputs.dense.second + begin * columns, count, scratch);
    return;
  }
  const float* rows = nullptr;
  if (inputs.dense.first != nullptr) {
    rows = inputs.dense.first + begin * columns;
  } else {
    scratch.floats.resize(std::max(scratch.floats.size(), count * columns));
    std::copy_n(inputs.dense.second + begin * columns, count * columns, scratch.floats.data());
    rows = scratch.floats.data();
  }
  matrix_->multiply({rows, columns, 1, weights_.dense.data(), width(), scratch.sums.data(), width(),
                     count, columns, width(), true});
}

// Lists the rows of weights that one row's numbers add, with their factors. Returns how many.
std::size_t Projection::list_numbers(const Inputs& inputs, std::size_t row,
                                     Scratch& scratch) const {
  const std::size_t numbers = weights_.sources.size(), lanes = padded(numbers), size = width();
  float* t = scratch.floats.data();
  std::int32_t* segments = scratch.segments.data();
  const auto standardize = [&](const auto* cells) {
    for (std::size_t j = 0; j < numbers; ++j) {
      t[j] = static_cast<float>((cells[weights_.sources[j]] - weights_.centers[j]) * gains_[j]);
    }
  };
  if (inputs.numbers.first != nullptr) {
    standardize(inputs.numbers.first + row * inputs.numbers.columns);
  } else {
    standardize(inputs.numbers.second + row * inputs.numbers.columns);
  }
  std::fill(t + numbers, t + lanes, 0.0F);
  const float* knots = knots_.data();
  for (std::size_t j = 0; j < lanes; ++j) {
    const float x = t[j], bent = asinh(std::max(std::min(x, 1e18F), -1e18F));
    std::int32_t segment = 0;
    for (std::size_t k = 0; k < kKnots; ++k) segment += knots[k * lanes + j] <= bent;
    segments[j] = std::isnan(x) ? -1 : segment;
    t[j] = bent;
  }

  const float** terms = scratch.terms.data();
  float* factors = scratch.factors.data();
  std::size_t count = 0;
  for (std::size_t j = 0; j < numbers; ++j) {
    if (segments[j] < 0) [[unlikely]] {
      terms[count] = weights_.missing.data() + j * size;
      factors[count++] = 1;
      continue;
    }
    // Each term is written, and kept only if it adds something: a branch would be mispredicted.
    const std::size_t line = j * kSegments + static_cast<std::size_t>(segments[j]);
    const std::size_t counts = t[j] != 0 ? 1 : 0;
    terms[count] = weights_.slopes.data() + line * size;
    factors[count] = t[j];
    count += counts;
    terms[count] = weights_.intercepts.data() + line * size;
    factors[count] = 1;
    count += counts & has_intercept_[line];
  }
  return count;
}

void Projection::add_others(const Inputs& inputs, std::size_t row, float* sums,
                            Scratch& scratch) const {
  const auto first = static_cast<std::size_t>(inputs.starts.empty() ? 0 : inputs.starts[row]);
  const auto last = static_cast<std::size_t>(inputs.starts.empty() ? 0 : inputs.starts[row + 1]);
  const std::size_t most = 2 * weights_.sources.size() + inputs.code_columns + last - first;
  if (scratch.terms.size() < most) {
    scratch.factors.resize(most);
    scratch.terms.resize(most);
  }
  std::size_t count = weights_.sources.empty() ? 0 : list_numbers(inputs, row, scratch);
  const auto list = [&](std::span<const float> matrix, std::int32_t index, float factor) {
    scratch.terms[count] = matrix.data() + static_cast<std::size_t>(index) * width();
    scratch.factors[count++] = factor;
  };
  for (std::size_t c = row * inputs.code_columns; c < (row + 1) * inputs.code_columns; ++c) {
    const std::int32_t code = inputs.codes[c];
    if (code >= 0 && static_cast<std::size_t>(code) * width() < weights_.categories.size()) {
      list(weights_.categories, code, 1);
    }
  }
  for (std::size_t i = first; i < last; ++i)
    list(weights_.sparse, inputs.indices[i], inputs.values[i]);
  if (count > 0)
    matrix_->add_rows(scratch.terms.data(), scratch.factors.data(), count, width(), sums);
}

void Projection::apply(const Inputs& inputs, std::size_t begin, std::size_t count, std::int8_t* out,
                       Scratch& scratch) const {
  const std::size_t size = width(), lanes = padded(weights_.sources.size());
  scratch.sums.resize(std::min(count, kRowsAtOnce) * size);
  scratch.floats.resize(std::max(scratch.floats.size(), lanes));
  scratch.segments.resize(lanes);
  kernels::with_widest_vectors([&](auto) {
    for (std::size_t done = 0; done < count; done += kRowsAtOnce) {
      const std::size_t some = std::min(kRowsAtOnce, count - done);
      float* sums = scratch.sums.data();
      for (std::size_t i = 0; i < some; ++i) std::ranges::copy(weights_.bias, sums + i * size);
      if (inputs.dense.columns > 0) add_dense(inputs, begin + done, some, scratch);
      for (std::size_t i = 0; i < some; ++i)
        add_others(inputs, begin + done + i, sums + i * size, scratch);
      round_to_bytes(sums, some * size, out + done * size);
    }
  });
}

}  // namespace hedgerow::views
