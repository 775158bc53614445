#include "kernels/arm/neon.hpp"

namespace hedgerow::kernels {
namespace {

struct Dot : SignedBytes {
  static Sum add(Sum sum, int8x16_t a, int8x16_t b) { return vdotq_s32(sum, a, b); }
};

struct DotLanes : NeonLanes {
  static Ints add_dots(Ints sum, const void* stored, int8x16_t query) {
    return vdotq_s32(sum, centered(stored), query);
  }
};

}  // namespace

constinit const InstructionSet kNeonDot =
    make_instruction_set<Dot, ByteAbsolute, Words, Floats, Doubles, DotLanes, DotLanes, Pairs>(
        "neon_dot");

}  // namespace hedgerow::kernels
