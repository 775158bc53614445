#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/hash.hpp"

namespace hedgerow::model {

// As NO_VALUE in tables/reading/text.py.
inline constexpr std::array<std::string_view, 8> kNoValue{"",    "na",   "n/a",  "#n/a",
                                                          "nan", "null", "<na>", "none"};

// Takes UTF-8 text that is not all ASCII to a form without letter case or letter width.
using Fold = std::function<std::string(std::string_view)>;

// A hash table from texts to places. The first place that a text is given stays.
class TextTable {
 public:
  static constexpr std::size_t kHeadBytes = 16;

  explicit TextTable(std::size_t most);

  void add(std::string_view text, std::int32_t place);
  // -1 for a text that is not there.
  std::int32_t find(std::string_view text) const {
    return slots_[slot_of(text, head_of(text))].place;
  }
  // The same, where kHeadBytes may be read from the text's start. No branch then depends on the
  // size of a short text.
  std::int32_t find_in_buffer(std::string_view text) const {
    static constexpr std::array<std::uint64_t, 4> kMasks{~std::uint64_t{0}, ~std::uint64_t{0}, 0,
                                                         0};
    Head head, mask;
    std::memcpy(head.data(), text.data(), kHeadBytes);
    std::memcpy(mask.data(),
                reinterpret_cast<const char*>(&kMasks[2]) - std::min(text.size(), kHeadBytes),
                kHeadBytes);
    return slots_[slot_of(text, {head[0] & mask[0], head[1] & mask[1]})].place;
  }

 private:
  using Head = std::array<std::uint64_t, 2>;  // a text's first bytes, and then zeros
  struct Slot {
    Head head{};
    std::size_t start = 0;  // of its other bytes
    std::uint32_t size = 0;
    std::int32_t place = -1;
  };

  static Head head_of(std::string_view text);
  std::size_t slot_of(std::string_view text, Head head) const {
    const std::string_view rest = text.substr(std::min(text.size(), kHeadBytes));
    const std::uint64_t more = rest.empty() ? text.size() : hash_bytes(rest.data(), rest.size());
    std::size_t at = mix_bits(head[0] + 0x9e3779b97f4a7c15ULL * (head[1] + more));
    for (const std::size_t mask = slots_.size() - 1;; ++at) {
      const Slot& slot = slots_[at & mask];
      const std::uint64_t differs =
          (slot.head[0] ^ head[0]) | (slot.head[1] ^ head[1]) | (slot.size ^ text.size());
      if ((differs == 0 &&
           (rest.empty() || rest == std::string_view(&bytes_[slot.start], rest.size()))) ||
          slot.place < 0)
        return at & mask;
    }
  }

  std::vector<Slot> slots_;
  std::string bytes_;
};

// The categories of one column. A label is found as it is written, or else without letter case and
// spare spaces, or else as the same number or time: 007, 7 and 7.0. Calls may overlap if those of
// `fold` may.
class Vocabulary {
 public:
  // The places skip that of the `gap`, which words such as n/a take.
  Vocabulary(std::span<const std::string_view> labels, std::int32_t gap, Fold fold);

  std::int32_t gap() const { return gap_; }
  // The places of the labels as they were written.
  const TextTable& labels() const { return labels_; }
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
