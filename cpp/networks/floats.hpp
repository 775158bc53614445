#pragma once

#include <stdexcept>
#include <string>

#include "support/aligned.hpp"

namespace hedgerow::networks {

using Floats = AlignedVector<float>;

inline void require(bool holds, const char* what) {
  if (!holds) throw std::invalid_argument(std::string("the networks have unsound ") + what);
}

}  // namespace hedgerow::networks
