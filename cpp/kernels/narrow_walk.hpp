// The descent of a tree laid out as narrow_format.hpp says. See tiles.hpp on linkage.
//
// `Wide` and `Small` are vectors of 32-bit lanes, the second of four. Both have
//   zero, lower, lowest
//   add_dots(sum, stored, query)   adds to each lane the dot product of its four bytes
//   scores(keys, dots)             keys - (dots << kDotShift)
//   store_lowest(four, out)        optionally, the `lowest` of each of four vectors
// `Wide::repeat` puts four bytes of a query in every lane, `Small::query` loads sixteen, and
// `Small::totals` adds up each of four vectors. kCentersStored says whether `add_dots` takes 128
// from each stored byte. A `Wide` with its own `Query<Width>` overloads `add_block_dots` for it.
#pragma once

#include <bit>
#include <cstring>
#include <type_traits>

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

// A walker in a list, and the link that it follows.
struct Listed {
  uint32_t index, link;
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
  // Of the first `count` walkers, to lists that are empty.
  HEDGEROW_INLINE void add_all(Sizes& sizes, size_t count, uint32_t link) {
    const size_t kind = link & narrow::kKindMask;
    for (size_t i = 0; i < count; ++i) put(kind * kRoom + i, i, link);
    sizes = Sizes{count} << (8 * kind);
  }
  HEDGEROW_INLINE void add(Sizes& sizes, std::uint64_t index, std::uint64_t link) {
    const size_t kind = link & narrow::kKindMask, shift = 8 * link % 64;
    put(kind * kRoom + static_cast<std::uint8_t>(sizes >> shift), index, link);
    sizes += Sizes{1} << shift;
  }

 private:
  // As one integer, or GCC would take it through a vector.
  HEDGEROW_INLINE void put(size_t place, std::uint64_t index, std::uint64_t link) {
    static_assert(std::endian::native == std::endian::little);
    const std::uint64_t item = index | link << 32U;
    std::memcpy(items_ + place, &item, sizeof item);
  }

  Listed items_[narrow::kKindMask * kRoom];
};

// The two ways to keep walkers. A score may be negative, and the shifts keep its sign.
// NOLINTBEGIN(bugprone-signed-bitwise)
struct Apart {
  static constexpr size_t kNarrowLinesAhead = 6;

  narrow::Walker* walkers;
  size_t count;

  HEDGEROW_INLINE const narrow::Walker& operator[](size_t i) const { return walkers[i]; }
  HEDGEROW_INLINE void enlist(Lists& lists, Lists::Sizes& sizes) const {
    for (size_t i = 0; i < count; ++i) lists.add(sizes, i, walkers[i].link);
  }
  HEDGEROW_INLINE void finish(size_t i, uint32_t node, std::int32_t score) const {
    walkers[i].link = node;
    walkers[i].distance += score >> narrow::kPositionBits;
  }
};

struct Together : narrow::Crowd {
  static constexpr size_t kNarrowLinesAhead = 0;

  HEDGEROW_INLINE narrow::Walker operator[](size_t i) const {
    return {root.query + rows[i] * query_stride, root.lines, root.table, root.link, 0};
  }
  HEDGEROW_INLINE void enlist(Lists& lists, Lists::Sizes& sizes) const {
    lists.add_all(sizes, count, root.link);
  }
  HEDGEROW_INLINE void finish(size_t i, uint32_t node, std::int32_t score) const {
    nodes[i] = node;
    distances[i] = score >> narrow::kPositionBits;
  }
};
// NOLINTEND(bugprone-signed-bitwise)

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

  // A vector of scores, whose lowest is that of the record.
  static HEDGEROW_INLINE auto scores(const narrow::Walker& walker, size_t link, size_t stride) {
    const narrow::Line* record = record_of(walker, link);
    if constexpr (kHasQuads) {
      auto best = score_quad<Small, Width>(walker, record[0], stride);
      if (Kind == 2) best = Small::lower(best, score_quad<Small, Width>(walker, record[1], stride));
      return best;
    } else {
      const auto query = block_query<Wide, Width>(walker.query);
      auto best = score_block<Wide, Width>(query, record);
      HEDGEROW_UNROLL
      for (size_t b = 1; b < Kind - narrow::kMaxQuads; ++b) {
        best = Wide::lower(best, score_block<Wide, Width>(query, record + b * kBlockLines));
      }
      return best;
    }
  }

  template <class Walkers>
  static HEDGEROW_INLINE void find_lowest(const Walkers& walkers, const Listed* items, size_t size,
                                          size_t stride, bool is_deep, std::int32_t* out) {
    using Lanes = std::conditional_t<kHasQuads, Small, Wide>;
    constexpr size_t kAhead = 6;
    size_t i = 0;
    // With the narrowest rows, the minimum across the lanes is half the work.
    if constexpr (Width == narrow::kWidthStep && requires { &Lanes::store_lowest; }) {
      for (; i + 4 <= size; i += 4) {
        typename Lanes::Ints four[4];
        HEDGEROW_UNROLL
        for (size_t k = 0; k < 4; ++k)
          four[k] = scores(walkers[items[i + k].index], items[i + k].link, stride);
        Lanes::store_lowest(four, out + i);
      }
    }
    for (; i < size; ++i) {
      if (Width > narrow::kWidthStep && is_deep && i + kAhead < size) {
        prefetch(walkers[items[i + kAhead].index], items[i + kAhead].link, stride);
      }
      out[i] = Lanes::lowest(scores(walkers[items[i].index], items[i].link, stride));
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
template <class Wide, class Small, size_t Width, class Walkers>
HEDGEROW_NOINLINE void walk_rounds(const Walkers walkers, size_t stride) {
  using namespace narrow;
  Lists lists[2];
  Lists::Sizes sizes = 0;
  std::int32_t lowest[kMaxWalkers], scores[kMaxWalkers];  // by place in a list; by walker
  walkers.enlist(lists[0], sizes);
  for (size_t round = 0; sizes >= Lists::kRoom; ++round) {
    const Lists::Sizes due = sizes;
    sizes = 0;
    Lists& next = lists[(round + 1) % 2];
    each_kind([&]<uint32_t Kind>() {
      using Own = Step<Wide, Small, Width, Kind>;
      const Listed* items = lists[round % 2].of(Kind);
      const size_t size = Lists::size(due, Kind);
      Own::find_lowest(walkers, items, size, stride, round > 1, lowest);
      for (size_t i = 0; i < size; ++i) {
        const size_t index = items[i].index;
        const Walker& walker = walkers[index];
        const auto score = static_cast<uint32_t>(scores[index] = lowest[i]);
        const size_t link = Own::next_link(walker, items[i].link, score);
        const size_t goes_on = 0 - size_t{(link & kKindMask) != 0};
        // A crowd's narrowest records load side by side without being asked for.
        constexpr size_t kLines = Width > kWidthStep ? 1 : Walkers::kNarrowLinesAhead;
        HEDGEROW_UNROLL_ALL
        for (size_t k = 0; k != kLines; ++k) {
          HEDGEROW_PREFETCH(walker.lines + (((link >> kKindBits) + k) & goes_on));
        }
        next.add(sizes, index, link);
      }
    });
    for (size_t i = 0; i < Lists::size(sizes, 0); ++i) {
      const auto [index, link] = next.of(0)[i];
      walkers.finish(index, link >> kKindBits, scores[index]);
    }
  }
}

template <class Wide, class Small, class Walkers>
HEDGEROW_INLINE void walk_at_width(const Walkers& walkers, size_t width, size_t stride) {
  if (width == 16) walk_rounds<Wide, Small, 16>(walkers, stride);
  if (width == 32) walk_rounds<Wide, Small, 32>(walkers, stride);
  if (width == 48) walk_rounds<Wide, Small, 48>(walkers, stride);
  if (width == 64) walk_rounds<Wide, Small, 64>(walkers, stride);
}

template <class Wide, class Small>
void walk(narrow::Walker* walkers, size_t count, size_t width, size_t stride) {
  for (size_t done = 0; done < count; done += narrow::kMaxWalkers) {
    const size_t some = count - done < narrow::kMaxWalkers ? count - done : narrow::kMaxWalkers;
    walk_at_width<Wide, Small>(Apart{walkers + done, some}, width, stride);
  }
}

template <class Wide, class Small>
void walk_crowd(const narrow::Crowd& crowd, size_t width, size_t stride) {
  walk_at_width<Wide, Small>(Together{crowd}, width, stride);
}

}  // namespace
}  // namespace hedgerow::kernels
