#include "text/columns.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "support/numbers.hpp"

namespace hedgerow::text {
namespace {

// Appends the cell that starts at `at`, and leaves `at` on the separator or line feed after it.
bool take_cell(std::string_view text, std::size_t& at, char separator, std::string& column) {
  while (text[at] == ' ') ++at;
  // Two quotes in a row close a quoted stretch and open the next, and stand for one.
  for (bool is_first = true; text[at] == '"'; is_first = false) {
    const std::size_t end = text.find_first_of("\"\n", at + 1);
    if (text[end] == '\n') return false;
    const std::size_t first = is_first ? at + 1 : at;
    column.append(text, first, end - first);
    at = end + 1;
  }
  const std::size_t start = at;
  while (text[at] != separator && text[at] != '\n') ++at;
  column.append(text, start, at - start);
  column += '\0';
  return true;
}

}  // namespace

std::optional<std::vector<std::string>> split(std::string_view text, char separator,
                                              std::size_t width) {
  if (!text.ends_with('\n') || width == 0) return std::nullopt;
  std::vector<std::string> columns(width);
  for (std::size_t at = 0; at < text.size();) {
    for (std::size_t place = 0; place < width; ++place) {
      if (!take_cell(text, at, separator, columns[place])) return std::nullopt;
      if ((text[at++] == '\n') != (place + 1 == width)) return std::nullopt;
    }
  }
  return columns;
}

std::vector<std::string_view> unpack(std::string_view column,
                                     std::optional<std::span<const std::int64_t>> rows) {
  std::vector<std::string_view> cells;
  cells.reserve(static_cast<std::size_t>(std::ranges::count(column, '\0')));
  for (std::size_t start = 0, at = 0; at < column.size(); ++at) {
    if (column[at] != '\0') continue;
    cells.push_back(column.substr(start, at - start));
    start = at + 1;
  }
  if (!rows) return cells;
  std::vector<std::string_view> chosen(rows->size());
  std::ranges::transform(*rows, chosen.begin(),
                         [&](std::int64_t row) { return cells.at(static_cast<std::size_t>(row)); });
  return chosen;
}

std::vector<std::int32_t> factorize(std::vector<std::string_view>& cells) {
  // Open addressing. The distinct cells move to the front, which has been read by then.
  std::vector<std::int32_t> codes(cells.size());
  std::vector<std::int32_t> slots(std::bit_ceil((2 * cells.size()) + 1), -1);
  const std::size_t mask = slots.size() - 1;
  std::size_t count = 0;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    const std::string_view cell = cells[row];
    std::size_t slot = std::hash<std::string_view>{}(cell)&mask;
    while (slots[slot] >= 0 && cells[static_cast<std::size_t>(slots[slot])] != cell) {
      slot = (slot + 1) & mask;
    }
    if (slots[slot] < 0) {
      slots[slot] = static_cast<std::int32_t>(count);
      cells[count++] = cell;
    }
    codes[row] = slots[slot];
  }
  cells.resize(count);
  return codes;
}

std::optional<std::vector<double>> plain_numbers(std::span<const std::string_view> cells) {
  std::vector<double> numbers(cells.size(), std::numeric_limits<double>::quiet_NaN());
  for (std::size_t row = 0; row < cells.size(); ++row) {
    const std::string_view cell = cells[row];
    if (!cell.empty() && cell != "NA" && !parse_number(cell, numbers[row])) return std::nullopt;
  }
  return numbers;
}

}  // namespace hedgerow::text
