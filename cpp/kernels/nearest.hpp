// The nearest candidates, ranked in 32-bit lanes, for an `Op` as in tiles.hpp, which see on linkage
// too. A whole tile then takes a few instructions to rank, where doubles take that for each Quad.
//
// `Op::totals` turns a tile's sums into one vector of `Op::Ranks`, with four lanes, one for each
// query, to a candidate. It adds in the order of `reduce`. A float that is not negative ranks as
// its bits do, so all ranks are integers. `Op::to_quad` gives the first four as scores.
#pragma once

#include "kernels/tiles.hpp"
#include "kernels/transposed.hpp"

namespace hedgerow::kernels {
namespace {

// Above every score: the bits of infinity.
inline constexpr std::int32_t kNoRank = 0x7f800000;
inline constexpr size_t kMostRanked = 64;

// Out of line, so that the compiler spills none of a tile's registers for those of its caller.
template <class Op, size_t Q, size_t C>
HEDGEROW_NOINLINE auto tile_totals(const Picked<typename Op::Query, Q>& queries, const Block& block,
                                   size_t c, Loading loading) {
  typename Op::Sum sums[Op::kTile][4];
  add_tile<Op>(queries, Picked<typename Op::Stored, C>(block.candidates, c), 0, block.width, sums,
               loading);
  return Op::totals(sums);
}

template <class Op>
class LaneRanker {
  using R = typename Op::Ranks;
  using Ints = typename R::Ints;

 public:
  HEDGEROW_INLINE LaneRanker(const Block& block, Loader& loader) : block_(block), loader_(loader) {
    const Side& side = block_.candidates;
    if constexpr (Op::kDot) {
      for (size_t c = 0; c < side.count; ++c)
        set_base(c, static_cast<std::int32_t>(side.norms[side.rows[c]]));
    } else {
      for (size_t c = 0; c < Op::kTile; ++c) set_base(side.count / Op::kTile * Op::kTile + c, 0);
    }
    for (size_t c = 0; c < Op::kTile; ++c) set_base(side.count + c, kNoRank);
  }

  // Ranks the `lanes` queries from `q` on, in tiles of Q.
  template <size_t Q>
  HEDGEROW_INLINE void rank(size_t q, size_t lanes, uint32_t* choices, Lowest* lowest) {
    const Picked<typename Op::Query, Q> queries(block_.queries, q, lanes);
    const size_t count = block_.candidates.count;
    Best best;
    size_t c = 0, ahead = q + 4;
    const Side& side = block_.queries;
    const size_t end = q + 8 < side.count ? q + 8 : side.count;
    // Each tile loads one of the next queries and one row ahead. A row in use stands for none.
    const auto loading = [&] {
      const auto* none = reinterpret_cast<const std::byte*>(queries.data[0]);
      return Loading{ahead < end ? side.base + side.rows[ahead++] * side.stride : none,
                     loader_.take(none)};
    };
    for (; c + Op::kTile <= count; c += Op::kTile) offer<Op::kTile>(queries, c, loading(), best);
    if constexpr (Op::kTile > 2) {
      if (count - c == 3) offer<3>(queries, c, loading(), best);
      if (count - c == 2) offer<2>(queries, c, loading(), best);
    }
    if (count - c == 1) offer<1>(queries, c, loading(), best);
    while (ahead < end) prefetch_row(side, ahead++);

    const Ints none = R::all(kNoRank), first = R::least(best.first);
    const Ints where = R::least(R::if_less(first, best.first, none, best.where));
    const Ints others =
        R::if_less(where, best.where, best.first, R::if_less(best.where, where, best.first, none));
    std::int32_t positions[4];
    double firsts[4], seconds[4];
    R::store_four(positions, where);
    Op::to_quad(first).store(firsts);
    Op::to_quad(R::least(R::min(others, best.second))).store(seconds);
    HEDGEROW_UNROLL
    for (size_t i = 0; i < Q; ++i) {
      if (i >= lanes) break;
      const double norm = Op::kDot ? *queries.norm[i] : 0;
      choices[q + i] = static_cast<uint32_t>(positions[i]);
      lowest[q + i] = {firsts[i] + norm, count > 1 ? seconds[i] + norm : HUGE_VAL};
    }
  }

 private:
  struct Best {
    Ints first = R::all(kNoRank), second = R::all(kNoRank);
    Ints where = R::positions(), position = R::positions();
  };

  HEDGEROW_INLINE void set_base(size_t c, std::int32_t value) {
    for (size_t i = 0; i < 4; ++i) bases_[4 * c + i] = value;
  }

  template <size_t C, size_t Q>
  HEDGEROW_INLINE void offer(const Picked<typename Op::Query, Q>& queries, size_t c,
                             Loading loading, Best& best) {
    Ints ranks = tile_totals<Op, Q, C>(queries, block_, c, loading);
    if constexpr (Op::kDot) {
      ranks = R::subtract(R::load(bases_ + 4 * c), R::add(ranks, ranks));
    } else if constexpr (C < Op::kTile) {
      ranks = R::add(R::load(bases_ + 4 * c), ranks);
    }
    best.second = R::min(best.second, R::max(best.first, ranks));
    best.where = R::if_less(ranks, best.first, best.position, best.where);
    best.first = R::min(best.first, ranks);
    best.position = R::add(best.position, R::all(Op::kTile));
  }

  const Block& block_;
  Loader& loader_;
  // For each lane of each candidate, what its sum is taken from or added to.
  alignas(kCacheLine) std::int32_t bases_[4 * (kMostRanked + Op::kTile)];
};

template <class Op>
void nearest(const Block& block, uint32_t* choices, Lowest* lowest) {
  Loader loader(block);
  size_t q = 0;
  [[maybe_unused]] const size_t count = block.queries.count;
  if constexpr (requires { requires Op::kTransposes && Op::kLaneOrder[0] == 0; }) {
    if (count >= kFewestTransposed && block.candidates.count <= kMostTransposedCandidates)
      q = rank_transposed<Op>(block, choices, lowest);
  }
  if constexpr (requires { typename Op::Ranks; }) {
    // Half a chunk leaves room to double a dot product.
    if (q + 1 < count && block.candidates.count <= kMostRanked && block.width <= Op::kChunk / 2) {
      LaneRanker<Op> ranker(block, loader);
      for (; q + 2 < count; q += 4)
        ranker.template rank<4>(q, count - q < 4 ? 3 : 4, choices, lowest);
      if (q + 2 == count) {
        ranker.template rank<2>(q, 2, choices, lowest);
        q += 2;
      }
    }
  }
  BlockScorer<Op, false>(block, loader, choices, lowest, nullptr).run(q);
}

}  // namespace
}  // namespace hedgerow::kernels
