// Views of a table's cells, where the caller has them.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>

namespace hedgerow::model {

inline constexpr double kGap = std::numeric_limits<double>::quiet_NaN();

struct Cell {
  enum class Kind : std::uint8_t { kMissing, kNumber, kText, kTime, kDuration, kOther };

  Kind kind = Kind::kMissing;
  double number = kGap;  // for a time or a duration, in seconds
  std::string_view text = {};

  static Cell of(double number) {
    return std::isnan(number) ? Cell{} : Cell{Kind::kNumber, number};
  }
  static Cell of(std::string_view text) { return {Kind::kText, kGap, text}; }
  // A number, but as a category it is no 0 or 1.
  static Cell truth(bool holds) {
    return {Kind::kNumber, holds ? 1.0 : 0.0, holds ? "True" : "False"};
  }
};

template <class T>
T load(const void* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// Numbers at any stride, or strings in one of Arrow's three layouts.
struct Array {
  enum class Type : std::uint8_t {
    kFloat64,
    kFloat32,
    kInt64,
    kInt32,
    kInt16,
    kInt8,
    kUInt8,
    kBool,
    kTimes,
    kDurations,
    kStrings,
    kLargeStrings,
    kStringViews,
  };

  Type type = Type::kFloat64;
  const char* data = nullptr;
  std::ptrdiff_t stride = 0;  // in bytes
  std::size_t size = 0;
  std::int64_t ticks = 1;  // in a second
  // For strings: a bit for each that is present, or null, and the buffers of their bytes.
  const std::uint8_t* present = nullptr;
  std::size_t first_bit = 0;
  const void* const* buffers = nullptr;

  const char* at(std::size_t row) const { return data + static_cast<std::ptrdiff_t>(row) * stride; }
  bool is_present(std::size_t row) const {
    const std::size_t bit = first_bit + row;
    return present == nullptr || (present[bit / 8] & (1U << (bit % 8))) != 0;
  }
  Cell operator[](std::size_t row) const;
};

// Some rows of one column. With `codes`, each row is a place in `cells`, or negative if missing.
struct Piece {
  std::size_t column, first_row;
  Array cells;
  Array codes = {};

  std::size_t size() const { return codes.data != nullptr ? codes.size : cells.size; }
};

// The seconds of 2024-03-09, 2024-03-09 14:05 or 2024-03-09T14:05:59, and otherwise NaN.
double read_iso_time(std::string_view text);

// A time is 7 numbers: its instant, and then the sines and the cosines of its local time's place in
// the day, the week and the year.
inline constexpr std::size_t kTimeParts = 7;
void write_time_parts(double instant, double local, double* out);

}  // namespace hedgerow::model
