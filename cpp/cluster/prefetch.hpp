#pragma once

#include <cstddef>

namespace hedgerow::cluster {

// Asks for `count` values ahead of their use. A graph's neighbors lie all over memory.
template <class T>
inline void prefetch([[maybe_unused]] const T* values, [[maybe_unused]] std::size_t count = 1) {
#if defined(__GNUC__)
  constexpr std::size_t kLine = 64;
  const auto* bytes = reinterpret_cast<const char*>(values);
  for (std::size_t at = 0; at < count * sizeof(T); at += kLine) __builtin_prefetch(bytes + at);
#endif
}

}  // namespace hedgerow::cluster
