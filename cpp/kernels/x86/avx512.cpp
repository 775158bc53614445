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

struct WideLanes : Avx512Lanes {
  struct Query {
    Ints even, odd;
  };

  static Query repeat(const std::int8_t* at) {
    const Ints bytes = _mm512_set1_epi32(four_bytes(at));
    return {_mm512_srai_epi16(_mm512_slli_epi16(bytes, 8), 8), _mm512_srai_epi16(bytes, 8)};
  }
  static Ints add_dots(Ints sum, const void* stored, Query query) {
    const Ints bytes = _mm512_loadu_si512(stored);
    const Ints even =
        _mm512_madd_epi16(_mm512_and_si512(bytes, _mm512_set1_epi16(255)), query.even);
    const Ints odd = _mm512_madd_epi16(_mm512_srli_epi16(bytes, 8), query.odd);
    return _mm512_add_epi32(sum, _mm512_add_epi32(even, odd));
  }
};

}  // namespace

constinit const InstructionSet kAvx512 =
    make_instruction_set<Dot, ByteAbsolute, Floats, Doubles, WideLanes, SseWordLanes>("avx512");

}  // namespace hedgerow::kernels
