// Queries that each have their own few candidates, for an `Op` as in tiles.hpp, which see on
// linkage too. A few narrow rows cost less than a call, so one call takes many such runs.
#pragma once

#include "kernels/tiles.hpp"

namespace hedgerow::kernels {
namespace {

// The query's own norm is left out of a dot product's score: it is exact, and changes no rank.
template <class Op>
HEDGEROW_INLINE auto score_four(const Picked<typename Op::Query, 1>& query,
                                const Picked<typename Op::Stored, 4>& candidates, size_t width) {
  typename Op::Quad scores;
  sum_tile<Op>(query, candidates, 0, width, &scores);
  if constexpr (Op::kDot) {
    const auto& norm = candidates.norm;
    scores = Op::Quad::of(*norm[0], *norm[1], *norm[2], *norm[3]) - (scores + scores);
  }
  return scores;
}

// `Width` is that of the block, or 0 for any.
template <class Op, size_t Width>
void choose_in_runs(const Block& block, const Run* runs, uint32_t* choices) {
  using Quad = typename Op::Quad;
  using Four = Picked<typename Op::Stored, 4>;
  const size_t width = Width != 0 ? Width : block.width;
  const Side queries = block.queries;
  Side side = block.candidates;
  side.stride = width * sizeof(typename Op::Stored);
  // Finding the lowest lane is a long chain of steps. In a loop of their own, the chains overlap.
  constexpr size_t kAtOnce = 64;
  Quad firsts[kAtOnce], wheres[kAtOnce];
  size_t chosen = 0;
  for (size_t q = 0; q < queries.count; ++q) {
    const Picked<typename Op::Query, 1> query(queries, q);
    const size_t count = runs[q].count;
    const uint32_t* rows = runs[q].rows;
    // Lanes that a short run leaves spare repeat candidates, which cannot win at a later position.
    // Arithmetic picks them, because a branch would be guessed wrongly half of the time.
    const size_t second = count > 1, third = second + (count > 2), fourth = third + (count > 3);
    const uint32_t first[4] = {rows[0], rows[second], rows[third], rows[fourth]};
    side.rows = first;
    Ranking<Quad> ranking{.first = score_four<Op>(query, Four(side, 0), width),
                          .where = Quad::of(0, 1, 2, 3)};
    side.rows = rows;
    // The rest are counted from the end, so only the second four may overlap the first.
    size_t c = ((count - 1) & 3U) + 1;
    Quad positions = Quad::of(0, 1, 2, 3) + Quad::all(static_cast<double>(static_cast<int>(c)));
    for (; c < count; c += 4) {
      ranking.offer(score_four<Op>(query, Four(side, c), width), positions);
      positions = positions + Quad::all(4);
    }
    firsts[q % kAtOnce] = ranking.first;
    wheres[q % kAtOnce] = ranking.where;
    if ((q + 1) % kAtOnce != 0 && q + 1 < queries.count) continue;
    for (; chosen <= q; ++chosen) {
      const Quad scores = firsts[chosen % kAtOnce];
      const Quad where =
          Quad::if_less(scores.least(), scores, Quad::all(HUGE_VAL), wheres[chosen % kAtOnce]);
      choices[chosen] = static_cast<uint32_t>(where.least().front());
    }
  }
}

template <class Op>
void nearest_in_runs(const Block& block, const Run* runs, uint32_t* choices) {
  if (block.width == Op::kStep) return choose_in_runs<Op, Op::kStep>(block, runs, choices);
  if (block.width == 2 * Op::kStep) return choose_in_runs<Op, 2 * Op::kStep>(block, runs, choices);
  choose_in_runs<Op, 0>(block, runs, choices);
}

}  // namespace
}  // namespace hedgerow::kernels
