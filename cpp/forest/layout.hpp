#pragma once

#include <functional>
#include <span>

#include "forest/rows.hpp"
#include "kernels/kernels.hpp"

namespace hedgerow {

struct Metric {
  enum class Kind { kEuclidean, kCosine, kManhattan, kCustom };
  using Function = std::function<double(std::span<const double>, std::span<const double>)>;

  Kind kind = Kind::kEuclidean;
  Function function = {};  // for kCustom
};

// How a row of one type is laid out for the kernel of one metric, and which kernel that is.
//
// An encoded row is padded to the kernel's step. int8 is shifted to uint8, which moves no distance.
// For the cosine of floats, one more column is 1 in a zero row and 0 in any other: every row then
// has a direction, and the distance is half the squared distance between unit vectors.
class Layout {
 public:
  Layout(Dtype row_dtype, std::size_t row_columns, Metric row_metric);

  // Throws std::invalid_argument unless the rows have this many columns.
  void check_width(const Rows& rows) const;
  void encode(Row row, std::byte* out) const;
  // Writes `columns` values of `dtype`.
  void decode(const std::byte* encoded, void* out) const;
  void decode_doubles(const std::byte* encoded, double* out) const;

  double squared_length(const std::byte* encoded) const;
  // The norm of a stored row, in the form that this kernel takes.
  double norm(const std::byte* encoded) const;
  // Copies an encoded float row, scaled by its norm if the metric compares directions.
  void place(const std::byte* encoded, double row_norm, std::byte* out) const;

  // Kernels give scores, which rank as distances do but can be cheaper.
  double distance(double score) const;

  // How many threads this many descents through a tree can keep busy.
  int useful_threads(std::size_t descents) const;

  bool compares_directions() const {
    return metric.kind == Metric::Kind::kCosine && !is_bytes(dtype);
  }
  bool is_byte_cosine() const { return metric.kind == Metric::Kind::kCosine && is_bytes(dtype); }
  bool uses_dot_product() const { return kernel == &isa->bytes.squared; }
  bool uses_norms() const { return uses_dot_product() || compares_directions(); }

  Dtype dtype;
  std::size_t columns;
  Metric metric;
  const kernels::InstructionSet* isa;
  const kernels::Kernel* kernel;
  std::size_t width;   // elements in an encoded row
  std::size_t stride;  // its bytes
};

constexpr std::size_t round_up(std::size_t value, std::size_t step) {
  return (value + step - 1) / step * step;
}

}  // namespace hedgerow
