#pragma once

#include <utility>
#include <vector>

#include "forest/example_store.hpp"
#include "support/random.hpp"

namespace hedgerow {

// A uniform sample of the rows that no tree kept: those whose ids hash lowest. It needs no random
// state, so it does not depend on how a stream is cut, and samples can be united.
class Replay {
 public:
  Replay(std::size_t capacity, std::uint64_t seed) : capacity_(capacity), salt_(mix_bits(~seed)) {}

  // Makes room, so that this many offers cannot fail.
  void reserve(std::size_t offers) { make_room(heap_, std::min(capacity_, heap_.size() + offers)); }
  // Holds the example if it belongs in the sample, and releases the one that it pushes out.
  void offer(ExampleStore& store, Slot slot) noexcept;
  void drop(ExampleStore& store, const std::vector<bool>& unwanted) noexcept;

  // The sample holds the examples of lowest rank.
  std::uint64_t rank(Id id) const { return mix_bits(salt_ + static_cast<std::uint64_t>(id.key)); }
  std::vector<Slot> slots() const;
  std::size_t memory() const { return bytes_of(heap_); }

 private:
  using Entry = std::pair<std::uint64_t, Slot>;

  std::size_t capacity_;
  std::uint64_t salt_;
  std::vector<Entry> heap_;  // the highest hash first
};

}  // namespace hedgerow
