#pragma once

#include "kernels/kernels.hpp"
#include "support/aligned.hpp"
#include "views/inputs.hpp"

namespace hedgerow::views {

// Some columns, from `first` on. Both numbers are multiples of 16.
struct Strip {
  std::size_t first, size;
};

// Multiplies dense rows by a matrix. If each column of the matrix is whole multiples of a step, up
// to 127, it multiplies integers: bytes exactly, and a row of floats rounded to 16 bits. It borrows
// the matrix. Calls may overlap if each has its own scratch space.
class DenseProduct {
 public:
  using Rows = EitherTable<float, std::uint8_t>;

  struct Scratch {
    AlignedVector<float> floats;
    AlignedVector<std::int32_t> dots;
    AlignedVector<std::int16_t> words;
    AlignedVector<std::int8_t> bytes;
    std::vector<float> steps;
  };

  // `columns` is a multiple of 16.
  DenseProduct(std::span<const float> matrix, std::size_t columns);

  // Adds the products of `count` rows from `begin` on to `sums`, which has only these columns.
  void add(const Rows& rows, std::size_t begin, std::size_t count, Strip strip, float* sums,
           Scratch& scratch) const;

 private:
  void add_bytes(const std::uint8_t* rows, std::size_t count, Strip strip, float* sums,
                 Scratch& scratch) const;
  float round_row(const float* row, std::int16_t* out) const;
  void add_words(const float* rows, std::size_t count, Strip strip, float* sums,
                 Scratch& scratch) const;

  std::span<const float> matrix_;
  std::size_t inner_, columns_;
  const kernels::MatrixKernels* kernels_;
  // The multiples, laid out for each kernel, or none.
  std::vector<kernels::narrow::Line> bytes_;
  AlignedVector<std::int16_t> words_;
  std::vector<float> steps_, zeros_;
  std::vector<std::uint32_t>
      masks_;  // the bits of each element that count: none if it has no weights
  std::vector<std::int32_t> offsets_;  // 128 times each column's sum of multiples
  float longest_row_ = 0;              // of words, for which 32 bits hold every product
};

}  // namespace hedgerow::views
