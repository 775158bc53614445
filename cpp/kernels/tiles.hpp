// The loops that all instruction sets share. Everything here has internal linkage and calls no
// library template, so the linker cannot hand one instruction set's copy to another.
//
// An `Op` describes one distance on one instruction set:
//   Query, Stored    element types
//   Sum, Quad        a vector of partial sums; four doubles
//   kStep, kTile     elements in a load; candidates in a tile of four queries
//   kChunk           the most elements that one Sum can take without overflow
//   kDot             whether the sum is a dot product, which the terms turn into a distance
//   zero, query, stored, add, reduce
#pragma once

#include <cmath>

#include "kernels/kernels.hpp"

#if defined(__GNUC__)
#define HEDGEROW_INLINE inline __attribute__((always_inline))
#define HEDGEROW_UNROLL _Pragma("GCC unroll 4")
#define HEDGEROW_PREFETCH(address) __builtin_prefetch(address)
#else
#define HEDGEROW_INLINE __forceinline
#define HEDGEROW_UNROLL
#define HEDGEROW_PREFETCH(address) static_cast<void>(address)
#endif

namespace hedgerow::kernels {
namespace {

using std::size_t;
using std::uint32_t;

inline constexpr size_t kNoChunks = ~size_t{0};
inline constexpr size_t kByteChunk = 32768;
inline constexpr size_t kCacheLine = 64;

template <class Element, size_t Count>
struct Picked {
  HEDGEROW_INLINE Picked(const Side& side, size_t first) {
    HEDGEROW_UNROLL
    for (size_t i = 0; i < Count; ++i) {
      const size_t row = side.rows[first + i];
      data[i] = reinterpret_cast<const Element*>(side.base + row * side.stride);
      term[i] = side.terms + row;
    }
  }

  const Element* data[Count];
  const double* term[Count];
};

// sums[c][q] over the columns [begin, end).
template <class Op, size_t Q, size_t C>
HEDGEROW_INLINE void accumulate(const Picked<typename Op::Query, Q>& queries,
                                const Picked<typename Op::Stored, C>& candidates, size_t begin,
                                size_t end, typename Op::Sum (&sums)[C][Q]) {
  HEDGEROW_UNROLL
  for (size_t c = 0; c < C; ++c) {
    HEDGEROW_UNROLL
    for (size_t q = 0; q < Q; ++q) sums[c][q] = Op::zero();
  }
  size_t k = begin;
  do {
    decltype(Op::stored(candidates.data[0], candidates.term[0])) stored[C];
    HEDGEROW_UNROLL
    for (size_t c = 0; c < C; ++c)
      stored[c] = Op::stored(candidates.data[c] + k, candidates.term[c]);
    HEDGEROW_UNROLL
    for (size_t q = 0; q < Q; ++q) {
      const auto query = Op::query(queries.data[q] + k);
      HEDGEROW_UNROLL
      for (size_t c = 0; c < C; ++c) sums[c][q] = Op::add(sums[c][q], query, stored[c]);
    }
    k += Op::kStep;
  } while (k < end);
}

// Four queries give one Quad for each candidate. One query gives one Quad, of its candidates.
template <class Op, size_t Q, size_t C>
HEDGEROW_INLINE void score_tile(const Picked<typename Op::Query, Q>& queries,
                                const Picked<typename Op::Stored, C>& candidates, size_t width,
                                typename Op::Quad* out) {
  using Quad = typename Op::Quad;
  constexpr size_t kQuads = Q == 1 ? 1 : C;
  size_t begin = 0;
  do {
    const size_t end =
        Op::kChunk == kNoChunks || width - begin <= Op::kChunk ? width : begin + Op::kChunk;
    typename Op::Sum s[C][Q];
    accumulate<Op>(queries, candidates, begin, end, s);
    HEDGEROW_UNROLL
    for (size_t c = 0; c < kQuads; ++c) {
      Quad part;
      if constexpr (Q == 1) {
        part = Op::reduce(s[0][0], s[1 % C][0], s[2 % C][0], s[3 % C][0]);
      } else {
        part = Op::reduce(s[c][0], s[c][1], s[c][2], s[c][3]);
      }
      out[c] = begin == 0 ? part : out[c] + part;
    }
    begin = end;
  } while (begin < width);
  if constexpr (Op::kDot) {
    const auto& qt = queries.term;
    const auto& ct = candidates.term;
    const Quad own = Quad::of(*qt[0], *qt[1 % Q], *qt[2 % Q], *qt[3 % Q]);
    HEDGEROW_UNROLL
    for (size_t c = 0; c < kQuads; ++c) {
      const Quad other =
          Q == 1 ? Quad::of(*ct[0], *ct[1 % C], *ct[2 % C], *ct[3 % C]) : Quad::all(*ct[c]);
      out[c] = own + other - (out[c] + out[c]);
    }
  }
}

// The lowest scores so far, and where the lowest was, in each of four lanes.
template <class Quad, bool Full>
struct Ranking {
  HEDGEROW_INLINE void offer(Quad score, Quad position) {
    if constexpr (Full) second = Quad::min(second, Quad::max(first, score));
    where = Quad::if_less(score, first, position, where);
    first = Quad::min(first, score);
  }

  Quad first = Quad::all(HUGE_VAL);
  Quad second = Quad::all(HUGE_VAL);
  Quad where = Quad::all(0);
};

template <class Op, bool Full>
class BlockScorer {
  using Quad = typename Op::Quad;
  using Four = Picked<typename Op::Query, 4>;
  using One = Picked<typename Op::Query, 1>;

 public:
  BlockScorer(const Block& block, uint32_t* choices, Lowest* lowest, double* scores)
      : block_(block), choices_(choices), lowest_(lowest), scores_(scores) {}

  HEDGEROW_INLINE void run() {
    size_t q = 0;
    for (; q + 4 <= block_.queries.count; q += 4) four_queries(q);
    for (; q < block_.queries.count; ++q) one_query(q);
  }

 private:
  HEDGEROW_INLINE void four_queries(size_t q) {
    const Four queries(block_.queries, q);
    Ranking<Quad, Full> ranking;
    Quad position = Quad::all(0);
    const size_t count = block_.candidates.count;
    size_t c = 0;
    for (; c + Op::kTile <= count; c += Op::kTile) {
      if (c < 4 * Op::kTile) prefetch_query(q + 4 + c / Op::kTile);
      four_against<Op::kTile>(queries, q, c, position, ranking);
    }
    for (size_t next = c / Op::kTile; next < 4; ++next) prefetch_query(q + 4 + next);
    for (; c < count; ++c) four_against<1>(queries, q, c, position, ranking);

    double where[4], first[4], second[4];
    ranking.where.store(where);
    ranking.first.store(first);
    ranking.second.store(second);
    for (size_t i = 0; i < 4; ++i) {
      choices_[q + i] = static_cast<uint32_t>(where[i]);
      if constexpr (Full) lowest_[q + i] = {first[i], second[i]};
    }
  }

  template <size_t C>
  HEDGEROW_INLINE void four_against(const Four& queries, size_t q, size_t c, Quad& position,
                                    Ranking<Quad, Full>& ranking) {
    Quad scores[C]{};
    score_tile<Op>(queries, Picked<typename Op::Stored, C>(block_.candidates, c), block_.width,
                   scores);
    HEDGEROW_UNROLL
    for (size_t i = 0; i < C; ++i) {
      ranking.offer(scores[i], position);
      position = position + Quad::all(1);
      if constexpr (Full) scores[i].store(scores_ + (c + i) * block_.queries.count + q);
    }
  }

  HEDGEROW_INLINE void one_query(size_t q) {
    const One query(block_.queries, q);
    Ranking<Quad, Full> ranking;
    Quad positions = Quad::of(0, 1, 2, 3);
    const size_t count = block_.candidates.count;
    size_t c = 0;
    for (; c + 4 <= count; c += 4) one_against<4>(query, q, c, positions, ranking);
    if (count - c == 3) one_against<3>(query, q, c, positions, ranking);
    if (count - c == 2) one_against<2>(query, q, c, positions, ranking);
    if (count - c == 1) one_against<1>(query, q, c, positions, ranking);

    const Quad least = ranking.first.least();
    const Quad never = Quad::all(HUGE_VAL);
    const Quad where = Quad::if_less(least, ranking.first, never, ranking.where).least();
    choices_[q] = static_cast<uint32_t>(where.front());
    if constexpr (Full) {
      const Quad others = Quad::if_less(where, ranking.where, ranking.first,
                                        Quad::if_less(ranking.where, where, ranking.first, never));
      // The winner's lane is told by its position: lanes that saw nothing hold infinity anyway.
      lowest_[q] = {least.front(), Quad::min(others, ranking.second).least().front()};
    }
  }

  template <size_t C>
  HEDGEROW_INLINE void one_against(const One& query, size_t q, size_t c, Quad& positions,
                                   Ranking<Quad, Full>& ranking) {
    Quad scores{};
    score_tile<Op>(query, Picked<typename Op::Stored, C>(block_.candidates, c), block_.width,
                   &scores);
    if constexpr (C < 4) {
      scores = scores + Quad::of(0, C > 1 ? 0 : HUGE_VAL, C > 2 ? 0 : HUGE_VAL, HUGE_VAL);
    }
    ranking.offer(scores, positions);
    positions = positions + Quad::all(4);
    if constexpr (Full) {
      double values[4];
      scores.store(values);
      for (size_t i = 0; i < C; ++i) scores_[(c + i) * block_.queries.count + q] = values[i];
    }
  }

  HEDGEROW_INLINE void prefetch_query(size_t q) const {
    const Side& side = block_.queries;
    if (q >= side.count) return;
    const std::byte* row = side.base + side.rows[q] * side.stride;
    for (size_t at = 0; at < side.stride; at += kCacheLine) HEDGEROW_PREFETCH(row + at);
  }

  const Block block_;
  uint32_t* choices_;
  Lowest* lowest_;
  double* scores_;
};

template <class Op>
constexpr Kernel make_kernel() noexcept {
  return {[](const Block& block, uint32_t* choices) {
            BlockScorer<Op, false>(block, choices, nullptr, nullptr).run();
          },
          [](const Block& block, uint32_t* choices, Lowest* lowest, double* scores) {
            BlockScorer<Op, true>(block, choices, lowest, scores).run();
          },
          Op::kStep};
}

}  // namespace
}  // namespace hedgerow::kernels
