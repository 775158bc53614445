#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace hedgerow {

// SplitMix64's output function: a bijection in which every input bit reaches every output bit.
constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31U);
}

// SplitMix64. Unlike the standard distributions, it gives the same numbers on every platform.
class Random {
 public:
  // Streams of one seed are independent, so that threads need not share a generator.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : state_(mix_bits(mix_bits(seed) + stream)) {}

  std::uint64_t next() { return mix_bits(state_ += 0x9e3779b97f4a7c15ULL); }
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  // In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }

  template <class T>
  void shuffle(std::span<T> values) {
    for (std::size_t size = values.size(); size > 1; --size)
      std::swap(values[size - 1], values[below(size)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace hedgerow
