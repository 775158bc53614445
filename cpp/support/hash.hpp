#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "support/random.hpp"

namespace hedgerow {

// For hash tables, not for secrets or checksums.
inline std::uint64_t hash_bytes(const void* data, std::size_t size) {
  const auto* bytes = static_cast<const unsigned char*>(data);
  std::uint64_t hash = size;
  std::uint64_t word = 0;
  for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
    std::memcpy(&word, bytes, sizeof word);
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    hash ^= hash >> 32U;
  }
  word = 0;
  if (size > 0) std::memcpy(&word, bytes, size);
  return mix_bits(hash ^ word);
}

}  // namespace hedgerow
