#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include "support/buffer.hpp"

namespace hedgerow {

// An array of plain values in a `Buffer`. With std::vector, a pass over a large tree spends as long
// in page faults and copies as in its own work.
template <class T>
class Column {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Column() = default;
  explicit Column(std::size_t size, const T& value = T()) { resize(size, value); }
  explicit Column(std::span<const T> values) { append(values); }
  Column(Column&& other) noexcept { *this = std::move(other); }
  Column& operator=(Column&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~Column() = default;

  // For values that are written before they are read.
  static Column uninitialized(std::size_t size) {
    Column column;
    column.reserve(size);
    column.size_ = size;
    return column;
  }

  void reserve(std::size_t size) {
    if (size <= capacity_) return;
    size = std::max(size, capacity_ + capacity_ / 2 + 8);
    bytes_.reserve(size * sizeof(T));
    capacity_ = size;
  }
  void resize(std::size_t size, const T& value = T()) {
    reserve(size);
    if (size > size_) std::fill(end(), begin() + size, value);
    size_ = size;
  }
  void push_back(T value) {
    reserve(size_ + 1);
    data()[size_++] = value;
  }
  void append(std::span<const T> values) {
    reserve(size_ + values.size());
    std::copy(values.begin(), values.end(), end());
    size_ += values.size();
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return reinterpret_cast<T*>(bytes_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(bytes_.data()); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  // Through a span, so that a hardened standard library checks the index.
  T& operator[](std::size_t index) { return std::span(data(), size_)[index]; }
  const T& operator[](std::size_t index) const { return std::span(data(), size_)[index]; }

 private:
  Buffer bytes_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace hedgerow
