#pragma once

// Arithmetic on small dense matrices, stored by columns. Everything is inlined, so that the loops
// unroll when the caller knows the size.

#include <array>
#include <cstddef>

namespace hedgerow::bayes::dense {

#if defined(_MSC_VER)
#define HEDGEROW_ALWAYS_INLINE __forceinline
#else
#define HEDGEROW_ALWAYS_INLINE [[gnu::always_inline]] inline
#endif

// `count` runs of `length` numbers, `stride` apart.
struct Shape {
  std::size_t count, length, stride;
};

// Takes entries `kBlock` at a time, so that their sums stay in registers.
template <std::size_t kBlock = 8, class Number>
HEDGEROW_ALWAYS_INLINE void weighted_sum(Number* __restrict sum, const Number* weights,
                                         const Number* runs, Shape shape) {
  for (; shape.length >= kBlock; shape.length -= kBlock, sum += kBlock, runs += kBlock) {
    std::array<Number, kBlock> block;
    for (std::size_t i = 0; i < kBlock; ++i) block[i] = weights[0] * runs[i];
    for (std::size_t run = 1; run < shape.count; ++run) {
      for (std::size_t i = 0; i < kBlock; ++i) {
        block[i] = block[i] + weights[run] * runs[run * shape.stride + i];
      }
    }
    for (std::size_t i = 0; i < kBlock; ++i) sum[i] = block[i];
  }
  if constexpr (kBlock > 1) weighted_sum<kBlock / 2>(sum, weights, runs, shape);
}

// Adds `weights[run] * values` to each run.
template <class Number>
HEDGEROW_ALWAYS_INLINE void add_weighted(Number* __restrict runs, const Number* __restrict weights,
                                         const Number* __restrict values, Shape shape) {
  for (std::size_t run = 0; run < shape.count; ++run) {
    const Number weight = weights[run];
    Number* to = runs + run * shape.stride;
    for (std::size_t i = 0; i < shape.length; ++i) to[i] = to[i] + weight * values[i];
  }
}

template <class Number>
HEDGEROW_ALWAYS_INLINE Number sum(const Number* values, std::size_t size) {
  Number total = values[0];
  for (std::size_t i = 1; i < size; ++i) total = total + values[i];
  return total;
}

template <class Number>
HEDGEROW_ALWAYS_INLINE Number dot(const Number* a, const Number* b, std::size_t size) {
  Number total = a[0] * b[0];
  for (std::size_t i = 1; i < size; ++i) total = total + a[i] * b[i];
  return total;
}

// out = matrix * column
template <class Number>
HEDGEROW_ALWAYS_INLINE void times_column(Number* out, const Number* matrix, const Number* column,
                                         std::size_t size) {
  weighted_sum(out, column, matrix, {size, size, size});
}

// out = row * matrix
template <class Number>
HEDGEROW_ALWAYS_INLINE void row_times(Number* __restrict out, const Number* row,
                                      const Number* matrix, std::size_t size) {
  for (std::size_t j = 0; j < size; ++j) out[j] = dot(row, matrix + j * size, size);
}

// out = a * b
template <class Number>
void multiply(Number* out, const Number* a, const Number* b, std::size_t size) {
  for (std::size_t j = 0; j < size; ++j) times_column(out + j * size, a, b + j * size, size);
}

// The chain rule for `multiply`: adds to the gradients of its factors, which may be one matrix.
template <class Number>
void multiply_backward(const Number* d_out, const Number* a, const Number* b, Number* d_a,
                       Number* d_b, std::size_t size) {
  for (std::size_t j = 0; j < size; ++j) {
    const Number* column = d_out + j * size;
    add_weighted(d_a, b + j * size, column, {size, size, size});
    for (std::size_t i = 0; i < size; ++i) {
      d_b[j * size + i] = d_b[j * size + i] + dot(column, a + i * size, size);
    }
  }
}

}  // namespace hedgerow::bayes::dense
