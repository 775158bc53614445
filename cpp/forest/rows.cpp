#include "forest/rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <sstream>
#include <stdexcept>

#include "support/hash.hpp"

namespace hedgerow {
namespace {

constexpr std::size_t kCellsPerCheckpoint = std::size_t{1} << 20U;

double largest_value(Dtype precision, std::size_t columns) {
  const double top = precision == Dtype::kFloat32 ? std::numeric_limits<float>::max()
                                                  : std::numeric_limits<double>::max();
  return std::sqrt(top / static_cast<double>(columns)) / 4;
}

[[noreturn]] void refuse(double value, std::size_t row, std::size_t column, double limit) {
  std::ostringstream text;
  text << "X contains ";
  if (std::isfinite(value)) {
    text << value;
  } else {
    text << (std::isnan(value) ? "NaN" : "infinity");
  }
  text << " in row " << row << ", column " << column << "; ";
  if (std::isfinite(value)) {
    text << "distances overflow beyond " << limit << ", so scale the data down";
  } else {
    text << "every value must be finite";
  }
  throw std::invalid_argument(text.str());
}

template <class T>
void check_cells(const Rows& rows, double limit, Job& job) {
  const auto* cells = static_cast<const T*>(rows.data);
  const auto bound = static_cast<T>(std::min<double>(limit, std::numeric_limits<T>::max()));
  const std::size_t total = rows.count * rows.columns;
  for (std::size_t begin = 0; begin < total; begin += kCellsPerCheckpoint) {
    if (begin > 0) job.checkpoint();
    const std::size_t end = std::min(total, begin + kCellsPerCheckpoint);
    unsigned bad = 0;  // No early exit, so that the loop vectorizes.
    for (std::size_t i = begin; i < end; ++i) bad |= std::abs(cells[i]) <= bound ? 0U : 1U;
    for (std::size_t i = begin; bad != 0 && i < end; ++i) {
      if (!(std::abs(cells[i]) <= bound))
        refuse(cells[i], i / rows.columns, i % rows.columns, limit);
    }
  }
}

template <class T>
std::vector<std::int64_t> group_rows(const Rows& rows, Job& job) {
  const auto row = [&](std::size_t i) {
    return static_cast<const T*>(rows.data) + i * rows.columns;
  };
  const std::size_t mask = std::bit_ceil(rows.count * 2 + 1) - 1;
  std::vector<std::int64_t> table(mask + 1, -1);
  std::vector<std::int64_t> first(rows.count);
  std::vector<T> canonical(rows.columns);
  for (std::size_t i = 0; i < rows.count; ++i) {
    if (i % 256 == 255) job.checkpoint();
    // Adding zero turns -0.0 into 0.0, which equals it but has other bits.
    std::transform(row(i), row(i + 1), canonical.begin(),
                   [](T x) { return static_cast<T>(x + 0); });
    std::size_t at = hash_bytes(canonical.data(), rows.columns * sizeof(T)) & mask;
    while (table[at] >= 0 && !std::equal(row(i), row(i + 1), row(table[at]))) at = (at + 1) & mask;
    if (table[at] < 0) table[at] = static_cast<std::int64_t>(i);
    first[i] = table[at];
  }
  return first;
}

}  // namespace

void check_values(const Rows& rows, Dtype precision, Job& job) {
  const double limit = largest_value(precision, rows.columns);
  if (rows.dtype == Dtype::kFloat32) check_cells<float>(rows, limit, job);
  if (rows.dtype == Dtype::kFloat64) check_cells<double>(rows, limit, job);
}

bool fits(Row row, std::size_t columns, Dtype bytes) {
  if (row.dtype == bytes) return true;
  const int low = bytes == Dtype::kInt8 ? -128 : 0;
  return with_type(row.dtype, [&]<class T>(T) {
    const auto* values = static_cast<const T*>(row.data);
    return std::all_of(values, values + columns, [&](double x) {
      return x >= low && x <= low + 255 && x == static_cast<int>(x);
    });
  });
}

std::vector<std::int64_t> first_identical(const Rows& rows, Job& job) {
  return with_type(rows.dtype, [&]<class T>(T) { return group_rows<T>(rows, job); });
}

}  // namespace hedgerow
