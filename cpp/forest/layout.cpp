#include "forest/layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string>

#include "kernels/dispatch.hpp"

namespace hedgerow {
namespace {

const kernels::Kernel* choose_kernel(const kernels::InstructionSet& isa, Dtype dtype,
                                     Metric::Kind kind) {
  const bool manhattan = kind == Metric::Kind::kManhattan;
  if (is_bytes(dtype))
    return manhattan || kind == Metric::Kind::kCustom ? &isa.bytes.absolute : &isa.bytes.squared;
  const kernels::FloatKernels& floats = dtype == Dtype::kFloat32 ? isa.float32 : isa.float64;
  if (kind == Metric::Kind::kCosine) return &floats.scaled_squared;
  return manhattan ? &floats.absolute : &floats.squared;
}

template <class T>
using Stored = std::conditional_t<sizeof(T) == 1, std::uint8_t, T>;

template <class T>
Stored<T> to_stored(T value) {
  if constexpr (std::is_same_v<T, std::int8_t>)
    return static_cast<std::uint8_t>(value + 128);
  else
    return value;
}

template <class T>
T from_stored(Stored<T> value) {
  if constexpr (std::is_same_v<T, std::int8_t>)
    return static_cast<T>(value - 128);
  else
    return value;
}

template <class T, class Out>
void decode_as(const std::byte* encoded, std::size_t columns, Out* out) {
  const auto* values = reinterpret_cast<const Stored<T>*>(encoded);
  std::transform(values, values + columns, out, [](Stored<T> x) { return from_stored<T>(x); });
}

// Whether a row is too short for its type to hold one over its length.
bool is_zero(double squared_length, Dtype dtype) {
  return squared_length < (dtype == Dtype::kFloat32 ? 1e-74 : std::numeric_limits<double>::min());
}

}  // namespace

Layout::Layout(Dtype row_dtype, std::size_t row_columns, Metric row_metric)
    : dtype(row_dtype),
      columns(row_columns),
      metric(std::move(row_metric)),
      isa(&kernels::active()),
      kernel(choose_kernel(*isa, dtype, metric.kind)),
      width(round_up(columns + (compares_directions() ? 1 : 0), kernel->step)),
      stride(width * size_of(dtype)) {}

void Layout::check_width(const Rows& rows) const {
  if (rows.columns == columns) return;
  throw std::invalid_argument("X has " + std::to_string(rows.columns) +
                              " features, but the model is expecting " + std::to_string(columns) +
                              " features as input");
}

void Layout::encode(Row row, std::byte* out) const {
  with_type(dtype, [&]<class T>(T) {
    auto* cells = reinterpret_cast<Stored<T>*>(out);
    with_type(row.dtype, [&]<class From>(From) {
      const auto* values = static_cast<const From*>(row.data);
      std::transform(values, values + columns, cells,
                     [](From x) { return to_stored(static_cast<T>(x)); });
    });
    std::fill(cells + columns, cells + width, Stored<T>{});
    if (compares_directions() && is_zero(squared_length(out), dtype)) cells[columns] = 1;
  });
}

void Layout::decode(const std::byte* encoded, void* out) const {
  with_type(dtype, [&]<class T>(T) { decode_as<T>(encoded, columns, static_cast<T*>(out)); });
}

void Layout::decode_doubles(const std::byte* encoded, double* out) const {
  with_type(dtype, [&]<class T>(T) { decode_as<T>(encoded, columns, out); });
}

double Layout::squared_length(const std::byte* encoded) const {
  return with_type(dtype, [&]<class T>(T) {
    const auto* cells = reinterpret_cast<const Stored<T>*>(encoded);
    const auto square = [&](std::size_t k) {
      const auto value = static_cast<double>(from_stored<T>(cells[k]));
      return value * value;
    };
    std::array<double, 8> sums{};  // Independent sums, so that the loop vectorizes.
    std::size_t k = 0;
    for (; k + sums.size() <= columns; k += sums.size()) {
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += square(k + i);
    }
    double total = 0;
    for (; k < columns; ++k) total += square(k);
    for (const double sum : sums) total += sum;
    return total;
  });
}

double Layout::norm(const std::byte* encoded) const {
  if (uses_dot_product()) {
    return isa->bytes.candidate_norm(reinterpret_cast<const std::uint8_t*>(encoded), width);
  }
  if (!compares_directions()) return 0;
  const double squared = squared_length(encoded);
  return is_zero(squared, dtype) ? 1 : 1 / std::sqrt(squared);
}

void Layout::place(const std::byte* encoded, double row_norm, std::byte* out) const {
  if (!compares_directions()) {
    std::memcpy(out, encoded, stride);
    return;
  }
  // The same product as the kernel forms, so that identical rows are at distance exactly 0.
  const auto scale = [&]<class T>(T factor) {
    const auto* cells = reinterpret_cast<const T*>(encoded);
    std::transform(cells, cells + width, reinterpret_cast<T*>(out),
                   [factor](T x) { return x * factor; });
  };
  dtype == Dtype::kFloat32 ? scale(static_cast<float>(row_norm)) : scale(row_norm);
}

int Layout::useful_threads(std::size_t descents) const {
  if (metric.kind == Metric::Kind::kCustom) return 1;  // It need not be safe across threads.
  // A thread pays for its start after descents with about this many bytes of queries.
  constexpr std::size_t kBytesPerThread = 1'000'000;
  return static_cast<int>(
      std::clamp<std::size_t>(descents * (stride + 256) / kBytesPerThread, 1, 1024));
}

double Layout::distance(double score) const {
  if (metric.kind == Metric::Kind::kEuclidean) return std::sqrt(score);
  return compares_directions() ? score / 2 : score;
}

}  // namespace hedgerow
