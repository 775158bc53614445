#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hedgerow::counting {

// Rows that compete for a limited room.
struct Candidates {
  std::span<const std::int64_t> serials;  // each one's position in all the input
  std::span<const std::int8_t> roles;     // 0 for an ordinary row
  std::span<const std::int32_t> labels;   // or none
};

// Flags `size` rows to keep: corrections first, and then the newest or a random sample. A row's
// rank in the sample follows from its serial, so the sample is uniform over all rows ever seen,
// however they came. The first few of each class go ahead, which saves rare classes.
std::vector<std::uint8_t> choose_sample(const Candidates& rows, std::size_t size,
                                        std::uint64_t seed, bool keeps_newest);

}  // namespace hedgerow::counting
