#include "forest/example_store.hpp"

#include <algorithm>
#include <stdexcept>

namespace hedgerow {
namespace {

constexpr std::size_t kFewestToScreen = 256;

}  // namespace

void ExampleStore::reserve(std::size_t more) {
  const std::size_t needed = size() + more;
  if (needed <= holders_.size()) return;
  if (needed > kMaxExamples) {
    throw std::length_error("a model can store at most " + std::to_string(kMaxExamples) +
                            " examples; set max_nodes to learn on in fixed memory");
  }
  points_.grow(needed);
  ids_.grow(needed);
  grow_to(labels_, needed);
  grow_to(values_, needed * outputs_);
  grow_to(data_, needed);
  make_room(free_, needed);
  grow_to(holders_, needed);
}

Slot ExampleStore::claim(Id id, Target target, ExampleData data) {
  reserve(1);
  const Slot slot = free_.empty() ? static_cast<Slot>(slots_) : free_.back();
  ids_.insert(slot, id);
  if (free_.empty()) {
    ++slots_;
  } else {
    free_.pop_back();
  }
  set_target(slot, target);
  data_[slot] = data;
  holders_[slot] = 1;
  ++added_since_screen_;
  return slot;
}

Slot ExampleStore::add(Row row, Id id, Target target, ExampleData data) {
  const Slot slot = claim(id, target, data);
  points_.write(slot, row);
  return slot;
}

Slot ExampleStore::add_copy(const Points& source, Slot from, Id id, Target target,
                            ExampleData data) {
  const Slot slot = claim(id, target, data);
  points_.copy(slot, source, from);
  return slot;
}

void ExampleStore::release(Slot slot) noexcept {
  if (--holders_[slot] > 0) return;
  points_.wipe(slot);
  ids_.erase(slot);
  labels_[slot] = 0;
  data_[slot] = {};
  std::ranges::fill(std::span(values_).subspan(slot * outputs_, outputs_), 0);
  free_.push_back(slot);
}

void ExampleStore::set_target(Slot slot, Target target) noexcept {
  labels_[slot] = target.label;
  std::ranges::copy(target.values, values_.data() + slot * outputs_);
}

void ExampleStore::renumber_labels(std::span<const std::int64_t> new_of_old) noexcept {
  for (Slot slot = 0; slot < slots_; ++slot) {
    if (holders_[slot] > 0) labels_[slot] = new_of_old[labels_[slot]];
  }
}

void ExampleStore::widen(Dtype dtype, Job& job, SharedLock* lock) {
  const Layout& layout = points_.layout();
  Points wider(Layout(dtype, layout.columns, layout.metric));
  while_unlocked(lock, job, [&] {
    wider.grow(holders_.size());
    for (const Slot slot : slots()) {
      if (slot % 256 == 0) job.checkpoint();
      wider.copy(slot, points_, slot);
    }
  });
  points_ = std::move(wider);
  size_at_screen_ = 0;
  added_since_screen_ = size();
}

void ExampleStore::refresh_screen(Job& job, SharedLock* lock) {
  // Waiting for twice as many rows as were coded keeps the cost of a row constant.
  const std::size_t due = std::max(kFewestToScreen, 2 * size_at_screen_);
  if (added_since_screen_ < due || size() < kFewestToScreen || !Screen::suits(points_.layout()))
    return;
  points_.fit_screen(slots(), job, lock);
  size_at_screen_ = size();
  added_since_screen_ = 0;
}

std::vector<Slot> ExampleStore::slots() const {
  std::vector<Slot> used;
  used.reserve(size());
  for (Slot slot = 0; slot < slots_; ++slot) {
    if (holders_[slot] > 0) used.push_back(slot);
  }
  return used;
}

std::vector<Slot> ExampleStore::slots_oldest_first() const {
  std::vector<Slot> used = slots();
  std::ranges::sort(used, {}, [&](Slot slot) { return time(slot); });
  return used;
}

std::size_t ExampleStore::memory() const {
  return points_.memory() + ids_.memory() + bytes_of(labels_) + bytes_of(values_) +
         bytes_of(data_) + bytes_of(holders_) + bytes_of(free_);
}

}  // namespace hedgerow
