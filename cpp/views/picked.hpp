#pragma once

#include <utility>
#include <vector>

#include "views/inputs.hpp"

namespace hedgerow::views {

// Scratch space for a copy of some rows.
class PickedInputs {
 public:
  // Inputs that have these rising rows side by side, and where they begin. Valid until the next
  // call.
  std::pair<Inputs, std::size_t> pick(const Inputs& all, std::span<const std::size_t> rows) {
    if (rows.back() - rows.front() < rows.size()) return {all, rows.front()};
    Inputs some = all;
    some.rows = rows.size();
    copy(some.numbers.first, all.numbers.columns, rows, float_numbers_);
    copy(some.numbers.second, all.numbers.columns, rows, numbers_);
    copy(some.codes, all.code_columns, rows, codes_);
    copy(some.dense.first, all.dense.columns, rows, dense_);
    copy(some.dense.second, all.dense.columns, rows, bytes_);
    if (all.starts.empty()) return {some, 0};
    starts_.assign(1, 0);
    indices_.clear();
    values_.clear();
    for (const std::size_t row : rows) {
      const std::int64_t begin = all.starts[row], end = all.starts[row + 1];
      indices_.insert(indices_.end(), all.indices.begin() + begin, all.indices.begin() + end);
      values_.insert(values_.end(), all.values.begin() + begin, all.values.begin() + end);
      starts_.push_back(std::ssize(values_));
    }
    some.starts = starts_;
    some.indices = indices_;
    some.values = values_;
    return {some, 0};
  }

 private:
  // Points `table` to the copy, unless it is null.
  template <class T>
  static void copy(const T*& table, std::size_t columns, std::span<const std::size_t> rows,
                   std::vector<T>& out) {
    if (table == nullptr) return;
    out.clear();
    for (const std::size_t row : rows) {
      out.insert(out.end(), table + row * columns, table + (row + 1) * columns);
    }
    table = out.data();
  }

  std::vector<float> float_numbers_, dense_, values_;
  std::vector<double> numbers_;
  std::vector<std::int32_t> codes_, indices_;
  std::vector<std::uint8_t> bytes_;
  std::vector<std::int64_t> starts_;
};

}  // namespace hedgerow::views
