// Products of byte matrices, for a `Wide` as in narrow_walk.hpp. See tiles.hpp on linkage.
#pragma once

#include "kernels/narrow_walk.hpp"

namespace hedgerow::kernels {
namespace {

// All rows take one chunk of `b` before the next, so that it stays in the first cache.
template <class Wide>
void multiply_bytes(const ByteProduct& product) {
  constexpr size_t kChunk = ByteProduct::kChunk;
  const ByteProduct p = product;  // A copy cannot alias the output.
  for (size_t row = 0; row < p.rows; ++row) {
    std::int32_t total = 0;
    for (size_t k = 0; k < p.inner; ++k) total += p.a[row * p.inner + k];
    const std::int32_t start = Wide::kCentersStored ? 0 : -128 * total;
    for (size_t k = 0; k < p.columns; ++k) p.c[row * p.columns + k] = start;
  }
  for (size_t chunk = 0; chunk < p.inner; chunk += kChunk) {
    for (size_t row = 0; row < p.rows; ++row) {
      std::int8_t bytes[kChunk];
      std::memcpy(bytes, p.a + row * p.inner + chunk, kChunk);
      const auto query = block_query<Wide, kChunk>(bytes);
      for (size_t column = 0; column < p.columns; column += 16) {
        typename Wide::Ints sums[16 / Wide::kLanes];
        std::int32_t* c = p.c + row * p.columns + column;
        std::memcpy(sums, c, sizeof sums);
        add_block_dots<Wide, kChunk>(sums, p.b + chunk / kChunk * p.columns + column, query);
        std::memcpy(c, sums, sizeof sums);
      }
    }
  }
}

}  // namespace
}  // namespace hedgerow::kernels
