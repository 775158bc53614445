#include "support/numbers.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <locale>
#include <sstream>

namespace hedgerow {

// Apple's library lacks <charconv> for doubles on the systems that wheels are built for.
#ifdef __cpp_lib_to_chars

bool parse_number(std::string_view text, double& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* first = text.data();
  const char* last = first + text.size();
  const auto [end, error] = std::from_chars(first, last, value);
  return error == std::errc() && end == last && std::isfinite(value);
}

void append_number(std::string& text, double value) {
  std::array<char, 32> digits{};
  text.append(digits.data(),
              std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

#else

bool parse_number(std::string_view text, double& value) {
  if (text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return false;
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  return (stream >> value) && stream.eof() && std::isfinite(value);
}

void append_number(std::string& text, double value) {
  for (const int precision : {15, 17}) {
    std::ostringstream stream;
    stream.imbue(std::locale::classic());
    stream.precision(precision);
    stream << value;
    double again = 0;
    if (precision == 17 || (parse_number(stream.str(), again) && again == value)) {
      text += stream.str();
      return;
    }
  }
}

#endif

}  // namespace hedgerow
