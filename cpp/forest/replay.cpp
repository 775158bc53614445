#include "forest/replay.hpp"

#include <algorithm>

namespace hedgerow {

void Replay::offer(ExampleStore& store, Slot slot) noexcept {
  const Entry entry{rank(store.ids()[slot]), slot};
  if (heap_.size() < capacity_) {
    heap_.push_back(entry);
  } else if (!heap_.empty() && entry < heap_.front()) {
    std::ranges::pop_heap(heap_);
    store.release(std::exchange(heap_.back(), entry).second);
  } else {
    return;
  }
  store.hold(slot);
  std::ranges::push_heap(heap_);
}

void Replay::drop(ExampleStore& store, const std::vector<bool>& unwanted) noexcept {
  const auto dropped = std::erase_if(heap_, [&](const Entry& entry) -> bool {
    if (unwanted[entry.second]) store.release(entry.second);
    return unwanted[entry.second];
  });
  if (dropped > 0) std::ranges::make_heap(heap_);
}

std::vector<Slot> Replay::slots() const {
  std::vector<Slot> held(heap_.size());
  std::ranges::transform(heap_, held.begin(), &Entry::second);
  return held;
}

}  // namespace hedgerow
