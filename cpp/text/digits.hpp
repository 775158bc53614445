// The digits of a number as people write it, with thousands marks and either decimal mark.
#pragma once

#include <cstddef>
#include <limits>
#include <string_view>

namespace hedgerow::text {

struct Digits {
  // Where they stand in the text, with any exponent. Both are 0 if it has none.
  std::size_t start = 0;
  std::size_t end = 0;
  // Their value under each decimal mark, or NaN if they make no sense under it.
  double with_point = std::numeric_limits<double>::quiet_NaN();
  double with_comma = std::numeric_limits<double>::quiet_NaN();
};

// The first in the text.
Digits find_digits(std::string_view text);

}  // namespace hedgerow::text
