#pragma once

#include <sstream>
#include <stdexcept>

namespace hedgerow::bayes {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

}  // namespace hedgerow::bayes
