#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/kernels.hpp"
#include "views/inputs.hpp"

namespace hedgerow::views {

// Views of the weights, whose last dimension is that of `bias`: a multiple of 16.
struct Weights {
  static constexpr std::size_t kKnots = 7;

  std::span<const float> bias;
  // A number x becomes t = asinh((x - center) / spread), and adds a line in t that bends at the
  // knots. At t = 0 it adds nothing.
  std::span<const std::int32_t> sources;  // its column
  std::span<const double> centers, spreads;
  std::span<const float> knots;               // kKnots for each, rising
  std::span<const float> intercepts, slopes;  // kKnots + 1 rows for each
  std::span<const float> missing;
  // A code past the last row of `categories` adds nothing.
  std::span<const float> categories, dense, sparse;
};

// Takes rows straight to their places in the views, rounded to bytes, with no array of features in
// between. A row's result does not depend on the rows around it. It borrows the weights. Calls may
// overlap if each has its own scratch space.
class Projection {
 public:
  struct Scratch {
    std::vector<float> sums, floats, factors;
    std::vector<const float*> terms;
    std::vector<std::int32_t> segments, dots;
    std::vector<std::int8_t> bytes;
  };

  // Throws std::invalid_argument unless the weights' shapes agree.
  explicit Projection(const Weights& weights);

  std::size_t width() const { return weights_.bias.size(); }
  // Throws std::invalid_argument unless `apply` can take the inputs.
  void check(const Inputs& inputs) const;
  void apply(const Inputs& inputs, std::size_t begin, std::size_t count, std::int8_t* out,
             Scratch& scratch) const;

 private:
  void add_dense(const Inputs& inputs, std::size_t begin, std::size_t count,
                 Scratch& scratch) const;
  void add_bytes(const std::uint8_t* rows, std::size_t count, Scratch& scratch) const;
  void lay_out_bytes();
  std::size_t list_numbers(const Inputs& inputs, std::size_t row, Scratch& scratch) const;
  void add_others(const Inputs& inputs, std::size_t row, float* sums, Scratch& scratch) const;

  Weights weights_;
  const kernels::MatrixKernels* matrix_;
  std::vector<double> gains_;
  std::vector<float> knots_;                 // transposed and padded
  std::vector<std::uint8_t> has_intercept_;  // by number and segment
  // If each column of the dense weights is whole multiples of a step, up to 127: those multiples,
  // laid out for `multiply_bytes`, the steps, and 128 times each column's sum of multiples.
  std::vector<kernels::narrow::Line> multiples_;
  std::vector<float> steps_;
  std::vector<std::int32_t> offsets_;
  std::size_t least_columns_ = 0;
};

}  // namespace hedgerow::views
