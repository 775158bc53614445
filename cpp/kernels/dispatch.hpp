#pragma once

#include <string_view>
#include <vector>

#include "kernels/kernels.hpp"

namespace hedgerow::kernels {

// The instruction sets that this build has and this processor can run, the fastest last.
std::vector<const InstructionSet*> supported();

// The set that new models use: the one that HEDGEROW_ISA names, or else the fastest.
const InstructionSet& active();

// Changes `active`. Throws std::invalid_argument unless `name` is supported.
void activate(std::string_view name);

}  // namespace hedgerow::kernels
