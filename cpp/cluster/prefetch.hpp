#pragma once

#include <cstddef>

#include "support/prefetch.hpp"

namespace hedgerow::cluster {

// Asks for all the cache lines of `count` values. A graph's neighbors lie all over memory.
template <class T>
void prefetch_all(const T* values, std::size_t count = 1) {
  constexpr std::size_t kLine = 64;
  const auto* bytes = reinterpret_cast<const char*>(values);
  for (std::size_t at = 0; at < count * sizeof(T); at += kLine) prefetch(bytes + at);
}

}  // namespace hedgerow::cluster
