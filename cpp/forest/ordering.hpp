// Orders in which to learn a table that has identical rows, of which the last must answer.
#pragma once

#include "forest/example_store.hpp"

namespace hedgerow {

// Rearranges a permutation of the rows so that identical ones come in their original order.
void keep_copies_in_order(const Rows& rows, std::span<std::int64_t> permutation, Job& job);

// The rows whose target is that of the last identical row.
std::vector<std::int64_t> current_rows(const Rows& rows, const Targets& targets, Job& job);

}  // namespace hedgerow
