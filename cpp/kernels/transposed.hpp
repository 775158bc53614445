// The nearest candidates among narrow float rows, with one query in each lane. Adding up a vector's
// lanes costs more than such a row's arithmetic, and this way there is none of it.
//
// For the squared distance on an `Op` as in nearest.hpp, with `transpose`, `plus` and `ranks`. The
// columns are added in the order of `reduce`. See tiles.hpp on linkage.
#pragma once

#include <cstring>

#include "kernels/tiles.hpp"

namespace hedgerow::kernels {
namespace {

inline constexpr size_t kWidestTransposed = 32;
// Fewer queries than this are faster in tiles.
inline constexpr size_t kFewestTransposed = 4;

// The sum of squares of what would be `Count` lanes, from `first` on, of an ordinary tile.
template <class Op, size_t Width, size_t Count>
HEDGEROW_INLINE auto sum_lanes(const typename Op::Vector* columns, const float* row, size_t first) {
  if constexpr (Count == 1) {
    const auto difference = Op::subtract(columns[first], Op::all(row[first]));
    auto sum = Op::multiply(difference, difference);
    HEDGEROW_UNROLL
    for (size_t k = first + Op::kStep; k < Width; k += Op::kStep)
      sum = Op::add_square(sum, Op::subtract(columns[k], Op::all(row[k])));
    return sum;
  } else if constexpr (Count == 4) {
    return Op::plus(Op::plus(sum_lanes<Op, Width, 1>(columns, row, first),
                             sum_lanes<Op, Width, 1>(columns, row, first + 2)),
                    Op::plus(sum_lanes<Op, Width, 1>(columns, row, first + 1),
                             sum_lanes<Op, Width, 1>(columns, row, first + 3)));
  } else {
    return Op::plus(sum_lanes<Op, Width, Count / 2>(columns, row, first),
                    sum_lanes<Op, Width, Count / 2>(columns, row, first + Count / 2));
  }
}

// Takes queries from the first on, while enough are left. Returns how many.
template <class Op, size_t Width = Op::kStep>
size_t rank_transposed(const Block& block, uint32_t* choices, Lowest* lowest) {
  if (block.width != Width) {
    if constexpr (Width < kWidestTransposed)
      return rank_transposed<Op, Width + Op::kStep>(block, choices, lowest);
    return 0;
  }
  using R = typename Op::Ranks;
  constexpr size_t kLanes = Op::kStep;
  const Side queries = block.queries, candidates = block.candidates;
  const auto row_of = [](const Side& side, size_t index) {
    return reinterpret_cast<const float*>(side.base) + size_t{side.rows[index]} * Width;
  };
  size_t q = 0;
  while (q + kFewestTransposed <= queries.count) {
    const size_t lanes = queries.count - q < kLanes ? queries.count - q : kLanes;
    typename Op::Vector columns[Width];
    HEDGEROW_UNROLL
    for (size_t k = 0; k < Width; k += kLanes) {
      HEDGEROW_UNROLL_ALL
      for (size_t i = 0; i < kLanes; ++i)
        columns[k + i] = Op::load(row_of(queries, q + (i < lanes ? i : 0)) + k);
      Op::transpose(columns + k);
    }
    auto first = R::all(kNoRank), second = first, where = R::all(0), position = where;
    for (size_t c = 0; c < candidates.count; ++c) {
      const auto ranks = Op::ranks(sum_lanes<Op, Width, kLanes>(columns, row_of(candidates, c), 0));
      second = R::min(second, R::max(first, ranks));
      where = R::if_less(ranks, first, position, where);
      first = R::min(first, ranks);
      position = R::add(position, R::all(1));
    }
    uint32_t positions[kLanes];
    float firsts[kLanes], seconds[kLanes];
    std::memcpy(positions, &where, sizeof positions);
    std::memcpy(firsts, &first, sizeof firsts);
    std::memcpy(seconds, &second, sizeof seconds);
    for (size_t i = 0; i < lanes; ++i, ++q) {
      choices[q] = positions[i];
      lowest[q] = {firsts[i], seconds[i]};
    }
  }
  return q;
}

}  // namespace
}  // namespace hedgerow::kernels
