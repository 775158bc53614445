#pragma once

#include "counting/examples.hpp"
#include "support/job.hpp"

namespace hedgerow::counting {

struct Neighbor {
  std::int32_t squared_distance;  // in all the views together
  Slot slot;

  auto operator<=>(const Neighbor&) const = default;
};

// For each of the points, its `count` nearest examples in these slots, the older first among
// equals. It compares them all. Throws std::invalid_argument unless there are that many.
std::vector<Neighbor> nearest(const Examples& examples, std::span<const std::int8_t> points,
                              std::span<const Slot> among, std::size_t count, Job& job);

}  // namespace hedgerow::counting
