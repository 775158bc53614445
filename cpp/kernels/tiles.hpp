// The loops that all instruction sets share. Everything here has internal linkage and calls no
// library template, so the linker cannot hand one instruction set's copy to another.
//
// An `Op` describes one distance on one instruction set:
//   Query, Stored    element types
//   Sum, Quad        a vector of partial sums; four doubles
//   kStep, kTile     elements in a load; candidates in a tile of four queries
//   kChunk           the most elements that one Sum can take without overflow
//   kDot             whether the sum is a dot product, which the norms turn into a distance
//   zero, query, stored, add, reduce, and optionally reduce_tile, which must equal four of reduce
#pragma once

#include <cmath>

#include "kernels/kernels.hpp"

#if defined(__GNUC__)
#define HEDGEROW_INLINE inline __attribute__((always_inline))
#define HEDGEROW_NOINLINE __attribute__((noinline))
#define HEDGEROW_UNROLL _Pragma("GCC unroll 4")
#define HEDGEROW_UNROLL_ALL _Pragma("GCC unroll 16")
#define HEDGEROW_NO_UNROLL _Pragma("GCC unroll 1")
#define HEDGEROW_PREFETCH(address) __builtin_prefetch(address)
#define HEDGEROW_PREFETCH_FAR(address) __builtin_prefetch(address, 0, 2)
#else
#define HEDGEROW_INLINE __forceinline
#define HEDGEROW_NOINLINE __declspec(noinline)
#define HEDGEROW_UNROLL
#define HEDGEROW_UNROLL_ALL
#define HEDGEROW_NO_UNROLL
#define HEDGEROW_PREFETCH(address) static_cast<void>(address)
#define HEDGEROW_PREFETCH_FAR(address) static_cast<void>(address)
#endif

namespace hedgerow::kernels {
namespace {

using std::size_t;
using std::uint32_t;

inline constexpr size_t kNoChunks = ~size_t{0};
inline constexpr size_t kByteChunk = 32768;
inline constexpr size_t kCacheLine = 64;

// Keeps a vector in a register. GCC would load it again for each use.
template <class Vector>
HEDGEROW_INLINE Vector pinned(Vector vector) {
#if defined(__GNUC__) && !defined(__clang__) && defined(__AVX2__) && !defined(HEDGEROW_SIMDE)
  if constexpr (!__is_class(Vector) && sizeof(Vector) >= 16) __asm__("" : "+v"(vector));
#endif
  return vector;
}

// Rows `first` onward of a side. Past its end, the last row is repeated.
template <class Element, size_t Count>
struct Picked {
  HEDGEROW_INLINE Picked(const Side& side, size_t first, size_t available = Count) {
    HEDGEROW_UNROLL
    for (size_t i = 0; i < Count; ++i) {
      const size_t row = side.rows[first + (i < available ? i : available - 1)];
      data[i] = reinterpret_cast<const Element*>(side.base + row * side.stride);
      norm[i] = side.norms + row;
    }
  }

  const Element* data[Count];
  const double* norm[Count];
};

HEDGEROW_INLINE void prefetch_row(const Side& side, size_t index) {
  if (index >= side.count) return;
  const std::byte* row = side.base + side.rows[index] * side.stride;
  for (size_t at = 0; at < side.stride; at += kCacheLine) HEDGEROW_PREFETCH(row + at);
}

// Asks for a block's rows `ahead`, one at a time: all at once, they would stall the processor.
class Loader {
 public:
  HEDGEROW_INLINE explicit Loader(const Block& block)
      : base_(block.candidates.base),
        stride_(block.candidates.stride),
        left_{block.ahead.rows, block.ahead.count} {}

  // The next row, for the caller to ask for.
  HEDGEROW_INLINE const std::byte* take(const std::byte* none) {
    if (left_.count == 0) return none;
    --left_.count;
    return base_ + *left_.rows++ * stride_;
  }
  HEDGEROW_INLINE void next() {
    const std::byte* row = take(nullptr);
    if (row == nullptr) return;
    for (size_t at = 0; at < stride_; at += kCacheLine) HEDGEROW_PREFETCH_FAR(row + at);
  }
  HEDGEROW_INLINE void finish() {
    while (left_.count > 0) next();
  }

 private:
  const std::byte* base_;
  size_t stride_;
  Run left_;
};

// Two rows that a tile asks for, column by column, as it goes.
struct Loading {
  const std::byte* query;
  const std::byte* stored;
};

struct NoLoading {};

// Sums the columns [begin, end) into s[candidate][query]. The rest of `s` is zero.
template <class Op, size_t Q, size_t C, size_t Candidates, size_t Queries, class Load = NoLoading>
HEDGEROW_INLINE void add_tile(const Picked<typename Op::Query, Q>& queries,
                              const Picked<typename Op::Stored, C>& candidates, size_t begin,
                              size_t end, typename Op::Sum (&s)[Candidates][Queries],
                              [[maybe_unused]] Load loading = {}) {
  HEDGEROW_UNROLL
  for (size_t c = 0; c < Candidates; ++c) {
    HEDGEROW_UNROLL
    for (size_t q = 0; q < Queries; ++q) s[c][q] = Op::zero();
  }
  size_t k = begin;
  do {
    if constexpr (requires { loading.query; }) {
      HEDGEROW_PREFETCH(loading.query + k * sizeof(typename Op::Query));
      HEDGEROW_PREFETCH_FAR(loading.stored + k * sizeof(typename Op::Stored));
    }
    decltype(Op::stored(candidates.data[0], candidates.norm[0])) stored[C];
    HEDGEROW_UNROLL
    for (size_t c = 0; c < C; ++c)
      stored[c] = pinned(Op::stored(candidates.data[c] + k, candidates.norm[c]));
    HEDGEROW_UNROLL
    for (size_t q = 0; q < Q; ++q) {
      const auto query = pinned(Op::query(queries.data[q] + k));
      HEDGEROW_UNROLL
      for (size_t c = 0; c < C; ++c) s[c][q] = Op::add(s[c][q], query, stored[c]);
    }
    k += Op::kStep;
  } while (k < end);
}

// Four queries give one Quad for each candidate. One query gives one Quad, of its candidates.
template <class Op, size_t Q, size_t C>
HEDGEROW_INLINE void sum_tile(const Picked<typename Op::Query, Q>& queries,
                              const Picked<typename Op::Stored, C>& candidates, size_t begin,
                              size_t end, typename Op::Quad* out) {
  typename Op::Sum s[C][Q];
  add_tile<Op>(queries, candidates, begin, end, s);
  if constexpr (Q == 1) {
    out[0] = Op::reduce(s[0][0], s[1 % C][0], s[2 % C][0], s[3 % C][0]);
  } else if constexpr (requires { Op::reduce_tile(s, out); }) {
    Op::reduce_tile(s, out);
  } else {
    HEDGEROW_UNROLL
    for (size_t c = 0; c < C; ++c) out[c] = Op::reduce(s[c][0], s[c][1], s[c][2], s[c][3]);
  }
}

// The lowest scores so far, and where the lowest was, in each of four lanes.
template <class Quad>
struct Ranking {
  HEDGEROW_INLINE void offer(Quad score, Quad position) {
    second = Quad::min(second, Quad::max(first, score));
    where = Quad::if_less(score, first, position, where);
    first = Quad::min(first, score);
  }

  Quad first = Quad::all(HUGE_VAL);
  Quad second = Quad::all(HUGE_VAL);
  Quad where = Quad::all(0);
};

// If `Full`, it writes every score.
template <class Op, bool Full>
class BlockScorer {
  using Quad = typename Op::Quad;
  using Four = Picked<typename Op::Query, 4>;
  using One = Picked<typename Op::Query, 1>;

 public:
  BlockScorer(const Block& block, Loader& loader, uint32_t* choices, Lowest* lowest, double* scores)
      : block_(block), loader_(loader), choices_(choices), lowest_(lowest), scores_(scores) {}

  // Takes the queries from `q` on.
  HEDGEROW_INLINE void run(size_t q) {
    const size_t count = block_.queries.count;
    // Only the loop for one query pays for rows so wide that their sums overflow.
    if (block_.width <= Op::kChunk) {
      for (; q + 1 < count; q += 4) four_queries(q, count - q < 4 ? count - q : 4);
    }
    for (; q < count; ++q) one_query(q);
    loader_.finish();
  }

 private:
  // A group of `lanes` queries, up to four, on its way through the candidates.
  struct Group {
    Four queries;
    size_t first;
    size_t lanes;
    Quad norms = Quad::all(0);
    Quad position = Quad::all(0);
    Ranking<Quad> ranking = {};
  };

  HEDGEROW_INLINE void four_queries(size_t q, size_t lanes) {
    Group group{Four(block_.queries, q, lanes), q, lanes};
    if constexpr (Op::kDot) {
      const auto& norm = group.queries.norm;
      group.norms = Quad::of(*norm[0], *norm[1], *norm[2], *norm[3]);
    }
    const size_t count = block_.candidates.count;
    size_t c = 0;
    size_t ahead = q + 4;
    for (; c + Op::kTile <= count; c += Op::kTile) {
      if (ahead < q + 8) prefetch_row(block_.queries, ahead++);
      loader_.next();
      four_against<Op::kTile>(group, c);
    }
    while (ahead < q + 8) prefetch_row(block_.queries, ahead++);
    if constexpr (Op::kTile > 2) {
      if (c + 2 <= count) {
        four_against<2>(group, c);
        c += 2;
      }
    }
    if (c < count) four_against<1>(group, c);

    double where[4], first[4], second[4];
    group.ranking.where.store(where);
    group.ranking.first.store(first);
    group.ranking.second.store(second);
    for (size_t i = 0; i < lanes; ++i) {
      choices_[q + i] = static_cast<uint32_t>(where[i]);
      lowest_[q + i] = {first[i], second[i]};
    }
  }

  template <size_t C>
  HEDGEROW_INLINE void four_against(Group& group, size_t c) {
    const Picked<typename Op::Stored, C> candidates(block_.candidates, c);
    Quad sums[C];
    sum_tile<Op>(group.queries, candidates, 0, block_.width, sums);
    HEDGEROW_UNROLL
    for (size_t i = 0; i < C; ++i) {
      Quad score = sums[i];
      if constexpr (Op::kDot)
        score = group.norms + Quad::all(*candidates.norm[i]) - (score + score);
      group.ranking.offer(score, group.position);
      group.position = group.position + Quad::all(1);
      if constexpr (Full)
        store(score, scores_ + (c + i) * block_.queries.count + group.first, group.lanes, 1);
    }
  }

  static HEDGEROW_INLINE void store(Quad scores, double* out, size_t lanes, size_t pitch) {
    if (lanes == 4 && pitch == 1) return scores.store(out);
    double values[4];
    scores.store(values);
    out[0] = values[0];
    if (lanes > 1) out[pitch] = values[1];
    if (lanes > 2) out[2 * pitch] = values[2];
    if (lanes > 3) out[3 * pitch] = values[3];
  }

  HEDGEROW_INLINE void one_query(size_t q) {
    const One query(block_.queries, q);
    Ranking<Quad> ranking;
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
    // The winner's lane is told by its position: lanes that saw nothing hold infinity anyway.
    const Quad others = Quad::if_less(where, ranking.where, ranking.first,
                                      Quad::if_less(ranking.where, where, ranking.first, never));
    lowest_[q] = {least.front(), Quad::min(others, ranking.second).least().front()};
  }

  template <size_t C>
  HEDGEROW_INLINE void one_against(const One& query, size_t q, size_t c, Quad& positions,
                                   Ranking<Quad>& ranking) {
    const Picked<typename Op::Stored, C> candidates(block_.candidates, c);
    const size_t width = block_.width;
    Quad scores;
    sum_tile<Op>(query, candidates, 0, width < Op::kChunk ? width : Op::kChunk, &scores);
    if constexpr (Op::kChunk != kNoChunks) {
      for (size_t begin = Op::kChunk; begin < width; begin += Op::kChunk) {
        Quad part;
        sum_tile<Op>(query, candidates, begin,
                     width - begin < Op::kChunk ? width : begin + Op::kChunk, &part);
        scores = scores + part;
      }
    }
    if constexpr (Op::kDot) {
      const auto& norm = candidates.norm;
      const Quad norms = Quad::of(*norm[0], *norm[1 % C], *norm[2 % C], *norm[3 % C]);
      scores = Quad::all(*query.norm[0]) + norms - (scores + scores);
    }
    if constexpr (C < 4) {
      scores = scores + Quad::of(0, C > 1 ? 0 : HUGE_VAL, C > 2 ? 0 : HUGE_VAL, HUGE_VAL);
    }
    ranking.offer(scores, positions);
    positions = positions + Quad::all(4);
    if constexpr (Full)
      store(scores, scores_ + c * block_.queries.count + q, C, block_.queries.count);
  }

  const Block block_;
  Loader& loader_;
  uint32_t* choices_;
  Lowest* lowest_;
  double* scores_;
};

}  // namespace
}  // namespace hedgerow::kernels
