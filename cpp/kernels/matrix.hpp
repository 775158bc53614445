// Products of float matrices, for a `V` as in ops.hpp. See tiles.hpp on linkage.
#pragma once

#include "kernels/tiles.hpp"

namespace hedgerow::kernels {
namespace {

template <class V, size_t Rows, size_t Vectors>
HEDGEROW_INLINE void multiply_tile(const Product& p, size_t row, size_t column) {
  typename V::Vector sums[Rows][Vectors];
  float* c = p.c + row * p.c_stride + column;
  HEDGEROW_UNROLL_ALL
  for (size_t r = 0; r < Rows; ++r) {
    HEDGEROW_UNROLL
    for (size_t v = 0; v < Vectors; ++v) {
      sums[r][v] = p.adds ? V::load(c + r * p.c_stride + v * V::kStep) : V::all(0);
    }
  }
  const float *a = p.a + row * p.a_row_step, *b = p.b + column;
  for (size_t k = 0; k < p.inner; ++k, a += p.a_inner_step, b += p.b_stride) {
    typename V::Vector right[Vectors];
    HEDGEROW_UNROLL
    for (size_t v = 0; v < Vectors; ++v) right[v] = pinned(V::load(b + v * V::kStep));
    HEDGEROW_UNROLL_ALL
    for (size_t r = 0; r < Rows; ++r) {
      const auto left = V::all(a[r * p.a_row_step]);
      HEDGEROW_UNROLL
      for (size_t v = 0; v < Vectors; ++v) sums[r][v] = V::add_product(sums[r][v], left, right[v]);
    }
  }
  HEDGEROW_UNROLL_ALL
  for (size_t r = 0; r < Rows; ++r) {
    HEDGEROW_UNROLL
    for (size_t v = 0; v < Vectors; ++v) V::store(c + r * p.c_stride + v * V::kStep, sums[r][v]);
  }
}

template <class V, size_t Vectors>
void multiply_strip(const Product& product, size_t column) {
  constexpr size_t kRows = Vectors == 1 || (Vectors == 2 && V::kTile == 4) ? 8 : 6;
  const Product p = product;  // A copy cannot alias the output.
  size_t row = 0;
  for (; row + kRows <= p.rows; row += kRows) multiply_tile<V, kRows, Vectors>(p, row, column);
  for (; row + 2 <= p.rows; row += 2) multiply_tile<V, 2, Vectors>(p, row, column);
  if (row < p.rows) multiply_tile<V, 1, Vectors>(p, row, column);
}

template <class V>
void multiply(const Product& p) {
  size_t column = 0;
  for (; column + V::kTile * V::kStep <= p.columns; column += V::kTile * V::kStep) {
    multiply_strip<V, V::kTile>(p, column);
  }
  // Only the widest vectors can leave columns over.
  if constexpr (V::kTile * V::kStep > Product::kColumnStep) {
    const size_t left = (p.columns - column) / V::kStep;
    if (left == 3) multiply_strip<V, 3>(p, column);
    if (left == 2) multiply_strip<V, 2>(p, column);
    if (left == 1) multiply_strip<V, 1>(p, column);
  }
}

// Takes the columns from `column` on in strips of `Vectors`, and the rest in narrower ones.
template <class V, size_t Vectors>
void add_row_strips(const float* const* rows, const float* factors, size_t count, size_t column,
                    size_t columns, float* out) {
  for (; column + Vectors * V::kStep <= columns; column += Vectors * V::kStep) {
    typename V::Vector sums[Vectors];
    HEDGEROW_UNROLL_ALL
    for (size_t v = 0; v < Vectors; ++v) sums[v] = V::load(out + column + v * V::kStep);
    for (size_t i = 0; i < count; ++i) {
      const auto factor = V::all(factors[i]);
      HEDGEROW_UNROLL_ALL
      for (size_t v = 0; v < Vectors; ++v) {
        sums[v] = V::add_product(sums[v], factor, V::load(rows[i] + column + v * V::kStep));
      }
    }
    HEDGEROW_UNROLL_ALL
    for (size_t v = 0; v < Vectors; ++v) V::store(out + column + v * V::kStep, sums[v]);
  }
  if constexpr (Vectors > 1)
    add_row_strips<V, Vectors / 2>(rows, factors, count, column, columns, out);
}

template <class V>
void add_rows(const float* const* rows, const float* factors, size_t count, size_t columns,
              float* out) {
  add_row_strips<V, 12>(rows, factors, count, 0, columns, out);
}

// As many vectors as make 64 columns, or as leave registers for the rest.
template <class V>
constexpr size_t kSparseStrip = V::kStep > 8 ? 4 : 8;

template <class V, size_t Vectors = kSparseStrip<V>>
void gather_strips(const SparseRows& rows, const float* table, const float* bias, size_t column,
                   size_t columns, float* out) {
  for (; column + Vectors * V::kStep <= columns; column += Vectors * V::kStep) {
    for (size_t row = 0; row < rows.count; ++row) {
      typename V::Vector sums[Vectors];
      HEDGEROW_UNROLL_ALL
      for (size_t v = 0; v < Vectors; ++v) sums[v] = V::load(bias + column + v * V::kStep);
      const Term* end = rows.terms + rows.starts[row + 1];
      for (const Term* term = rows.terms + rows.starts[row]; term != end; ++term) {
        const auto factor = V::all(term->factor);
        const float* line = table + term->index * columns + column;
        HEDGEROW_UNROLL_ALL
        for (size_t v = 0; v < Vectors; ++v) {
          sums[v] = V::add_product(sums[v], factor, V::load(line + v * V::kStep));
        }
      }
      HEDGEROW_UNROLL_ALL
      for (size_t v = 0; v < Vectors; ++v) {
        V::store(out + row * columns + column + v * V::kStep, sums[v]);
      }
    }
  }
  if constexpr (Vectors > 1) gather_strips<V, Vectors / 2>(rows, table, bias, column, columns, out);
}

template <class V>
void gather(const SparseRows& rows, const float* table, const float* bias, size_t columns,
            float* out) {
  gather_strips<V>(rows, table, bias, 0, columns, out);
}

template <class V, size_t Vectors = kSparseStrip<V>>
void scatter_strips(const SparseRows& rows, const float* dense, size_t column, size_t columns,
                    float* table) {
  for (; column + Vectors * V::kStep <= columns; column += Vectors * V::kStep) {
    for (size_t row = 0; row < rows.count; ++row) {
      typename V::Vector values[Vectors];
      HEDGEROW_UNROLL_ALL
      for (size_t v = 0; v < Vectors; ++v) {
        values[v] = V::load(dense + row * columns + column + v * V::kStep);
      }
      const Term* end = rows.terms + rows.starts[row + 1];
      for (const Term* term = rows.terms + rows.starts[row]; term != end; ++term) {
        const auto factor = V::all(term->factor);
        float* line = table + term->index * columns + column;
        HEDGEROW_UNROLL_ALL
        for (size_t v = 0; v < Vectors; ++v) {
          float* at = line + v * V::kStep;
          V::store(at, V::add_product(V::load(at), factor, values[v]));
        }
      }
    }
  }
  if constexpr (Vectors > 1) scatter_strips<V, Vectors / 2>(rows, dense, column, columns, table);
}

template <class V>
void scatter(const SparseRows& rows, const float* dense, size_t columns, float* table) {
  scatter_strips<V>(rows, dense, 0, columns, table);
}

}  // namespace
}  // namespace hedgerow::kernels
