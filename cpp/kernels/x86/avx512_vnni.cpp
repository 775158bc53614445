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

}  // namespace

constinit const InstructionSet kAvx512Vnni =
    make_instruction_set<Dot, ByteAbsolute, Floats, Doubles>("avx512_vnni");

}  // namespace hedgerow::kernels
