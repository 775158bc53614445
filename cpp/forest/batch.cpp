#include "forest/batch.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>

namespace hedgerow {
namespace {

// Sums of squared targets stay finite below this.
constexpr double kLargestTarget = 1e140;

bool same_row(const Rows& rows, std::size_t a, std::size_t b) {
  return with_type(rows.dtype, [&]<class T>(T) {
    const auto* first = static_cast<const T*>(rows[a].data);
    return std::equal(first, first + rows.columns, static_cast<const T*>(rows[b].data));
  });
}

void check_repeated_ids(const Batch& batch, Job& job) {
  std::vector<std::int64_t> keys(batch.rows.count);
  for (std::size_t row = 0; row < keys.size(); ++row) keys[row] = batch.ids[row].key;
  const auto first =
      first_identical({Dtype::kUint8, keys.data(), keys.size(), sizeof(std::int64_t)}, job);
  for (std::size_t row = 0; row < keys.size(); ++row) {
    const auto earlier = static_cast<std::size_t>(first[row]);
    if (earlier == row || batch.ids[earlier] != batch.ids[row] ||
        same_row(batch.rows, earlier, row))
      continue;
    throw std::invalid_argument("ids gives " + batch.ids[row].describe() + " to rows " +
                                std::to_string(earlier) + " and " + std::to_string(row) +
                                ", which differ; an id names one row");
  }
}

void check_stored_ids(const Batch& batch, const ExampleStore& store, Job& job) {
  for (std::size_t row = 0; row < batch.rows.count; ++row) {
    if (row % 4096 == 4095) job.checkpoint();
    const Slot slot = store.ids().find(batch.ids[row]);
    if (slot == kNoSlot || store.points().equals(slot, batch.rows[row])) continue;
    throw std::invalid_argument(
        "row " + std::to_string(row) + " has the id " + batch.ids[row].describe() +
        ", which already names a different stored row; " +
        (batch.ids.numbers.empty()
             ? "rows are numbered by position unless you pass ids"
             : "forget that one first, or use other ids (to change only its label, call relabel)"));
  }
}

}  // namespace

std::size_t unordered_prefix(const Batch& batch, Job& job) {
  // More rows than these lower the error no further, and make the trees share fewer examples.
  constexpr std::size_t kMostRows = 4096, kMostCells = std::size_t{1} << 23U;
  if (!batch.is_shuffled) return 0;
  const Rows& rows = batch.rows;
  const std::size_t count = std::min({batch.size(), kMostRows, kMostCells / rows.columns});
  const std::size_t bytes = rows.columns * size_of(rows.dtype);
  Buffer copy;
  copy.reserve(count * bytes);
  for (std::size_t i = 0; i < count; ++i)
    std::memcpy(copy.data() + i * bytes, rows[batch.row_at(i)].data, bytes);
  const auto first = first_identical({rows.dtype, copy.data(), count, rows.columns}, job);
  for (std::size_t i = 0; i < count; ++i) {
    if (batch.targets[batch.row_at(i)] != batch.targets[batch.row_at(first[i])]) return i;
  }
  return count;
}

Dtype widened(Dtype stored, Dtype given) {
  if (!is_bytes(stored) || stored == given) return stored;
  return is_bytes(given) ? Dtype::kFloat32 : given;
}

void check_targets(const Targets& targets, std::size_t rows, std::size_t outputs,
                   std::size_t classes) {
  const bool unlabeled = targets.labels.empty() && classes == 0;
  if (targets.outputs != outputs) {
    throw std::invalid_argument("y has " + std::to_string(targets.outputs) +
                                " outputs, but the model has " + std::to_string(outputs));
  }
  if (targets.values.size() != rows * outputs || (!unlabeled && targets.labels.size() != rows)) {
    throw std::invalid_argument("y must have one entry for each of the " + std::to_string(rows) +
                                " rows of X");
  }
  for (const std::int64_t label : targets.labels) {
    if (classes != 0 && static_cast<std::uint64_t>(label) >= classes)
      throw std::invalid_argument("a label is not among the classes");
  }
  for (std::size_t i = 0; i < targets.values.size(); ++i) {
    const double value = targets.values[i];
    if (std::abs(value) <= kLargestTarget) continue;
    const char* what = std::isnan(value)   ? "NaN"
                       : std::isinf(value) ? "infinity"
                                           : "a value beyond 1e140";
    throw std::invalid_argument(std::string("y contains ") + what + " in row " +
                                std::to_string(i / outputs));
  }
}

void check_batch(const Batch& batch, const ExampleStore& store, std::size_t classes, Job& job) {
  const Layout& layout = store.points().layout();
  const std::size_t count = batch.rows.count;
  layout.check_width(batch.rows);
  check_values(batch.rows, widened(layout.dtype, batch.rows.dtype), job);
  check_targets(batch.targets, count, store.outputs(), classes);
  for (std::size_t position = 0; batch.order && position < batch.size(); ++position) {
    if (batch.row_at(position) >= count)
      throw std::invalid_argument("the order names a row that is not there");
  }
  if (!batch.ids.numbers.empty()) {
    if (batch.ids.numbers.size() != count) {
      throw std::invalid_argument("ids must have one entry for each of the " +
                                  std::to_string(count) + " rows of X, got " +
                                  std::to_string(batch.ids.numbers.size()));
    }
    if (count > 1) check_repeated_ids(batch, job);
  }
  check_stored_ids(batch, store, job);
}

}  // namespace hedgerow
