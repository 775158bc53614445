#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "forest/narrow_index.hpp"

namespace hedgerow::counting {

// The number of an example: they stand in the order in which they came.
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

// Every row that a counting forest has learned. Const calls may overlap.
class Examples {
 public:
  static constexpr std::int32_t kMaxClasses = 1U << 24U;

  // With no outputs, the targets are classes.
  Examples(std::size_t views, std::size_t width, std::size_t outputs);

  // Throws std::invalid_argument, and changes nothing, unless the batch is sound.
  void append(const Batch& batch);
  void truncate(std::size_t size) noexcept;
  Examples without(const std::vector<bool>& is_removed) const;

  std::size_t size() const { return weights_.size(); }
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
  std::size_t views_, width_, outputs_;
  std::vector<std::uint8_t> points_;  // each byte plus 128
  std::vector<std::int32_t> labels_;
  std::vector<float> values_, weights_;
};

}  // namespace hedgerow::counting
