#include "forest/others.hpp"

#include <algorithm>
#include <cstring>

namespace hedgerow {

RowCopy::RowCopy(const Rows& table, std::span<const std::int64_t> chosen)
    : dtype_(table.dtype), count_(chosen.size()), columns_(table.columns) {
  const std::size_t width = columns_ * size_of(dtype_);
  bytes_.resize(count_ * width);
  for (std::size_t i = 0; i < count_; ++i) {
    std::memcpy(&bytes_[i * width], table[static_cast<std::size_t>(chosen[i])].data, width);
  }
}

Neighbors without_self(const Neighbors& found, Indices own) {
  const std::size_t rows = found.slots.size() / found.count;
  Neighbors others{found.count - 1, {}, {}};
  others.slots.reserve(rows * others.count);
  others.distances.reserve(rows * others.count);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = row * found.count; others.slots.size() < (row + 1) * others.count; ++i) {
      if (found.slots[i] == (own.empty() ? row : own[row])) continue;
      others.slots.push_back(found.slots[i]);
      others.distances.push_back(found.distances[i]);
    }
  }
  return others;
}

Forest index_rows(const Rows& table, Settings settings, const Metric& metric,
                  std::span<const std::int64_t> order, Job& job) {
  settings.task = Task::kRetrieval;
  Forest forest(settings, table.dtype, table.columns, metric);
  Batch batch{table};
  if (!order.empty()) batch.order = order;
  forest.learn(batch, job);
  return forest;
}

Neighbors find_rows(const Forest& forest, const Rows& rows, std::size_t count, Job& job) {
  Neighbors found = find_neighbors(forest, rows, count, 0, job);
  for (Slot& slot : found.slots) slot = static_cast<Slot>(forest.store().ids()[slot].key);
  return found;
}

}  // namespace hedgerow
