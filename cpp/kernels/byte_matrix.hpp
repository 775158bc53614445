// Products of byte matrices, for a `Wide` as in narrow_walk.hpp. See tiles.hpp on linkage.
#pragma once

#include "kernels/narrow_walk.hpp"

namespace hedgerow::kernels {
namespace {

inline constexpr size_t kInnerChunk = ByteProduct::kChunk;

// For a `Wide` that prepares its queries. All rows take one chunk of `b` before the next, so that
// it stays in the first cache.
template <class Wide>
void add_byte_chunks(const ByteProduct p) {
  for (size_t chunk = 0; chunk < p.inner; chunk += kInnerChunk) {
    for (size_t row = 0; row < p.rows; ++row) {
      const auto query = block_query<Wide, kInnerChunk>(p.a + row * p.inner + chunk);
      for (size_t column = 0; column < p.columns; column += 16) {
        typename Wide::Ints sums[16 / Wide::kLanes];
        std::int32_t* c = p.c + row * p.columns + column;
        std::memcpy(sums, c, sizeof sums);
        add_block_dots<Wide, kInnerChunk>(sums, p.b + chunk / kInnerChunk * p.b_columns + column,
                                          query);
        std::memcpy(c, sums, sizeof sums);
      }
    }
  }
}

// For one with a dot product of bytes. The sums stay in registers throughout.
template <class Wide, size_t Rows, size_t Vectors>
HEDGEROW_INLINE void add_byte_tile(const ByteProduct& p, size_t row, size_t column) {
  typename Wide::Ints sums[Rows][Vectors];
  std::int32_t* c = p.c + row * p.columns + column;
  HEDGEROW_UNROLL_ALL
  for (size_t r = 0; r < Rows; ++r) {
    HEDGEROW_UNROLL
    for (size_t v = 0; v < Vectors; ++v) {
      std::memcpy(&sums[r][v], c + r * p.columns + v * Wide::kLanes, sizeof sums[r][v]);
    }
  }
  const std::int8_t* a = p.a + row * p.inner;
  for (size_t k = 0; k < p.inner; k += 4) {
    const auto* b =
        reinterpret_cast<const std::byte*>(p.b) + ByteProduct::place(k, column, p.b_columns);
    HEDGEROW_UNROLL_ALL
    for (size_t r = 0; r < Rows; ++r) {
      const auto four = Wide::repeat(a + r * p.inner + k);
      HEDGEROW_UNROLL
      for (size_t v = 0; v < Vectors; ++v) {
        const std::byte* stored = b + ByteProduct::place(0, v * Wide::kLanes, 0);
        sums[r][v] = Wide::add_dots(sums[r][v], stored, four);
      }
    }
  }
  HEDGEROW_UNROLL_ALL
  for (size_t r = 0; r < Rows; ++r) {
    HEDGEROW_UNROLL
    for (size_t v = 0; v < Vectors; ++v) {
      std::memcpy(c + r * p.columns + v * Wide::kLanes, &sums[r][v], sizeof sums[r][v]);
    }
  }
}

template <class Wide, size_t Vectors = 4>
void add_byte_strips(const ByteProduct p, size_t column) {
  constexpr size_t kRows = 6, kColumns = Vectors * Wide::kLanes;
  for (; column + kColumns <= p.columns; column += kColumns) {
    size_t row = 0;
    for (; row + kRows <= p.rows; row += kRows) add_byte_tile<Wide, kRows, Vectors>(p, row, column);
    for (; row < p.rows; ++row) add_byte_tile<Wide, 1, Vectors>(p, row, column);
  }
  if constexpr (kColumns > 16) add_byte_strips<Wide, Vectors / 2>(p, column);
}

template <class Wide>
void multiply_bytes(const ByteProduct& product) {
  const ByteProduct p = product;  // A copy cannot alias the output.
  for (size_t row = 0; row < p.rows; ++row) {
    std::int32_t total = 0;
    for (size_t k = 0; k < p.inner; ++k) total += p.a[row * p.inner + k];
    const std::int32_t start = Wide::kCentersStored ? 0 : -128 * total;
    for (size_t k = 0; k < p.columns; ++k) p.c[row * p.columns + k] = start;
  }
  if constexpr (requires { typename Wide::template Query<kInnerChunk>; }) {
    add_byte_chunks<Wide>(p);
  } else {
    add_byte_strips<Wide>(p, 0);
  }
}

}  // namespace
}  // namespace hedgerow::kernels
