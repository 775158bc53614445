#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "kernels/dispatch.hpp"

namespace hedgerow::kernels {

template <std::size_t Count>
using Lanes = std::integral_constant<std::size_t, Count>;

// Calls `loop(Lanes<n>())`, compiled for the active instruction set, whose vectors hold n floats.
// All that it calls is inlined, so no wide copy of a shared function reaches the linker. Nothing
// is reordered or contracted, so all copies give the same bits.
template <class Loop>
void with_widest_vectors(const Loop& loop) {
#if defined(__GNUC__) && defined(__x86_64__) && !defined(HEDGEROW_SIMDE)
  struct Copies {
    __attribute__((target("avx2"), flatten)) static void avx2(const Loop& run) { run(Lanes<8>()); }
    __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl"), flatten)) static void avx512(
        const Loop& run) {
      run(Lanes<16>());
    }
  };
  const std::string_view name = active().name;
  if (name.starts_with("avx512")) return Copies::avx512(loop);
  if (name == "avx2") return Copies::avx2(loop);
#endif
  loop(Lanes<4>());
}

// Likewise calls `loop(rows)`. One row is a constant, so that the loops over rows vanish.
template <class Loop>
void with_widest_vectors(std::size_t rows, const Loop& loop) {
  with_widest_vectors([&](auto) {
    if (rows == 1) return loop(std::integral_constant<std::size_t, 1>());
    loop(rows);
  });
}

}  // namespace hedgerow::kernels
