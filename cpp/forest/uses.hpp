#pragma once

#include <cstdint>

namespace hedgerow {

// Under max_nodes, how often a node gave a sample the right answer and the wrong one, with old
// answers fading. Both counts are in fixed point, in one word, and any word is a valid record.
namespace uses {

inline constexpr std::uint64_t kOne = 1U << 16U;
// A long record is made to fade, so that no past can outweigh a change in the data for long.
inline constexpr std::uint64_t kMost = 32 * kOne;
// A new node starts with half a right answer: above the idle nodes, and below the proven ones.
inline constexpr std::uint64_t kNew = kOne / 2;
// For a node that was chosen elsewhere: the most right answers, and no wrong one.
inline constexpr std::uint64_t kProven = kMost;

constexpr std::uint64_t right(std::uint64_t record) { return record & 0xffffffffU; }
constexpr std::uint64_t wrong(std::uint64_t record) { return record >> 32U; }

constexpr std::uint64_t faded(std::uint64_t record) {
  return (wrong(record) * 7 / 8) << 32U | right(record) * 7 / 8;
}

constexpr std::uint64_t with_answer(std::uint64_t record, bool is_right) {
  if (right(record) + wrong(record) >= kMost) record = faded(record);
  return record + (is_right ? kOne : kOne << 32U);
}

}  // namespace uses
}  // namespace hedgerow
