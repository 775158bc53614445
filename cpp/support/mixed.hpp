#pragma once

#include <cstdint>

namespace hedgerow {

// SplitMix64's step without its last shift, which spreads each bit over the higher ones.
constexpr std::uint64_t mixed(std::uint64_t bits) {
  bits *= 0x9e3779b97f4a7c15ULL;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  return (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
}

}  // namespace hedgerow
