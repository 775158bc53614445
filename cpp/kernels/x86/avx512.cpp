#include "kernels/x86/avx512.hpp"

namespace hedgerow::kernels {
namespace {

struct WordProducts : Integers {
  static constexpr size_t kStep = 32;

  static Sum add(Sum sum, Sum a, Sum b) {
    return lanes(_mm512_add_epi32(raw(sum), _mm512_madd_epi16(raw(a), raw(b))));
  }
};

// Multiplies 16-bit words, because the byte multiply saturates without VNNI.
struct Dot : WordProducts, ByteOp<std::int16_t, true> {
  static Sum stored(const Stored* at, const double*) {
    return lanes(_mm512_cvtepu8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(at))));
  }
};

struct Words : WordProducts, WordOp {
  static Sum stored(const Stored* at, const double*) { return query(at); }
};

struct WideLanes : Avx512Lanes {
  template <size_t Width>
  using Query = Nibbles<Width>;

  static Ints add_products(Ints words, Ints stored, Ints query) {
    return lanes(_mm512_add_epi16(raw(words), _mm512_maddubs_epi16(raw(stored), raw(query))));
  }
  static Ints add_words(Ints sum, Ints words, std::int16_t factor) {
    return lanes(
        _mm512_add_epi32(raw(sum), _mm512_madd_epi16(raw(words), _mm512_set1_epi16(factor))));
  }
};

}  // namespace

constinit const InstructionSet kAvx512 =
    make_instruction_set<Dot, ByteAbsolute, Words, Floats, Doubles, WideLanes, WordLanes,
                         Avx512Pairs<Words>>("avx512");

}  // namespace hedgerow::kernels
