#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/kernels.hpp"
#include "support/aligned.hpp"
#include "views/dense.hpp"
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
    DenseProduct::Scratch dense;
    AlignedVector<float> sums, bent;
    // Where in `lines_` each number's slope starts, plus how many terms it adds.
    AlignedVector<std::uint32_t> places;
    std::vector<float> factors;
    std::vector<const float*> terms;
  };

  // Throws std::invalid_argument unless the weights' shapes agree.
  explicit Projection(const Weights& weights);
  Projection(const Projection&) = delete;
  Projection& operator=(const Projection&) = delete;

  std::size_t width() const { return weights_.bias.size(); }
  // Throws std::invalid_argument unless `apply` can take the inputs.
  void check(const Inputs& inputs) const;
  void apply(const Inputs& inputs, std::size_t begin, std::size_t count, std::int8_t* out,
             Scratch& scratch) const {
    apply(inputs, begin, count, {0, width()}, out, scratch);
  }
  // Writes only these columns of each row, one row after another.
  void apply(const Inputs& inputs, std::size_t begin, std::size_t count, Strip strip,
             std::int8_t* out, Scratch& scratch) const;

 private:
  void lay_out_numbers();
  void lay_out_period();
  template <class Number>
  void bend_numbers(const Number* cells, std::size_t columns, std::size_t count,
                    Scratch& scratch) const;
  template <std::size_t Width>
  void add_narrow(const Inputs& inputs, std::size_t begin, std::size_t count,
                  Scratch& scratch) const;
  std::size_t list_numbers(std::size_t place, Strip strip, Scratch& scratch) const;
  void add_others(const Inputs& inputs, std::size_t begin, std::size_t place, Strip strip,
                  Scratch& scratch) const;

  Weights weights_;
  AlignedVector<float> categories_, sparse_;  // copies that `weights_` may view
  const kernels::MatrixKernels* matrix_;
  DenseProduct dense_;
  // The numbers of a block lie `stride_` to a row. These have an entry for each number of as many
  // rows as fill whole vectors, which makes `period_`.
  std::size_t stride_ = 0, period_ = 0;
  AlignedVector<double> centers_, gains_;
  AlignedVector<float> knots_;                   // all the first ones, then the second, and so on
  AlignedVector<std::uint32_t> first_places_;    // in `lines_`
  AlignedVector<std::uint32_t> intercept_bits_;  // which segments have one
  // For each segment of each number, and then for its missing value: a slope and an intercept.
  AlignedVector<float> lines_;
  bool are_in_order_ = true;  // whether each number's column is its own place
  bool is_narrow_ = false;    // whether `add_narrow` takes the rows
  std::size_t least_columns_ = 0;
};

}  // namespace hedgerow::views
