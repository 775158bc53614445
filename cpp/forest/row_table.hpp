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

// Rows as a kernel reads them, each with the norm that the kernel needs. A table may keep one more
// number a row: an error bound for the screen's codes, or a squared length for the cosine of bytes.
class RowTable {
 public:
  RowTable(std::size_t stride, bool has_extras) : stride_(stride), has_extras_(has_extras) {}

  void grow(std::size_t count) {
    bytes_.reserve(count * stride_);
    if (has_extras_) grow_to(extras_, count);
    grow_to(norms_, count);
  }

  // Reads `count` rows where the caller keeps them, in place of its own. They have no norms.
  void borrow(const std::byte* rows, std::size_t count) {
    grow_to(norms_, count);
    borrowed_ = rows;
  }

  void wipe(std::size_t index) noexcept {
    std::memset(row(index), 0, stride_);
    norms_[index] = 0;
    if (has_extras_) extras_[index] = 0;
  }

  std::byte* row(std::size_t index) { return bytes_.data() + index * stride_; }
  const std::byte* row(std::size_t index) const { return base() + index * stride_; }
  std::span<const std::byte> bytes(std::size_t index) const { return {row(index), stride_}; }
  double& norm(std::size_t index) { return norms_[index]; }
  double norm(std::size_t index) const { return norms_[index]; }
  double& error_bound(std::size_t index) { return extras_[index]; }
  double error_bound(std::size_t index) const { return extras_[index]; }
  double& squared_length(std::size_t index) { return extras_[index]; }
  double squared_length(std::size_t index) const { return extras_[index]; }

  void prefetch(std::size_t index) const {
    constexpr std::size_t kMostBytes = 4096;
    prefetch_all<prefetch_far>(row(index), std::min(stride_, kMostBytes));
  }

  void prefetch_norm(std::size_t index) const {
    prefetch_far(&norms_[index]);
    if (has_extras_) prefetch_far(&extras_[index]);
  }

  kernels::Side side(Indices rows) const {
    return {base(), stride_, norms_.data(), rows.data(), rows.size()};
  }

  std::size_t size() const { return norms_.size(); }
  std::size_t memory() const { return size() * stride_ + bytes_of(norms_) + bytes_of(extras_); }

 private:
  const std::byte* base() const { return borrowed_ != nullptr ? borrowed_ : bytes_.data(); }

  std::size_t stride_;
  bool has_extras_;
  Buffer bytes_;
  const std::byte* borrowed_ = nullptr;
  std::vector<double> norms_;
  std::vector<double> extras_;
};

}  // namespace hedgerow
