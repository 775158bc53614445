#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "forest/narrow_index.hpp"
#include "support/aligned.hpp"

namespace hedgerow::counting {

// The number of an example: they stand in the order in which they came, and keep their slots.
using Slot = std::uint32_t;

// What one example teaches: a class, or numbers.
struct Target {
  std::int32_t label;
  std::span<const float> values;
  float weight;
};

// A view of some rows: each one's place in all the views, and its target.
struct Batch {
  std::span<const std::int8_t> points;
  std::span<const std::int32_t> labels;  // for classes
  std::span<const float> values;         // for numbers
  std::span<const float> weights;

  std::size_t size() const { return weights.size(); }
};

// Of at most 32,768 bytes.
inline std::int32_t squared_distance(const std::uint8_t* a, const std::uint8_t* b,
                                     std::size_t width) {
  std::int32_t sum = 0;
  // The mask tells the compiler that no scalar loop need follow its vectors.
  for (std::size_t k = 0; k < (width & ~(kernels::narrow::kWidthStep - 1)); ++k) {
    const auto difference = static_cast<std::int16_t>(a[k] - b[k]);
    sum += difference * difference;
  }
  return sum;
}

// Every row that a counting forest has learned. Const calls may overlap.
class Examples {
 public:
  static constexpr std::int32_t kMaxClasses = 1U << 24U;

  // With no outputs, the targets are classes.
  Examples(std::size_t views, std::size_t width, std::size_t outputs);

  // Throws std::invalid_argument, and changes nothing, unless the batch is sound.
  void append(const Batch& batch);
  void truncate(std::size_t size) noexcept;
  // Zeroes an example. Its slot stays empty.
  void erase(Slot slot) noexcept;

  // The number of slots, and of those that hold an example.
  std::size_t size() const { return weights_.size(); }
  std::size_t count() const { return size() - erased_; }
  std::size_t count(std::int32_t label) const {
    return static_cast<std::size_t>(label) < class_sizes_.size() ? class_sizes_[label] : 0;
  }
  // By label, the weight of its examples. Labels that never came may be lacking.
  const std::vector<double>& class_weights() const { return class_weights_; }
  bool holds(Slot slot) const { return slot < size() && weights_[slot] > 0; }
  // Whether sums of the targets do not round, so that subtracting one leaves no trace of it.
  bool has_exact_sums() const { return inexact_ == 0; }
  // No example weighs more.
  float heaviest() const { return heaviest_; }
  bool have_same_target(Slot a, Slot b) const;
  // In all the views together.
  std::int64_t squared_distance(const std::uint8_t* point, Slot slot) const {
    return counting::squared_distance(point, in_view(0)[slot], stride());
  }
  std::int64_t squared_distance(Slot a, Slot b) const { return squared_distance(in_view(0)[a], b); }
  std::size_t views() const { return views_; }
  std::size_t width() const { return width_; }
  std::size_t stride() const { return views_ * width_; }
  std::size_t outputs() const { return outputs_; }
  NarrowRows in_view(std::size_t view) const {
    return {points_.data() + view * width_, stride(), width_};
  }
  // Writes `count` bytes of the example's points, from the start of `view`, as queries hold them.
  void copy_point(Slot slot, std::size_t view, std::size_t count, std::int8_t* out) const {
    const std::uint8_t* point = in_view(view)[slot];
    for (std::size_t k = 0; k < count; ++k) out[k] = static_cast<std::int8_t>(point[k] - 128);
  }
  Target target(Slot slot) const {
    return {outputs_ == 0 ? labels_[slot] : 0,
            std::span(values_).subspan(slot * outputs_, outputs_), weights_[slot]};
  }
  void prefetch(Slot slot, std::size_t view) const;
  std::span<const std::int32_t> labels() const { return labels_; }
  std::span<const float> values() const { return values_; }
  std::span<const float> weights() const { return weights_; }
  std::size_t memory() const;

 private:
  bool is_inexact(Slot slot) const;

  std::size_t views_, width_, outputs_;
  std::size_t erased_ = 0, inexact_ = 0;
  float heaviest_ = 0;
  AlignedVector<std::uint8_t> points_;  // each byte plus 128
  std::vector<std::int32_t> labels_;
  std::vector<std::uint32_t> class_sizes_;
  std::vector<double> class_weights_;
  std::vector<float> values_, weights_;
};

}  // namespace hedgerow::counting
