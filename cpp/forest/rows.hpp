#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "support/job.hpp"

namespace hedgerow {

enum class Dtype { kUint8, kInt8, kFloat32, kFloat64 };

// Calls `action` with a zero of the type that `dtype` names.
template <class Action>
decltype(auto) with_type(Dtype dtype, Action&& action) {
  if (dtype == Dtype::kUint8) return action(std::uint8_t{});
  if (dtype == Dtype::kInt8) return action(std::int8_t{});
  if (dtype == Dtype::kFloat32) return action(float{});
  return action(double{});
}

inline std::size_t size_of(Dtype dtype) {
  return with_type(dtype, [](auto zero) { return sizeof zero; });
}

inline bool is_bytes(Dtype dtype) { return size_of(dtype) == 1; }

// One row of the caller's.
struct Row {
  Dtype dtype;
  const void* data;
};

// A view of the caller's table, in C order.
struct Rows {
  Dtype dtype;
  const void* data;
  std::size_t count;
  std::size_t columns;

  Row operator[](std::size_t index) const {
    return {dtype, static_cast<const std::byte*>(data) + index * columns * size_of(dtype)};
  }
};

// Throws std::invalid_argument, naming the cell, at a value that is not finite or is so large that
// a distance computed in `precision` would overflow.
void check_values(const Rows& rows, Dtype precision, Job& job);

// Whether the byte type `bytes` holds every value of the row.
bool fits(Row row, std::size_t columns, Dtype bytes);

// For each row, the first row that is identical to it.
std::vector<std::int64_t> first_identical(const Rows& rows, Job& job);

}  // namespace hedgerow
