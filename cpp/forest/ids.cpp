#include "forest/ids.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "support/hash.hpp"

namespace hedgerow {

Id Id::of_text(std::string_view text) {
  return {static_cast<std::int64_t>(hash_bytes(text.data(), text.size()) | 1ULL << 63U), text};
}

std::string Id::describe() const {
  if (!is_text()) return std::to_string(key);
  std::string quoted(1, '\'');
  return quoted.append(text).append(1, '\'');
}

Id Ids::operator[](std::size_t index) const {
  if (numbers.empty()) return {first + static_cast<std::int64_t>(index)};
  if (numbers[index] >= 0) return {numbers[index]};
  if (index >= texts.size()) {
    throw std::invalid_argument("ids must not be negative, got " + std::to_string(numbers[index]));
  }
  return Id::of_text(texts[index]);
}

void IdIndex::grow(std::size_t slots) {
  grow_to(keys_, slots);
  if (slots * 2 <= table_.size()) return;
  std::vector<Slot> entries(std::bit_ceil(slots * 2), kNoSlot);
  entries.swap(table_);
  for (const Slot slot : entries) {
    if (slot != kNoSlot) enter(slot);
  }
}

std::size_t IdIndex::home(std::int64_t key) const {
  return mix_bits(static_cast<std::uint64_t>(key)) & (table_.size() - 1);
}

void IdIndex::enter(Slot slot) {
  std::size_t at = home(keys_[slot]);
  while (table_[at] != kNoSlot) at = next(at);
  table_[at] = slot;
}

void IdIndex::insert(Slot slot, Id id) {
  if (id.is_text()) {
    grow_to(texts_, std::size_t{slot} + 1);
    texts_[slot] = id.text;
    ++text_count_;
  }
  keys_[slot] = id.key;
  enter(slot);
}

void IdIndex::erase(Slot slot) noexcept {
  std::size_t hole = home(keys_[slot]);
  while (table_[hole] != slot) hole = next(hole);
  // Entries that probed past the hole move back into it, so that no tombstones pile up.
  const std::size_t mask = table_.size() - 1;
  for (std::size_t at = next(hole); table_[at] != kNoSlot; at = next(at)) {
    if (((at - home(keys_[table_[at]])) & mask) >= ((at - hole) & mask)) {
      table_[hole] = table_[at];
      hole = at;
    }
  }
  table_[hole] = kNoSlot;
  if (keys_[slot] < 0) {
    std::ranges::fill(texts_[slot], '\0');
    std::string().swap(texts_[slot]);
    --text_count_;
  }
  keys_[slot] = 0;
}

Id IdIndex::operator[](Slot slot) const {
  return keys_[slot] < 0 ? Id{keys_[slot], texts_[slot]} : Id{keys_[slot]};
}

Slot IdIndex::find(Id id) const {
  if (table_.empty()) return kNoSlot;
  std::size_t at = home(id.key);
  while (table_[at] != kNoSlot && (*this)[table_[at]] != id) at = next(at);
  return table_[at];
}

std::size_t IdIndex::memory() const {
  std::size_t total = bytes_of(keys_) + bytes_of(texts_) + bytes_of(table_);
  for (const std::string& text : texts_) total += text.size();
  return total;
}

}  // namespace hedgerow
