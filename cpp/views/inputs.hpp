#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace hedgerow::views {

// A view of a table of one of two element types. The other pointer is null, or both are.
template <class A, class B>
struct EitherTable {
  const A* first = nullptr;
  const B* second = nullptr;
  std::size_t columns = 0;
};

// A view of some rows, in the four forms that the views and the networks take.
struct Inputs {
  std::size_t rows = 0;
  EitherTable<float, double> numbers;   // NaN is a missing one
  const std::int32_t* codes = nullptr;  // of categories; a negative one is none
  std::size_t code_columns = 0;
  EitherTable<float, std::uint8_t> dense;
  // Compressed sparse rows.
  std::span<const std::int64_t> starts;
  std::span<const std::int32_t> indices;
  std::span<const float> values;

  // Whether the sparse rows, if there are any, are well formed and at most `width` wide.
  bool has_sparse_within(std::size_t width) const {
    const auto is_within = [&](std::int32_t index) {
      return index >= 0 && static_cast<std::size_t>(index) < width;
    };
    return starts.empty() ||
           (starts.size() == rows + 1 && starts[0] >= 0 && std::ranges::is_sorted(starts) &&
            static_cast<std::size_t>(starts.back()) <= indices.size() &&
            indices.size() == values.size() && std::ranges::all_of(indices, is_within));
  }
};

}  // namespace hedgerow::views
