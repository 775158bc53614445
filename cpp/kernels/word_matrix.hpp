// Products of 16-bit words. See tiles.hpp on linkage.
//
// `V` is a vector of floats as in ops.hpp. `W` has as many 32-bit sums, which wrap around:
//   Words, Sums, kRows    twice as many words; the sums; the rows in a tile of a product
//   load, repeat          `repeat` puts one pair of words in every lane
//   all, to_floats
//   add_pairs(sums, a, b) adds to each lane the dot product of its two words
//   mix(sums, a, b, pair) adds a * pair[0] + b * pair[1] to two Sums, in an order of its own
//   store_mixed(out, sums, bias)  finishes those two as `WordMix` says
#pragma once

#include "kernels/tiles.hpp"

namespace hedgerow::kernels {
namespace {

template <class W, size_t Lanes, size_t Rows, size_t Vectors>
HEDGEROW_INLINE void mix_tile(const WordMix& m, size_t row, size_t column) {
  constexpr size_t kWords = 2 * Lanes;
  typename W::Sums sums[Rows][Vectors][2];
  HEDGEROW_UNROLL_ALL
  for (size_t i = 0; i < Rows * Vectors * 2; ++i) {
    sums[i / 2 / Vectors][i / 2 % Vectors][i % 2] = W::all(1U << (WordMix::kShift - 1));
  }
  const std::int16_t* table = m.table + column;
  const uint32_t *starts = m.starts + row, *factors = m.factors + row;
  for (size_t term = 0; term < m.terms; ++term, starts += 2 * m.rows, factors += m.rows) {
    HEDGEROW_UNROLL
    for (size_t r = 0; r < Rows; ++r) {
      const std::int16_t *first = table + starts[r], *second = table + starts[m.rows + r];
      const auto pair = W::repeat(factors + r);
      HEDGEROW_UNROLL
      for (size_t v = 0; v < Vectors; ++v) {
        W::mix(sums[r][v], pinned(W::load(first + v * kWords)),
               pinned(W::load(second + v * kWords)), pair);
      }
    }
  }
  HEDGEROW_UNROLL_ALL
  for (size_t i = 0; i < Rows * Vectors; ++i) {
    const size_t at = column + i % Vectors * kWords;
    W::store_mixed(m.out + (row + i / Vectors) * m.columns + at, sums[i / Vectors][i % Vectors],
                   W::load(m.bias + at));
  }
}

// Eight sums at a time hide the latency of a multiplication.
template <class V, class W, size_t Vectors = (V::kStep > 8 ? 2 : 4)>
void mix_strips(const WordMix& mix, size_t column) {
  constexpr size_t kRows = 4 / Vectors, kColumns = Vectors * 2 * V::kStep;
  const WordMix m = mix;  // A copy cannot alias the output.
  for (; column + kColumns <= m.columns; column += kColumns) {
    size_t row = 0;
    for (; row + kRows <= m.rows; row += kRows)
      mix_tile<W, V::kStep, kRows, Vectors>(m, row, column);
    for (; row < m.rows; ++row) mix_tile<W, V::kStep, 1, Vectors>(m, row, column);
  }
  if constexpr (kColumns > WordMix::kColumnStep) mix_strips<V, W, Vectors / 2>(m, column);
}

template <class V, class W>
void mix_words(const WordMix& mix) {
  mix_strips<V, W>(mix, 0);
}

template <class V, class W, size_t Rows, size_t Vectors>
HEDGEROW_INLINE void multiply_word_tile(const WordProduct& p, size_t row, size_t column) {
  typename W::Sums sums[Rows][Vectors];
  HEDGEROW_UNROLL
  for (size_t v = 0; v < Vectors; ++v) {
    HEDGEROW_UNROLL_ALL
    for (size_t r = 0; r < Rows; ++r) sums[r][v] = W::all(0);
  }
  const std::int16_t *a = p.a + row * p.inner, *b = p.b + 2 * column;
  for (size_t k = 0; k < p.inner; k += 2, b += 2 * p.b_columns) {
    typename W::Words right[Vectors];
    HEDGEROW_UNROLL
    for (size_t v = 0; v < Vectors; ++v) right[v] = pinned(W::load(b + 2 * v * V::kStep));
    HEDGEROW_UNROLL_ALL
    for (size_t r = 0; r < Rows; ++r) {
      const auto left = W::repeat(a + r * p.inner + k);
      HEDGEROW_UNROLL
      for (size_t v = 0; v < Vectors; ++v) sums[r][v] = W::add_pairs(sums[r][v], left, right[v]);
    }
  }
  HEDGEROW_UNROLL
  for (size_t v = 0; v < Vectors; ++v) {
    const size_t at = column + v * V::kStep;
    HEDGEROW_UNROLL_ALL
    for (size_t r = 0; r < Rows; ++r) {
      const auto value =
          V::add_product(V::load(p.bias + at), W::to_floats(sums[r][v]), V::load(p.steps + at));
      V::store(p.c + (row + r) * p.columns + at, V::max(value, V::all(p.floor)));
    }
  }
}

template <class V, class W, size_t Vectors = V::kTile>
void multiply_word_strips(const WordProduct& product, size_t column) {
  constexpr size_t kRows = Vectors == 1 ? 2 * W::kRows : W::kRows;
  const WordProduct p = product;
  for (; column + Vectors * V::kStep <= p.columns; column += Vectors * V::kStep) {
    size_t row = 0;
    for (; row + kRows <= p.rows; row += kRows) {
      multiply_word_tile<V, W, kRows, Vectors>(p, row, column);
    }
    for (; kRows > 4 && row + 4 <= p.rows; row += 4)
      multiply_word_tile<V, W, 4, Vectors>(p, row, column);
    for (; row < p.rows; ++row) multiply_word_tile<V, W, 1, Vectors>(p, row, column);
  }
  if constexpr (Vectors * V::kStep > Product::kColumnStep) {
    multiply_word_strips<V, W, Vectors / 2>(p, column);
  }
}

template <class V, class W>
void multiply_words(const WordProduct& product) {
  multiply_word_strips<V, W>(product, 0);
}

}  // namespace
}  // namespace hedgerow::kernels
