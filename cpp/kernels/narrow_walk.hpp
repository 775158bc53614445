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
  // Vectors of one step, since longer ones would leave a narrow row to a scalar loop.
  std::int32_t norm = 0;
  for (size_t first = 0; first < width; first += narrow::kWidthStep) {
    HEDGEROW_NO_UNROLL
    for (size_t k = 0; k < narrow::kWidthStep; ++k) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number.
      const std::int16_t own = query[first + k];
      norm += own * static_cast<std::int16_t>(own + (Wide::kCentersStored ? 0 : 256));
    }
  }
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

// Calls `action.operator()<Kind>()` for each kind of record.
template <class Action>
HEDGEROW_INLINE void each_kind(const Action& action) {
  static_assert(narrow::kMaxQuads + narrow::kMaxCandidates / 16 == 6);
  action.template operator()<6>();
  action.template operator()<5>();
  action.template operator()<4>();
  action.template operator()<3>();
  action.template operator()<2>();
  action.template operator()<1>();
}

// A walker in a list: where it lies among the walkers, in bytes, and the link that it follows.
struct Listed {
  uint32_t offset, link;
};

// The lists of one round, by the kind of record that their walkers face.
class Lists {
 public:
  // The sizes lie side by side in one register, a byte each.
  using Sizes = std::uint64_t;
  static constexpr size_t kRoom = 256;
  static_assert(narrow::kMaxWalkers < kRoom && narrow::kKindBits == 3);

  static HEDGEROW_INLINE size_t size(Sizes sizes, size_t kind) {
    return static_cast<std::uint8_t>(sizes >> (8 * kind));
  }
  HEDGEROW_INLINE const Listed* of(size_t kind) const { return items_ + kind * kRoom; }
  HEDGEROW_INLINE void add(Sizes& sizes, uint32_t offset, uint32_t link) {
    const size_t kind = link & narrow::kKindMask;
    Listed& item = items_[kind * kRoom + size(sizes, kind)];
    item.offset = offset;
    item.link = link;
    sizes += Sizes{1} << (8 * kind);
  }

 private:
  Listed items_[narrow::kKindMask * kRoom];
};

HEDGEROW_INLINE narrow::Walker& walker_at(narrow::Walker* walkers, size_t offset) {
  return *reinterpret_cast<narrow::Walker*>(reinterpret_cast<char*>(walkers) + offset);
}

// A walker's step at a record of one kind.
template <class Wide, class Small, size_t Width, uint32_t Kind>
struct Step {
  static constexpr bool kHasQuads = Kind <= narrow::kMaxQuads;
  static constexpr size_t kBlockLines = 2 + Width / 4;

  // With the kind known, the processor finds this as part of a load.
  static HEDGEROW_INLINE const narrow::Line* record_of(const narrow::Walker& walker, size_t link) {
    constexpr size_t kScale = sizeof(narrow::Line) >> narrow::kKindBits;
    const char* lines = reinterpret_cast<const char*>(walker.lines);
    return reinterpret_cast<const narrow::Line*>(lines + (link - Kind) * kScale);
  }

  // Few walkers pass a small record, so it is seldom in the cache. Its first line is on its way.
  static HEDGEROW_INLINE void prefetch(const narrow::Walker& walker, size_t link, size_t stride) {
    const narrow::Line* record = record_of(walker, link);
    if constexpr (kHasQuads) {
      HEDGEROW_UNROLL_ALL
      for (size_t i = 0; i < size_t{4} * Kind; ++i) {
        HEDGEROW_PREFETCH(walker.table + record[i / 4].words[8 + i % 4] * stride);
      }
    } else if constexpr (Kind == narrow::kMaxQuads + 1) {
      HEDGEROW_UNROLL_ALL
      for (size_t i = 2; i < kBlockLines; ++i) HEDGEROW_PREFETCH(record + i);
    }
  }

  static HEDGEROW_INLINE std::int32_t lowest_score(const narrow::Walker& walker, size_t link,
                                                   size_t stride) {
    const narrow::Line* record = record_of(walker, link);
    if constexpr (kHasQuads) {
      auto best = score_quad<Small, Width>(walker, record[0], stride);
      if (Kind == 2) best = Small::lower(best, score_quad<Small, Width>(walker, record[1], stride));
      return Small::lowest(best);
    } else {
      const auto query = block_query<Wide, Width>(walker.query);
      auto best = score_block<Wide, Width>(query, record);
      HEDGEROW_UNROLL
      for (size_t b = 1; b < Kind - narrow::kMaxQuads; ++b) {
        best = Wide::lower(best, score_block<Wide, Width>(query, record + b * kBlockLines));
      }
      return Wide::lowest(best);
    }
  }

  static HEDGEROW_INLINE uint32_t next_link(const narrow::Walker& walker, size_t link,
                                            uint32_t score) {
    constexpr size_t kEach = kHasQuads ? 4 : 16;
    constexpr bool kHasOne = Kind == 1 || Kind == narrow::kMaxQuads + 1;
    const size_t position = score % narrow::kMaxCandidates;
    const size_t part = kHasOne ? 0 : position / kEach, lane = position % kEach;
    const narrow::Line* record = record_of(walker, link);
    return kHasQuads ? record[part].words[4 + lane] : record[part * kBlockLines + 1].words[lane];
  }
};

// Walkers advance in rounds, so that each one's next record loads while the others work. They are
// listed by the kind of record that they face, which spares the processor a guess at each step.
// Meanwhile the lists have their links, and each one's `link` holds its last score.
template <class Wide, class Small, size_t Width>
void walk_rounds(narrow::Walker* walkers, size_t count, size_t stride) {
  using namespace narrow;
  constexpr std::ptrdiff_t kAhead = 6;
  Lists lists[2];
  Lists::Sizes sizes = 0;
  for (size_t i = 0; i < count; ++i) {
    lists[0].add(sizes, static_cast<uint32_t>(i * sizeof(Walker)), walkers[i].link);
  }
  for (size_t round = 0; sizes >= Lists::kRoom; ++round) {
    const Lists::Sizes due = sizes;
    sizes = 0;
    Lists& next = lists[(round + 1) % 2];
    each_kind([&]<uint32_t Kind>() {
      using Own = Step<Wide, Small, Width, Kind>;
      const Listed *begin = lists[round % 2].of(Kind), *end = begin + Lists::size(due, Kind);
      for (const Listed* item = begin; item != end; ++item) {
        if (Width > kWidthStep && round > 1 && end - item > kAhead) {
          Own::prefetch(walker_at(walkers, item[kAhead].offset), item[kAhead].link, stride);
        }
        Walker& walker = walker_at(walkers, item->offset);
        walker.link = static_cast<uint32_t>(Own::lowest_score(walker, item->link, stride));
      }
      for (const Listed* item = begin; item != end; ++item) {
        const Walker& walker = walker_at(walkers, item->offset);
        const uint32_t link = Own::next_link(walker, item->link, walker.link);
        const uint32_t goes_on = 0U - uint32_t{(link & kKindMask) != 0};
        HEDGEROW_PREFETCH(walker.lines + (link >> kKindBits & goes_on));
        next.add(sizes, item->offset, link);
      }
    });
    for (size_t i = 0; i < Lists::size(sizes, 0); ++i) {
      Walker& walker = walker_at(walkers, next.of(0)[i].offset);
      // A score may be negative, and the shift keeps its sign.
      // NOLINTNEXTLINE(bugprone-signed-bitwise)
      walker.distance += static_cast<std::int32_t>(walker.link) >> kPositionBits;
      walker.link = next.of(0)[i].link >> kKindBits;
    }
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
