#include "counting/examples.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "support/buffer.hpp"
#include "support/prefetch.hpp"

namespace hedgerow::counting {

Examples::Examples(std::size_t views, std::size_t width, std::size_t outputs)
    : views_(views), width_(width), outputs_(outputs) {
  using namespace kernels::narrow;
  // With more views, a squared distance in all of them could overflow.
  if (views == 0 || views > 512 || width == 0 || width > kMaxWidth || width % kWidthStep != 0) {
    throw std::invalid_argument("there must be views, each of 16, 32, 48 or 64 bytes");
  }
  if (outputs > kMaxClasses) throw std::invalid_argument("there are too many outputs");
}

void Examples::append(const Batch& batch) {
  const std::size_t rows = batch.size(), total = size() + rows;
  if (batch.points.size() != rows * stride() || batch.values.size() != rows * outputs_ ||
      batch.labels.size() != (outputs_ == 0 ? rows : 0)) {
    throw std::invalid_argument("the points, targets and weights have shapes that disagree");
  }
  // Within these limits, no sum of squares leaves the range of a float.
  if (!std::ranges::all_of(batch.labels,
                           [](auto label) { return label >= 0 && label < kMaxClasses; }) ||
      !std::ranges::all_of(batch.values, [](float value) { return std::abs(value) <= 1e9F; }) ||
      !std::ranges::all_of(batch.weights,
                           [](float weight) { return weight > 0 && weight <= 1e9F; })) {
    throw std::invalid_argument("a target or a weight is out of range");
  }
  if (total > NarrowIndex::kMaxNodes) throw std::invalid_argument("there are too many rows");
  make_room(points_, total * stride());
  make_room(labels_, labels_.size() + batch.labels.size());
  make_room(values_, total * outputs_);
  make_room(weights_, total);
  if (!batch.labels.empty()) {
    grow_to(class_sizes_, static_cast<std::size_t>(std::ranges::max(batch.labels)) + 1);
    grow_to(class_weights_, class_sizes_.size());
  }
  for (std::size_t i = 0; i < batch.labels.size(); ++i) {
    ++class_sizes_[batch.labels[i]];
    class_weights_[batch.labels[i]] += batch.weights[i];
  }
  points_.resize(total * stride());
  std::ranges::transform(batch.points, points_.data() + size() * stride(),
                         [](std::int8_t byte) { return static_cast<std::uint8_t>(byte + 128); });
  labels_.insert(labels_.end(), batch.labels.begin(), batch.labels.end());
  values_.insert(values_.end(), batch.values.begin(), batch.values.end());
  weights_.insert(weights_.end(), batch.weights.begin(), batch.weights.end());
  for (auto slot = static_cast<Slot>(total - rows); slot < total; ++slot) {
    inexact_ += is_inexact(slot) ? 1 : 0;
    heaviest_ = std::max(heaviest_, weights_[slot]);
  }
}

bool Examples::is_inexact(Slot slot) const {
  const Target own = target(slot);
  return std::floor(8 * own.weight) != 8 * own.weight ||
         std::ranges::any_of(own.values, [](float value) { return value != 0 && value != 1; });
}

bool Examples::have_same_target(Slot a, Slot b) const {
  return outputs_ == 0 ? labels_[a] == labels_[b]
                       : std::ranges::equal(target(a).values, target(b).values);
}

void Examples::truncate(std::size_t size) noexcept {
  for (auto slot = static_cast<Slot>(size); slot < weights_.size(); ++slot) {
    erase(slot);
    --erased_;
  }
  points_.resize(size * stride());
  labels_.resize(outputs_ == 0 ? size : 0);
  values_.resize(size * outputs_);
  weights_.resize(size);
}

void Examples::erase(Slot slot) noexcept {
  inexact_ -= is_inexact(slot) ? 1 : 0;
  ++erased_;
  std::fill_n(points_.data() + slot * stride(), stride(), 0);
  std::fill_n(values_.data() + slot * outputs_, outputs_, 0.0F);
  if (outputs_ == 0) {
    const std::int32_t label = std::exchange(labels_[slot], 0);
    class_weights_[label] = --class_sizes_[label] == 0 ? 0 : class_weights_[label] - weights_[slot];
  }
  weights_[slot] = 0;
}

void Examples::prefetch(Slot slot, std::size_t view) const {
  hedgerow::prefetch(in_view(view)[slot]);
  hedgerow::prefetch(in_view(view)[slot] + width_ - 1);
  hedgerow::prefetch(&weights_[slot]);
  if (outputs_ == 0) hedgerow::prefetch(&labels_[slot]);
  if (outputs_ > 0) hedgerow::prefetch(&values_[slot * outputs_]);
}

std::size_t Examples::memory() const {
  return bytes_of(points_) + bytes_of(labels_) + bytes_of(values_) + bytes_of(weights_);
}

}  // namespace hedgerow::counting
