#include "forest/ordering.hpp"

#include <algorithm>
#include <stdexcept>

namespace hedgerow {

void keep_copies_in_order(const Rows& rows, std::span<std::int64_t> permutation, Job& job) {
  const std::vector<std::int64_t> first = first_identical(rows, job);
  // A linked list of each row's copies, with its head at the first of them.
  std::vector<std::int64_t> head(rows.count, -1), next(rows.count);
  for (std::size_t row = rows.count; row-- > 0;)
    next[row] = std::exchange(head[first[row]], static_cast<std::int64_t>(row));
  for (std::int64_t& row : permutation) {
    if (static_cast<std::size_t>(row) >= rows.count || head[first[row]] < 0)
      throw std::invalid_argument("the order must name each row once");
    std::int64_t& copy = head[first[row]];
    row = std::exchange(copy, next[copy]);
  }
}

std::vector<std::int64_t> current_rows(const Rows& rows, const Targets& targets, Job& job) {
  const std::vector<std::int64_t> first = first_identical(rows, job);
  std::vector<std::size_t> last(rows.count);
  for (std::size_t row = 0; row < rows.count; ++row) last[first[row]] = row;
  std::vector<std::int64_t> current;
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (targets[row] == targets[last[first[row]]])
      current.push_back(static_cast<std::int64_t>(row));
  }
  return current;
}

}  // namespace hedgerow
