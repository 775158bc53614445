#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "forest/points.hpp"

namespace hedgerow {

// The caller's name for a row: a number from 0 up, or text.
struct Id {
  static Id of_text(std::string_view text);

  bool is_text() const { return key < 0; }
  bool operator==(const Id&) const = default;
  std::string describe() const;

  std::int64_t key;  // the number, or a negative hash of the text
  std::string_view text = {};
};

// A view of the ids of some rows. A negative number stands for the text at the same position.
// With no numbers at all, the rows are numbered from `first`.
struct Ids {
  std::span<const std::int64_t> numbers = {};
  std::span<const std::string> texts = {};
  std::int64_t first = 0;

  Id operator[](std::size_t index) const;
};

// The id of each slot in use, and the way back. Const calls may overlap.
class IdIndex {
 public:
  void grow(std::size_t slots);
  // Changes nothing if it throws.
  void insert(Slot slot, Id id);
  void erase(Slot slot) noexcept;

  Id operator[](Slot slot) const;
  // kNoSlot if there is none.
  Slot find(Id id) const;

  bool has_text() const { return text_count_ > 0; }
  std::size_t memory() const;

 private:
  std::size_t home(std::int64_t key) const;
  std::size_t next(std::size_t at) const { return (at + 1) & (table_.size() - 1); }
  void enter(Slot slot);

  std::size_t text_count_ = 0;
  std::vector<std::int64_t> keys_;
  std::vector<std::string> texts_;  // only as long as the slots with text need
  std::vector<Slot> table_;         // open addressing, at most half full
};

}  // namespace hedgerow
