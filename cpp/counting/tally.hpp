#pragma once

#include <array>
#include <memory>
#include <vector>

#include "counting/examples.hpp"

namespace hedgerow::counting {

// The rows that one node stands for: their weight, and the weighted sum of their targets. A class
// counts as a 1 in its own place, so the sums are its counts. They are sparse, because there may be
// thousands of classes or tags.
class alignas(32) Tally {
 public:
  struct Entry {
    std::int32_t place;
    float sum;
  };

  Tally() = default;
  Tally(float weight, std::span<const Entry> entries);
  Tally(const Tally& other);
  Tally(Tally&&) noexcept = default;
  Tally& operator=(const Tally& other) { return *this = Tally(other); }
  Tally& operator=(Tally&&) noexcept = default;
  ~Tally() = default;

  // Multiplies all that it holds by `fade` first.
  void add(const Target& target, float fade);
  // Keeps its memory, so that adding what it held cannot fail.
  void clear() noexcept;

  float weight() const { return weight_; }
  // The weighted sum of the targets' squared lengths, for numbers.
  float squares() const { return squares_; }
  // Visits each entry, and perhaps empty ones in place 0.
  template <class Visit>
  void each(const Visit& visit) const {
    visit(first_[0]);
    visit(first_[1]);
    if (more_) [[unlikely]] {
      for (const Entry& entry : *more_) visit(entry);
    }
  }
  // Whether no class has a larger count than this one, which has some.
  bool is_led_by(std::int32_t label) const;
  // The squared distance from the mean target to these values.
  float squared_error(std::span<const float> values) const;
  std::size_t extra_memory() const;

 private:
  void add_to(std::int32_t place, float amount, std::size_t hint);

  float weight_ = 0;
  float squares_ = 0;
  std::array<Entry, 2> first_{};
  std::unique_ptr<std::vector<Entry>> more_;
};

}  // namespace hedgerow::counting
