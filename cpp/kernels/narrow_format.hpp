// How a tree over rows of at most 64 bytes is laid out, so that one kernel call takes queries from
// its root to their ends.
//
// A node that has children has a record: its candidates, itself first. Each has a key and a link.
// The key is its squared length, with its position in the low bits, so that one minimum gives the
// nearest candidate, its distance, and the first in a tie. A record is made of either
//   quads    one line: 4 keys, 4 links, and 4 numbers of rows in the table; or
//   blocks   a line of 16 keys, a line of 16 links, and a copy of the 16 rows, transposed so that
//            each line holds the same 4 columns of all of them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hedgerow::kernels::narrow {

inline constexpr std::size_t kWidthStep = 16;
inline constexpr std::size_t kMaxWidth = 64;
inline constexpr unsigned kPositionBits = 6;
inline constexpr std::uint32_t kMaxCandidates = 1U << kPositionBits;
// The key of a position that holds no candidate: it loses to any other, and cannot overflow.
inline constexpr std::uint32_t kAbsent = 1U << 30U;

// A link is a number and a kind. Kind 0 ends the walk at the node of that number. Any other leads
// to the record at that line: of 1 or 2 quads, or of (kind - kMaxQuads) blocks.
inline constexpr unsigned kKindBits = 3;
inline constexpr std::uint32_t kKindMask = (1U << kKindBits) - 1;
inline constexpr std::uint32_t kMaxQuads = 2;

struct alignas(64) Line {
  std::uint32_t words[16];
};

// One query on its way down one tree.
struct Walker {
  const std::int8_t* query;  // each byte less 128
  const Line* lines;
  const std::uint8_t* table;  // the rows that quads refer to
  std::uint32_t link;         // the root's; afterward, the node reached
  std::int32_t distance;      // `query_norm`; afterward, the squared distance to that node
};

inline constexpr std::size_t kMaxWalkers = 252;

// Many queries on their way down one tree, which spares each a Walker.
struct Crowd {
  Walker root;  // Query i lies `rows[i] * query_stride` bytes past its query.
  const std::uint32_t* rows;
  std::size_t count, query_stride;  // at most kMaxWalkers
  std::uint32_t* nodes;
  std::int32_t* distances;  // to the nodes reached: squared, and less `query_norm`
};

struct Kernel {
  // `width` is a multiple of kWidthStep, and `stride` the bytes from one row of a table to the
  // next.
  void (*walk)(Walker* walkers, std::size_t count, std::size_t width, std::size_t stride);
  void (*walk_crowd)(const Crowd& crowd, std::size_t width, std::size_t stride);
  std::int32_t (*query_norm)(const std::int8_t* query, std::size_t width);
};

}  // namespace hedgerow::kernels::narrow
