#pragma once

#include <array>
#include <cstddef>

#include "bayes/column.hpp"

namespace hedgerow::cluster {

inline constexpr std::size_t kColumns = 32;

// One row of a diffused embedding. A fixed width keeps it in registers, and on two cache lines.
struct alignas(64) Point {
  std::array<float, kColumns> x;
};

using Embedding = bayes::Column<Point>;

}  // namespace hedgerow::cluster
