// The nearest other rows of each row of one table. Slots are row numbers.
#pragma once

#include "forest/retrieval.hpp"

namespace hedgerow {

// Some rows of a table, copied in the order given.
class RowCopy {
 public:
  RowCopy(const Rows& table, std::span<const std::int64_t> chosen);
  Rows view() const { return {dtype_, bytes_.data(), count_, columns_}; }

 private:
  Dtype dtype_;
  std::size_t count_, columns_;
  std::vector<std::byte> bytes_;
};

// Drops from each list its own row, or else its last. `own` has the rows' slots, if those are not
// their numbers.
Neighbors without_self(const Neighbors& found, Indices own = {});

// A retrieval forest that has learned the rows, in `order` if that is not empty.
Forest index_rows(const Rows& table, Settings settings, const Metric& metric,
                  std::span<const std::int64_t> order, Job& job);

// As `find_neighbors` in such a forest, with row numbers for slots.
Neighbors find_rows(const Forest& forest, const Rows& rows, std::size_t count, Job& job);

}  // namespace hedgerow
