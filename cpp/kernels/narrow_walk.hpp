// The descent of a tree laid out as narrow_format.hpp says. See tiles.hpp on linkage.
//
// `Wide` and `Small` are vectors of 32-bit lanes, the second of four. Both have
//   zero, lower, lowest
//   add_dots(sum, stored, query)   adds to each lane the dot product of its four bytes
//   scores(keys, dots)             keys - (dots << kDotShift)
// `Wide::repeat` puts four bytes of a query in every lane, `Small::query` loads sixteen, and
// `Small::totals` adds up each of four vectors. kCentersStored says whether `add_dots` takes 128
// from each stored byte. A `Wide` with its own `Query<Width>` overloads `add_block_dots` for it.
#pragma once

#include <cstring>

#include "kernels/tiles.hpp"

namespace hedgerow::kernels {
namespace {

// Twice the dot product, above the position.
inline constexpr unsigned kDotShift = narrow::kPositionBits + 1;

HEDGEROW_INLINE std::int32_t four_bytes(const void* at) {
  std::int32_t bytes = 0;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

template <class Wide>
std::int32_t query_norm(const std::int8_t* query, size_t width) {
  std::int32_t norm = 0;
  for (size_t k = 0; k < width; ++k)
    norm += query[k] * (query[k] + (Wide::kCentersStored ? 0 : 256));
  return norm;
}

template <class Small, size_t Width>
HEDGEROW_INLINE auto score_quad(const narrow::Walker& walker, const narrow::Line& quad,
                                size_t stride) {
  decltype(Small::zero()) sums[4];
  HEDGEROW_UNROLL
  for (size_t i = 0; i < 4; ++i) {
    const std::uint8_t* row = walker.table + quad.words[8 + i] * stride;
    sums[i] = Small::zero();
    HEDGEROW_UNROLL
    for (size_t k = 0; k < Width; k += 16) {
      sums[i] = Small::add_dots(sums[i], row + k, Small::query(walker.query + k));
    }
  }
  return Small::scores(quad.words, Small::totals(sums[0], sums[1], sums[2], sums[3]));
}

template <class Wide, size_t Width>
HEDGEROW_INLINE auto block_query(const std::int8_t* query) {
  if constexpr (requires { typename Wide::template Query<Width>; }) {
    return typename Wide::template Query<Width>(query);
  } else {
    return query;
  }
}

template <class Wide, size_t Width>
HEDGEROW_INLINE void add_block_dots(typename Wide::Ints* sums, const narrow::Line* lines,
                                    const std::int8_t* query) {
  HEDGEROW_UNROLL_ALL
  for (size_t k = 0; k < Width / 4; ++k) {
    const auto columns = Wide::repeat(query + 4 * k);
    HEDGEROW_UNROLL
    for (size_t part = 0; part < 16 / Wide::kLanes; ++part) {
      sums[part] = Wide::add_dots(sums[part], lines[k].words + part * Wide::kLanes, columns);
    }
  }
}

template <class Wide, size_t Width, class Query>
HEDGEROW_INLINE auto score_block(const Query& query, const narrow::Line* block) {
  constexpr size_t kParts = 16 / Wide::kLanes;
  typename Wide::Ints sums[kParts];
  HEDGEROW_UNROLL
  for (size_t part = 0; part < kParts; ++part) sums[part] = Wide::zero();
  add_block_dots<Wide, Width>(sums, block + 2, query);
  auto best = Wide::scores(block->words, sums[0]);
  HEDGEROW_UNROLL
  for (size_t part = 1; part < kParts; ++part) {
    best = Wide::lower(best, Wide::scores(block->words + part * Wide::kLanes, sums[part]));
  }
  return best;
}

// Walkers advance in rounds, so that each one's next record loads while the others work. They are
// listed by the sort of record that they face, which spares the processor a guess at each step.
template <class Wide, class Small, size_t Width>
void walk_rounds(narrow::Walker* walkers, size_t count, size_t stride) {
  using namespace narrow;
  constexpr size_t kBlockLines = 2 + Width / 4;
  std::uint16_t at_blocks[kMaxWalkers + 1], at_quads[kMaxWalkers + 1];
  std::int32_t scores[kMaxWalkers];
  size_t blocks = 0, quads = 0;
  const auto enlist = [&](size_t index) {
    const std::uint32_t link = walkers[index].link, kind = link & kKindMask;
    at_blocks[blocks] = at_quads[quads] = static_cast<std::uint16_t>(index);
    blocks += kind > kMaxQuads;
    quads += kind - 1 < kMaxQuads;
    const Line* record = walkers[index].lines + (kind == 0 ? 0 : link >> kKindBits);
    HEDGEROW_PREFETCH(record);
  };
  for (size_t index = 0; index < count; ++index) enlist(index);

  // A list is refilled as it is read, and never faster.
  while (blocks + quads > 0) {
    const size_t due_blocks = blocks;
    blocks = 0;
    for (size_t turn = 0; turn < due_blocks; ++turn) {
      const size_t index = at_blocks[turn];
      Walker& walker = walkers[index];
      const Line* record = walker.lines + (walker.link >> kKindBits);
      const auto query = block_query<Wide, Width>(walker.query);
      auto best = score_block<Wide, Width>(query, record);
      for (size_t b = 1; b < (walker.link & kKindMask) - kMaxQuads; ++b) {
        best = Wide::lower(best, score_block<Wide, Width>(query, record + b * kBlockLines));
      }
      scores[index] = Wide::lowest(best);
      const std::uint32_t position = static_cast<std::uint32_t>(scores[index]) % kMaxCandidates;
      walker.link = record[position / 16 * kBlockLines + 1].words[position % 16];
      enlist(index);
    }
    const size_t due_quads = quads;
    quads = 0;
    for (size_t turn = 0; turn < due_quads; ++turn) {
      const size_t index = at_quads[turn];
      Walker& walker = walkers[index];
      const Line* record = walker.lines + (walker.link >> kKindBits);
      auto best = score_quad<Small, Width>(walker, record[0], stride);
      if ((walker.link & kKindMask) == 2) {
        best = Small::lower(best, score_quad<Small, Width>(walker, record[1], stride));
      }
      scores[index] = Small::lowest(best);
      const std::uint32_t position = static_cast<std::uint32_t>(scores[index]) % kMaxCandidates;
      walker.link = record[position / 4].words[4 + position % 4];
      enlist(index);
    }
  }
  for (size_t index = 0; index < count; ++index) {
    walkers[index].link >>= kKindBits;
    // A score may be negative, and the shift keeps its sign.
    // NOLINTNEXTLINE(bugprone-signed-bitwise)
    walkers[index].distance += scores[index] >> kPositionBits;
  }
}

template <class Wide, class Small>
void walk(narrow::Walker* walkers, size_t count, size_t width, size_t stride) {
  for (size_t done = 0; done < count; done += narrow::kMaxWalkers) {
    const size_t some = count - done < narrow::kMaxWalkers ? count - done : narrow::kMaxWalkers;
    if (width == 16) walk_rounds<Wide, Small, 16>(walkers + done, some, stride);
    if (width == 32) walk_rounds<Wide, Small, 32>(walkers + done, some, stride);
    if (width == 48) walk_rounds<Wide, Small, 48>(walkers + done, some, stride);
    if (width == 64) walk_rounds<Wide, Small, 64>(walkers + done, some, stride);
  }
}

}  // namespace
}  // namespace hedgerow::kernels
