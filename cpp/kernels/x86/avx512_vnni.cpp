#include "kernels/x86/avx512.hpp"

namespace hedgerow::kernels {
namespace {

struct Dot : Integers, ByteOp<std::int8_t, true> {
  static constexpr size_t kStep = 64;

  static Sum stored(const Stored* at, const double*) { return query(at); }
  static Sum add(Sum sum, Sum a, Sum b) {
    return lanes(_mm512_dpbusd_epi32(raw(sum), raw(b), raw(a)));
  }
};

struct Words : Integers, WordOp {
  static constexpr size_t kStep = 32;

  static Sum stored(const Stored* at, const double*) { return query(at); }
  static Sum add(Sum sum, Sum a, Sum b) {
#if defined(HEDGEROW_SIMDE)
    return _mm512_add_epi32(sum, _mm512_madd_epi16(a, b));
#else
    return lanes(_mm512_dpwssd_epi32(raw(sum), raw(a), raw(b)));
#endif
  }
};

struct WideLanes : Avx512Lanes {
  static Ints add_dots(Ints sum, const void* stored, Ints query) {
    return lanes(_mm512_dpbusd_epi32(raw(sum), raw(load(stored)), raw(query)));
  }
};

struct SmallLanes : SseLanes {
  static Ints query(const std::int8_t* at) { return load(at); }
  static Ints add_dots(Ints sum, const void* stored, Ints query) {
    return _mm_dpbusd_epi32(sum, load(stored), query);
  }
};

}  // namespace

constinit const InstructionSet kAvx512Vnni =
    make_instruction_set<Dot, ByteAbsolute, Words, Floats, Doubles, WideLanes, SmallLanes,
                         Avx512Pairs<Words>>("avx512_vnni");

}  // namespace hedgerow::kernels
