// The nearest candidates among narrow float rows, with one query in each lane. Adding up a vector's
// lanes costs more than such a row's arithmetic, and this way there is none of it.
//
// For the squared distance on an `Op` as in tiles.hpp that also has `transpose`, `plus`, `min`,
// `max` and `if_less` on its vectors, and `kLaneOrder`: `reduce` adds lanes pairwise in that order,
// and so does this. See tiles.hpp on linkage.
#pragma once

#include "kernels/tiles.hpp"

namespace hedgerow::kernels {
namespace {

inline constexpr size_t kWidestTransposed = 32;
// A float must hold each position.
inline constexpr size_t kMostTransposedCandidates = size_t{1} << 24U;
// Fewer queries than this are faster in tiles.
inline constexpr size_t kFewestTransposed = 4;

// The sum of `Count` of the lanes that an ordinary tile would have.
template <class Op, size_t Width, size_t First, size_t Count>
HEDGEROW_INLINE auto sum_lanes(const typename Op::Vector* columns, const typename Op::Stored* row) {
  if constexpr (Count == 1) {
    constexpr size_t kLane = Op::kLaneOrder[First];
    const auto difference = Op::subtract(columns[kLane], Op::all(row[kLane]));
    auto sum = Op::multiply(difference, difference);
    HEDGEROW_UNROLL_ALL
    for (size_t k = kLane + Op::kStep; k < Width; k += Op::kStep)
      sum = Op::add_square(sum, Op::subtract(columns[k], Op::all(row[k])));
    return sum;
  } else {
    return Op::plus(sum_lanes<Op, Width, First, Count / 2>(columns, row),
                    sum_lanes<Op, Width, First + Count / 2, Count / 2>(columns, row));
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
  using Element = typename Op::Stored;
  constexpr size_t kLanes = Op::kStep;
  const Side queries = block.queries, candidates = block.candidates;
  const auto row_of = [](const Side& side, size_t index) {
    return reinterpret_cast<const Element*>(side.base) + size_t{side.rows[index]} * Width;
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
    auto first = Op::all(HUGE_VALF), second = first, where = Op::all(0), position = where;
    for (size_t c = 0; c < candidates.count; ++c) {
      const auto scores = sum_lanes<Op, Width, 0, kLanes>(columns, row_of(candidates, c));
      second = Op::min(second, Op::max(first, scores));
      where = Op::if_less(scores, first, position, where);
      first = Op::min(first, scores);
      position = Op::plus(position, Op::all(1));
    }
    Element positions[kLanes], firsts[kLanes], seconds[kLanes];
    Op::store(positions, where);
    Op::store(firsts, first);
    Op::store(seconds, second);
    for (size_t i = 0; i < lanes; ++i, ++q) {
      choices[q] = static_cast<uint32_t>(positions[i]);
      lowest[q] = {firsts[i], seconds[i]};
    }
  }
  return q;
}

}  // namespace
}  // namespace hedgerow::kernels
