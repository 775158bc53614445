#pragma once

#include "networks/layers.hpp"
#include "networks/terms.hpp"

namespace hedgerow::networks {

using Words = AlignedVector<std::int16_t>;

// Networks whose tables and first matrices are rounded to 16 bits, which halves the work of an
// answer. Each unit's step follows from the most that any row could give it, so none overflows.
// It owns its arrays, and calls may overlap if each has its own scratch space.
class RoundedNetworks {
 public:
  struct Scratch {
    Words words;
    Floats units, next_units, lanes;
    std::vector<double> sums;
  };

  // Whether networks of this shape spend nothing on a second-layer unit that no output weighs.
  static bool skips_units(const Shape& shape);

  // `weights` are those of each network in turn. The curves that have a sign are left out.
  RoundedNetworks(const Shape& shape, const Features& features, std::span<const float> weights);

  std::size_t size() const { return networks_.size(); }
  // The words in a row of a table.
  std::size_t stride() const { return stride_; }
  // Adds the networks' mean outputs to those of each row.
  void add_mean(const Terms& terms, double* out, Scratch& scratch) const;

 private:
  struct Network {
    Words table, first_bias, matrix;
    std::vector<double> unit_steps;
    Floats matrix_steps, second_bias;  // for the columns of `matrix`
    Floats rest;                       // the weights from layer 2 on
    Floats last;                       // the last matrix, transposed, if `has_dots_`
  };

  void round_table(const Features& features, const float* weights, Network& network);
  void round_matrix(const float* weights, std::span<const std::size_t> kept,
                    Network& network) const;
  void add_rows(const Network& network, std::size_t begin, std::size_t count,
                Scratch& scratch) const;

  Shape shape_;
  std::size_t stride_;
  // Whether the outputs are so few that each takes a dot product, in place of a padded matrix.
  bool has_dots_;
  std::vector<Network> networks_;
  std::vector<double> offsets_;  // what the networks add to each output of every row
  const kernels::MatrixKernels* kernels_;
};

}  // namespace hedgerow::networks
