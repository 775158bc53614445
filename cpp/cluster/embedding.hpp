#pragma once

#include <array>
#include <cstddef>

#include "support/column.hpp"

namespace hedgerow::cluster {

inline constexpr std::size_t kColumns = 32;

// One row of a diffused embedding. A fixed width keeps it in registers, and on two cache lines.
using Point = std::array<float, kColumns>;

using Embedding = Column<Point>;

}  // namespace hedgerow::cluster
