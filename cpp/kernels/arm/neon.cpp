#include "kernels/arm/neon.hpp"

namespace hedgerow::kernels {
namespace {

struct Dot : SignedBytes {
  static Sum add(Sum sum, int8x16_t a, int8x16_t b) {
    return vpadalq_s16(vpadalq_s16(sum, vmull_s8(vget_low_s8(a), vget_low_s8(b))),
                       vmull_high_s8(a, b));
  }
};

struct DotLanes : NeonLanes {
  static Ints add_dots(Ints sum, const void* stored, int8x16_t query) {
    const int8x16_t bytes = centered(stored);
    const Ints low = vpaddlq_s16(vmull_s8(vget_low_s8(bytes), vget_low_s8(query)));
    return vaddq_s32(sum, vpaddq_s32(low, vpaddlq_s16(vmull_high_s8(bytes, query))));
  }
};

}  // namespace

constinit const InstructionSet kNeon =
    make_instruction_set<Dot, ByteAbsolute, Words, Floats, Doubles, DotLanes, DotLanes, Pairs>(
        "neon");

}  // namespace hedgerow::kernels
