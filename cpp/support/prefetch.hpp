#pragma once

#include <cstddef>

#if !defined(__GNUC__) && defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace hedgerow {

// Asks for a cache line that is about to be read. Any address is safe.
inline void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#elif defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

// The same, for a line that is wanted later and should not crowd the first cache.
inline void prefetch_far([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address, 0, 2);
#elif defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T1);
#endif
}

// Asks for all the cache lines of `count` values.
template <void (*Fetch)(const void*) = prefetch, class T>
void prefetch_all(const T* values, std::size_t count = 1) {
  constexpr std::size_t kLine = 64;
  const auto* bytes = reinterpret_cast<const char*>(values);
  for (std::size_t at = 0; at < count * sizeof(T); at += kLine) Fetch(bytes + at);
}

}  // namespace hedgerow
