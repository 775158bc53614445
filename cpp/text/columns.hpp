// Columns of a file's cells. A packed column is their bytes, with a zero byte after each cell.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hedgerow::text {

// The packed columns of lines that each end in a line feed, with quotes read as in CSV. Nothing if
// a line has not `width` cells, or ends inside quotes. The text has no zero byte.
std::optional<std::vector<std::string>> split(std::string_view text, char separator,
                                              std::size_t width);

// The cells of a packed column: all, or those at these rows.
std::vector<std::string_view> unpack(std::string_view column,
                                     std::optional<std::span<const std::int64_t>> rows);

// Leaves the distinct cells, as they first appear, and returns each row's place among them.
std::vector<std::int32_t> factorize(std::vector<std::string_view>& cells);

// NaN for an empty cell or NA. Nothing if any other is no plain finite number.
std::optional<std::vector<double>> plain_numbers(std::span<const std::string_view> cells);

}  // namespace hedgerow::text
