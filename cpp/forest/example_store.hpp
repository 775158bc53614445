#pragma once

#include "forest/fields.hpp"
#include "forest/ids.hpp"
#include "forest/points.hpp"

namespace hedgerow {

// An example's target: a class, or regression values, or for retrieval neither.
struct Target {
  bool operator==(const Target& other) const {
    return label == other.label && std::ranges::equal(values, other.values);
  }

  std::int64_t label = 0;
  std::span<const double> values = {};
};

// A view of the targets of some rows.
struct Targets {
  std::span<const std::int64_t> labels = {};
  std::span<const double> values = {};
  std::size_t outputs = 0;

  Target operator[](std::size_t index) const {
    return {labels.empty() ? 0 : labels[index], values.subspan(index * outputs, outputs)};
  }
};

// The examples that all trees of a forest share. Each counts its holders, and is wiped when the
// last one lets go. Const calls may overlap.
class ExampleStore {
 public:
  static constexpr std::size_t kMaxExamples = (std::size_t{1} << 31U) - 1;

  ExampleStore(Layout layout, std::size_t outputs)
      : points_(std::move(layout)), outputs_(outputs) {}

  void reserve(std::size_t more);
  // The caller is the new example's one holder. Changes nothing if it throws.
  Slot add(Row row, Id id, Target target, ExampleData data);
  // The same, with a row of `source`, whose type may be narrower.
  Slot add_copy(const Points& source, Slot from, Id id, Target target, ExampleData data);
  void hold(Slot slot) noexcept { ++holders_[slot]; }
  void release(Slot slot) noexcept;

  void set_target(Slot slot, Target target) noexcept;
  void set_time(Slot slot, std::uint64_t time) noexcept { data_[slot].time = time; }
  void renumber_labels(std::span<const std::int64_t> new_of_old) noexcept;

  // These two let go of `lock` until their result is ready: see `while_unlocked`.
  // Converts every row to a wider type. Changes nothing if it throws.
  void widen(Dtype dtype, Job& job, SharedLock* lock);
  // Fits the screen again if enough rows have come since it was last fitted.
  void refresh_screen(Job& job, SharedLock* lock = nullptr);

  const Points& points() const { return points_; }
  const IdIndex& ids() const { return ids_; }
  std::size_t outputs() const { return outputs_; }
  std::int64_t label(Slot slot) const { return labels_[slot]; }
  Target target(Slot slot) const { return Targets{labels_, values_, outputs_}[slot]; }
  const ExampleData& data(Slot slot) const { return data_[slot]; }
  std::uint64_t time(Slot slot) const { return data_[slot].time; }
  std::uint32_t holders(Slot slot) const { return holders_[slot]; }

  std::size_t size() const { return slots_ - free_.size(); }
  // Every slot in use is below this.
  std::size_t slot_count() const { return slots_; }
  std::vector<Slot> slots() const;
  std::vector<Slot> slots_oldest_first() const;
  std::size_t memory() const;

 private:
  Slot claim(Id id, Target target, ExampleData data);

  Points points_;
  std::size_t outputs_;
  IdIndex ids_;
  std::vector<std::int64_t> labels_;
  std::vector<double> values_;
  std::vector<ExampleData> data_;
  std::vector<std::uint32_t> holders_;
  std::vector<Slot> free_;  // has room for every slot, so that releasing cannot fail
  std::size_t slots_ = 0;
  std::size_t added_since_screen_ = 0;
  std::size_t size_at_screen_ = 0;
};

}  // namespace hedgerow
