#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace hedgerow {

// Owns bytes that start on a cache line, uninitialized. On Linux a large buffer grows without a
// copy, uses huge pages, and takes memory only where it has been written.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  // Keeps the contents. Changes nothing if it throws.
  void reserve(std::size_t bytes);

  std::byte* data() { return data_; }
  const std::byte* data() const { return data_; }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
  }

  std::byte* data_ = nullptr;
  std::size_t capacity_ = 0;
};

// Makes room for `size` elements, growing by a quarter: doubling wastes too much in a model.
template <class T, class Allocator>
void make_room(std::vector<T, Allocator>& values, std::size_t size) {
  if (size > values.capacity()) values.reserve(std::max(size, values.capacity() * 5 / 4 + 8));
}

template <class T>
void grow_to(std::vector<T>& values, std::size_t size) {
  make_room(values, size);
  if (values.size() < size) values.resize(size);
}

template <class T, class Allocator>
std::size_t bytes_of(const std::vector<T, Allocator>& values) {
  return values.capacity() * sizeof(T);
}

}  // namespace hedgerow
