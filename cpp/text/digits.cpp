#include "text/digits.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>

#include "support/numbers.hpp"

namespace hedgerow::text {
namespace {

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t kLongestExponent = 9;

bool is_digit(char letter) { return '0' <= letter && letter <= '9'; }

bool is_letter(char letter) {
  return ('a' <= letter && letter <= 'z') || ('A' <= letter && letter <= 'Z');
}

// How many digits stand there in a row.
std::size_t run_at(std::string_view text, std::size_t at) {
  std::size_t end = at;
  while (end < text.size() && is_digit(text[end])) ++end;
  return end - at;
}

// One to three digits, and then groups of three. In India, all but the last have two.
bool is_grouped(std::string_view whole) {
  std::size_t at = run_at(whole, 0);
  if (at == whole.size()) return true;
  if (at == 0 || at > 3 || whole[0] == '0') return false;
  const char mark = whole[at];
  std::size_t size = 0;
  for (; at < whole.size(); at += 1 + size) {
    size = run_at(whole, at + 1);
    if (whole[at] != mark || size < 2 || size > 3) return false;
  }
  return size == 3;
}

double value_of(std::string_view digits, std::string_view exponent, char mark) {
  const std::size_t end = std::min(digits.find(mark), digits.size());
  const std::string_view whole = digits.substr(0, end);
  const std::string_view fraction = digits.substr(std::min(end + 1, digits.size()));
  if (!is_grouped(whole) || run_at(fraction, 0) < fraction.size()) return kNoValue;
  std::string plain;
  std::ranges::copy_if(whole, std::back_inserter(plain), is_digit);
  plain.append(1, '.').append(fraction).append(exponent);
  if (double value = 0; parse_number(plain, value)) return value;
  const bool is_tiny = exponent.empty() ? whole.size() < 2 : exponent[1] == '-';
  return is_tiny ? 0 : HUGE_VAL;
}

}  // namespace

Digits find_digits(std::string_view text) {
  const auto first = static_cast<std::size_t>(std::ranges::find_if(text, is_digit) - text.begin());
  if (first == text.size()) return {};
  // The dot of Rs.500 ends a word.
  const bool is_after_mark = first > 0 && (text[first - 1] == '.' || text[first - 1] == ',') &&
                             (first == 1 || !is_letter(text[first - 2]));
  const std::size_t start = is_after_mark ? first - 1 : first;
  std::size_t end = first;
  bool has_marks = is_after_mark;
  for (std::size_t at = first; at < text.size(); ++at) {
    if (is_digit(text[at])) {
      has_marks = has_marks || at > end;
      end = at + 1;
    } else if (std::string_view(".,' ").find(text[at]) == std::string_view::npos) {
      break;
    }
  }
  // The dash of 20.- or 20,- stands for no cents, and is no minus.
  const bool has_dash = text.substr(end).starts_with(".-") || text.substr(end).starts_with(",-");
  const bool ends_in_mark = has_dash || text.substr(end).starts_with('.');
  if (ends_in_mark) ++end;
  const std::string_view digits = text.substr(start, end - start);
  if (has_dash) ++end;

  const std::string_view rest = text.substr(end);
  std::size_t size = 0;
  if (rest.starts_with('e') || rest.starts_with('E')) {
    const std::size_t at =
        rest.substr(1).starts_with('-') || rest.substr(1).starts_with('+') ? 2 : 1;
    if (run_at(rest, at) > 0) size = at + run_at(rest, at);
  }
  Digits found{.start = start, .end = end + size};
  if (size > kLongestExponent) return found;
  const std::string_view exponent = rest.substr(0, size);
  found.with_point = value_of(digits, exponent, '.');
  const bool is_bare = !has_marks && !ends_in_mark;
  found.with_comma = is_bare ? found.with_point : value_of(digits, exponent, ',');
  // 1.234e5 has no thousands mark.
  if (size > 0 && !std::isnan(found.with_point + found.with_comma)) {
    if (digits.find('.') != std::string_view::npos) {
      found.with_comma = kNoValue;
    } else if (digits.find(',') != std::string_view::npos) {
      found.with_point = kNoValue;
    }
  }
  return found;
}

}  // namespace hedgerow::text
