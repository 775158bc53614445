#include "kernels/x86/avx512.hpp"

namespace hedgerow::kernels {
namespace {

// Multiplies 16-bit words, because the byte multiply saturates without VNNI.
struct Dot : Integers, ByteOp<std::int16_t, true> {
  static constexpr size_t kStep = 32;

  static Sum stored(const Stored* at, const double*) {
    return lanes(_mm512_cvtepu8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(at))));
  }
  static Sum add(Sum sum, Sum a, Sum b) {
    return lanes(_mm512_add_epi32(raw(sum), _mm512_madd_epi16(raw(a), raw(b))));
  }
};

}  // namespace

constinit const InstructionSet kAvx512 =
    make_instruction_set<Dot, ByteAbsolute, Floats, Doubles>("avx512");

}  // namespace hedgerow::kernels
