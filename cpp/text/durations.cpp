#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "text/dates.hpp"

namespace hedgerow::text {
namespace {

using Word = std::string_view;
using Seconds = std::optional<double>;

constexpr double kMinute = 60, kHour = 3600, kDay = 86'400, kYear = 365.2425 * kDay;
constexpr double kMostSeconds = 1e12;  // Their microseconds fit in 64 bits.
constexpr std::size_t kMostDigits = 200;

// A unit comes before those that it starts with. The words may have any case and a plural, but not
// the symbols after them, as 3D and 5M are no durations.
constexpr std::size_t kWordCount = 12;
constexpr std::array<std::pair<Word, double>, 17> kUnits{{
    {"year", kYear},
    {"yr", kYear},
    {"month", kYear / 12},
    {"week", 7 * kDay},
    {"wk", 7 * kDay},
    {"day", kDay},
    {"hour", kHour},
    {"hr", kHour},
    {"minute", kMinute},
    {"min", kMinute},
    {"second", 1},
    {"sec", 1},
    {"ms", 1e-3},
    {"d", kDay},
    {"h", kHour},
    {"m", kMinute},
    {"s", 1},
}};

bool skip(Word& rest, Word word) {
  const bool is_there = rest.starts_with(word);
  if (is_there) rest.remove_prefix(word.size());
  return is_there;
}

bool skip_in_any_case(Word& rest, Word word) {
  const auto is_same = [](char own, char lower) {
    return own == lower || own == lower - 'a' + 'A';
  };
  const bool is_there = std::ranges::equal(rest.substr(0, word.size()), word, is_same);
  if (is_there) rest.remove_prefix(word.size());
  return is_there;
}

Seconds take_unit(Word& rest) {
  for (std::size_t place = 0; place < kUnits.size(); ++place) {
    const auto& [name, seconds] = kUnits.at(place);
    if (place >= kWordCount && skip(rest, name)) return seconds;
    if (place < kWordCount && skip_in_any_case(rest, name)) {
      skip_in_any_case(rest, "s");
      return seconds;
    }
  }
  return {};
}

// Takes from `least` to `most` digits, and then any decimals that follow one of the `marks`.
bool number(Word& rest, double& value, std::size_t least, std::size_t most, Word marks = "") {
  const auto has_digit = [&](std::size_t at) {
    return at < rest.size() && '0' <= rest[at] && rest[at] <= '9';
  };
  std::size_t at = 0;
  for (value = 0; at < most && has_digit(at); ++at) value = (10 * value) + (rest[at] - '0');
  if (at < least) return false;
  if (has_digit(at + 1) && marks.find(rest[at]) != Word::npos) {
    double place = 1;
    for (++at; has_digit(at); ++at) value += (rest[at] - '0') * (place /= 10);
  }
  rest.remove_prefix(at);
  return true;
}

// 1:05 PM or 58:30:00, or a lap's 1:23.45, which has its minutes first
Seconds read_clock(Word rest, int& fields) {
  double hour = 0;
  double minute = 0;
  double second = 0;
  if (!number(rest, hour, 1, 5) || !skip(rest, ":")) return {};
  const std::size_t before = rest.size();
  if (!number(rest, minute, 2, 2, ".,") || minute >= 60) return {};
  if (before - rest.size() > 2)
    return rest.empty() ? Seconds((hour * kMinute) + minute) : Seconds();
  const bool has_seconds = skip(rest, ":");
  if (has_seconds && !number(rest, second, 2, 2, ".,")) return {};
  skip(rest, " ");
  const bool has_half = rest.size() == 2 && (rest[1] == 'm' || rest[1] == 'M');
  const bool is_late = has_half && (rest[0] == 'p' || rest[0] == 'P');
  const bool is_early = has_half && (rest[0] == 'a' || rest[0] == 'A');
  if (!rest.empty() && !is_early && !is_late) return {};
  if (has_half && hour <= 12) hour = std::fmod(hour, 12) + (is_late ? 12 : 0);
  fields = has_seconds ? 3 : 2;
  return (hour * kHour) + (minute * kMinute) + second;
}

// 2 days 10:30:00. As pandas and Python write it, a minus applies only to the days.
Seconds read_days(Word rest, double sign) {
  double days = 0;
  if (!number(rest, days, 1, kMostDigits) || !skip(rest, " day")) return {};
  skip(rest, "s");
  skip(rest, ",");
  if (!skip(rest, " ")) return {};
  skip(rest, "+");
  int fields = 0;
  const Seconds clock = read_clock(rest, fields);
  const bool ends_well = fields == 3 && '0' <= rest.back() && rest.back() <= '9';
  return clock && ends_well ? Seconds((sign * days * kDay) + *clock) : Seconds();
}

// P2DT10H
Seconds read_iso(Word rest) {
  double count = 0;
  if (!skip(rest, "P") || rest.empty()) return {};
  if (number(rest, count, 1, kMostDigits) && !skip(rest, "D")) return {};
  double seconds = count * kDay;
  if (!rest.empty() && (!skip(rest, "T") || rest.empty())) return {};
  while (!rest.empty()) {
    if (!number(rest, count, 1, kMostDigits, ".") || rest.empty()) return {};
    const std::size_t unit = Word("HMS").find(rest.front());
    if (unit == Word::npos) return {};
    seconds += count * std::array{kHour, kMinute, 1.0}.at(unit);
    rest.remove_prefix(1);
  }
  return seconds;
}

// 1h 30m, in up to four parts
Seconds read_units(Word rest) {
  double seconds = 0;
  for (int part = 0; part < 4; ++part) {
    double count = 0;
    if (!number(rest, count, 1, kMostDigits, ".")) return {};
    skip(rest, " ");
    const Seconds unit = take_unit(rest);
    if (!unit) return {};
    seconds += count * *unit;
    skip(rest, ",");
    skip(rest, " ");
    if (rest.empty()) return seconds;
  }
  return {};
}

}  // namespace

DurationReading read_duration(std::string_view text) {
  Seconds seconds = read_iso(text);
  const double sign = skip(text, "-") ? -1 : 1;
  int fields = 0;
  if (!seconds) seconds = read_days(text, sign);
  if (!seconds) {
    seconds = read_clock(text, fields);
    if (!seconds) seconds = read_units(text);
    if (!seconds) return {};
    *seconds *= sign;
  }
  return {std::llrint(std::clamp(*seconds, -kMostSeconds, kMostSeconds) * 1e6), fields};
}

}  // namespace hedgerow::text
