// Each holds some kernels of one instruction set to plain loops, and reports what differs.
#pragma once

#include "kernels/kernels.hpp"

namespace hedgerow::checks {

bool walks_agree(const kernels::InstructionSet& set);
bool products_agree(const kernels::InstructionSet& set);
bool runs_agree(const kernels::InstructionSet& set);
// Takes the active set.
bool trees_agree();

}  // namespace hedgerow::checks
