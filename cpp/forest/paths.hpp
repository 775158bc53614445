#pragma once

#include <cstdint>
#include <vector>

namespace hedgerow {

// Each row's nodes from the root, and the neighborhood of each of those nodes, as in a CSR matrix.
struct Paths {
  std::vector<std::int64_t> nodes, row_offsets{0};
  std::vector<std::int64_t> candidates, step_offsets{0};
};

}  // namespace hedgerow
