#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hedgerow::model {

// As NO_VALUE in tables/reading/text.py.
inline constexpr std::array<std::string_view, 8> kNoValue{"",    "na",   "n/a",  "#n/a",
                                                          "nan", "null", "<na>", "none"};

// Takes UTF-8 text that is not all ASCII to a form without letter case or letter width.
using Fold = std::function<std::string(std::string_view)>;

// A hash table from texts to places. The first place that a text is given stays.
class TextTable {
 public:
  explicit TextTable(std::size_t most);

  void add(std::string_view text, std::int32_t place);
  // -1 for a text that is not there.
  std::int32_t find(std::string_view text) const { return slots_[slot_of(text)].place; }

 private:
  struct Slot {
    std::size_t start = 0;
    std::uint32_t size = 0;
    std::int32_t place = -1;
  };

  std::size_t slot_of(std::string_view text) const;

  std::vector<Slot> slots_;
  std::string bytes_;
};

// The categories of one column. A label is found as it is written, or else without letter case and
// spare spaces, or else as the same number: 007, 7 and 7.0. Calls may overlap if those of `fold`
// may.
class Vocabulary {
 public:
  // The places skip that of the `gap`, which words such as n/a take.
  Vocabulary(std::span<const std::string_view> labels, std::int32_t gap, Fold fold);

  std::int32_t gap() const { return gap_; }
  // -1 for an unknown category.
  std::int32_t place(std::string_view label) const {
    const std::int32_t found = labels_.find(label);
    return found >= 0 ? found : respelled(label);
  }

 private:
  std::string key_of(std::string_view label) const;
  std::int32_t respelled(std::string_view label) const;

  std::int32_t gap_;
  Fold fold_;
  TextTable labels_, keys_, numbers_;
};

// A code below -1, which tells one unknown category from nearly all others.
std::int32_t unknown_code(std::string_view label);

// A `Fold` from pairs of code points in rising order: each, and one of those that it becomes. One
// that becomes 0 is dropped. Throws std::invalid_argument unless they are sound.
Fold fold_by_table(std::span<const std::int32_t> from, std::span<const std::int32_t> to);

}  // namespace hedgerow::model
