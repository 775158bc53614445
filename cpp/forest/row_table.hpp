#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "kernels/kernels.hpp"
#include "support/buffer.hpp"
#include "support/prefetch.hpp"

namespace hedgerow {

using Indices = std::span<const std::uint32_t>;

// Rows as a kernel reads them, each with the kernel's term and one more number, its note.
class RowTable {
 public:
  RowTable(std::size_t stride, bool has_notes) : stride_(stride), has_notes_(has_notes) {}

  void grow(std::size_t count) {
    bytes_.reserve(count * stride_);
    if (has_notes_) grow_to(notes_, count);
    grow_to(terms_, count);
  }

  void wipe(std::size_t index) noexcept {
    std::memset(row(index), 0, stride_);
    terms_[index] = 0;
    if (has_notes_) notes_[index] = 0;
  }

  std::byte* row(std::size_t index) { return bytes_.data() + index * stride_; }
  const std::byte* row(std::size_t index) const { return bytes_.data() + index * stride_; }
  std::span<const std::byte> bytes(std::size_t index) const { return {row(index), stride_}; }
  double& term(std::size_t index) { return terms_[index]; }
  double term(std::size_t index) const { return terms_[index]; }
  double& note(std::size_t index) { return notes_[index]; }
  double note(std::size_t index) const { return notes_[index]; }

  void prefetch(std::size_t index) const {
    constexpr std::size_t kMostBytes = 4096;
    prefetch_all<prefetch_far>(row(index), std::min(stride_, kMostBytes));
  }

  void prefetch_term(std::size_t index) const {
    prefetch_far(&terms_[index]);
    if (has_notes_) prefetch_far(&notes_[index]);
  }

  kernels::Side side(Indices rows) const {
    return {bytes_.data(), stride_, terms_.data(), rows.data(), rows.size()};
  }

  std::size_t size() const { return terms_.size(); }
  std::size_t memory() const { return size() * stride_ + bytes_of(terms_) + bytes_of(notes_); }

 private:
  std::size_t stride_;
  bool has_notes_;
  Buffer bytes_;
  std::vector<double> terms_;
  std::vector<double> notes_;
};

}  // namespace hedgerow
