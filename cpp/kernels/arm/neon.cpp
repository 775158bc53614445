#include "kernels/arm/neon.hpp"

namespace hedgerow::kernels {
namespace {

struct Dot : SignedBytes {
  static Sum add(Sum sum, int8x16_t a, int8x16_t b) {
    return vpadalq_s16(vpadalq_s16(sum, vmull_s8(vget_low_s8(a), vget_low_s8(b))),
                       vmull_high_s8(a, b));
  }
};

}  // namespace

constinit const InstructionSet kNeon =
    make_instruction_set<Dot, ByteAbsolute, Floats, Doubles>("neon");

}  // namespace hedgerow::kernels
