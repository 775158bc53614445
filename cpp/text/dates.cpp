#include "text/dates.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <utility>

namespace hedgerow::text {
namespace {

using Word = std::string_view;

constexpr std::array<Word, 12> kMonths{"january",   "february", "march",    "april",
                                       "may",       "june",     "july",     "august",
                                       "september", "october",  "november", "december"};
// With their hours. China has a CST too, but there all of a column's times move alike.
using Zone = std::pair<Word, int>;
constexpr std::array<Zone, 20> kZones{
    {{"z", 0},    {"utc", 0},  {"gmt", 0},  {"bst", 1},   {"cet", 1},   {"cest", 2}, {"eet", 2},
     {"eest", 3}, {"jst", 9},  {"kst", 9},  {"aest", 10}, {"aedt", 11}, {"edt", -4}, {"est", -5},
     {"cdt", -5}, {"cst", -6}, {"mdt", -6}, {"mst", -7},  {"pdt", -7},  {"pst", -8}}};
constexpr std::size_t kLongest = 200;

// Each step takes a part of the text and fills a field, or else returns false.
struct Scanner {
  Word rest;
  int year = 0, month = 0, day = 1;
  bool may_swap = false;  // the day and the month
  int hour = 0, minute = 0, second = 0, microsecond = 0, offset = 0;
  bool has_zone = false;

  bool any(std::initializer_list<Word> words) {
    const auto* found =
        std::ranges::find_if(words, [&](Word word) { return rest.starts_with(word); });
    if (found != words.end()) rest.remove_prefix(found->size());
    return found != words.end();
  }
  bool maybe(std::initializer_list<Word> words) { return any(words) || true; }

  Word run(char first, char last, std::size_t most) {
    std::size_t size = 0;
    while (size < std::min(most, rest.size()) && first <= rest[size] && rest[size] <= last) ++size;
    const Word taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }
  bool spaces() { return !run(' ', ' ', kLongest).empty(); }

  bool number(int& value, std::size_t least, std::size_t most) {
    const Word digits = run('0', '9', most);
    value = 0;
    for (const char digit : digits) value = (10 * value) + (digit - '0');
    return digits.size() >= least;
  }
  bool recent_year() { return number(year, 4, 4) && year >= 1900 && year < 2100; }
  bool short_year() {
    const bool found = number(year, 2, 2);
    year += year >= 69 ? 1900 : 2000;
    return found;
  }
  bool any_year() { return Scanner(*this).number(year, 4, 4) ? number(year, 4, 4) : short_year(); }

  bool month_name() {
    const Word name = run('a', 'z', 9);
    const auto* found = std::ranges::find_if(kMonths, [&](Word full) {
      return name == full || ((name.size() == 3 || name.size() == 4) && full.starts_with(name));
    });
    month = static_cast<int>(found - kMonths.begin()) + 1;
    return found != kMonths.end();
  }

  bool quarter() {
    const bool found = any({"q"}) && number(month, 1, 1) && month >= 1 && month <= 4;
    month = (3 * month) - 2;
    return found;
  }

  bool numbers_around(Word mark, std::size_t least, bool may_have_spaces) {
    const auto gap = [&] { return any({mark}) && (!may_have_spaces || maybe({" "})); };
    may_swap = true;
    return number(day, least, 2) && gap() && number(month, least, 2) && gap();
  }

  void skip_weekday() {
    Scanner after = *this;
    if (!after.any({"mon", "tue", "wed", "thu", "fri", "sat", "sun"})) return;
    after.run('a', 'z', kLongest);
    if (after.maybe({"."}) && after.maybe({","}) && after.any({" "})) rest = after.rest;
  }

  bool clock() {
    if (Scanner(*this).number(hour, 6, 6)) {  // 103000
      return number(hour, 2, 2) && number(minute, 2, 2) && number(second, 2, 2);
    }
    if (!number(hour, 1, 5) || !any({":", "."}) || !number(minute, 2, 2)) return false;
    if (any({":", "."})) {
      if (!number(second, 2, 2)) return false;
      if (any({".", ","})) {
        const std::size_t before = rest.size();
        if (!number(microsecond, 1, 6)) return false;
        for (std::size_t digits = before - rest.size(); digits < 6; ++digits) microsecond *= 10;
        run('0', '9', kLongest);
      }
    }
    return true;
  }

  // What may follow the clock: am or pm, a zone's name, and an offset.
  bool time() {
    if (!clock()) return false;
    maybe({" "});
    Scanner after = *this;
    const Word half = after.any({"a.m.", "p.m."}) ? rest.substr(0, 4) : after.run('a', 'z', 4);
    if (half == "am" || half == "pm" || half.ends_with('.')) {
      hour = hour > 12 ? hour : (hour % 12) + (half[0] == 'p' ? 12 : 0);
      rest = after.rest;
    }
    maybe({" "});
    const Word zone = run('a', 'z', 4);
    const auto* known = std::ranges::find(kZones, zone, &Zone::first);
    has_zone = known != kZones.end();
    offset = has_zone ? 60 * known->second : 0;
    if (!has_zone && !zone.empty() && (zone.size() < 3 || zone.back() != 't')) return false;
    const int sign = rest.starts_with('-') ? -1 : 1;
    if (!any({"-", "+"})) return true;
    int hours = 0;
    int minutes = 0;
    if (!number(hours, has_zone ? 1 : 2, 2)) return false;
    const bool has_minutes = any({":"}) || Scanner(*this).number(minutes, 1, 1);
    if (has_minutes && !number(minutes, 2, 2)) return false;
    offset = sign * ((60 * hours) + minutes);
    has_zone = true;
    // The zone's name may follow, as JavaScript and Java write it.
    if ((rest.starts_with(" (") && rest.ends_with(')')) ||
        (rest.starts_with('[') && rest.ends_with(']'))) {
      rest = {};
    }
    return (60 * hours) + minutes < 24 * 60;
  }

  bool ends() {
    if (rest.empty()) return true;
    return (any({"t", ":", " at ", " - "}) || (maybe({","}) && spaces())) && time() && rest.empty();
  }

  std::int64_t instant(int own_day, int own_month) const {
    const std::chrono::year_month_day date{std::chrono::year(year),
                                           std::chrono::month(static_cast<unsigned>(own_month)),
                                           std::chrono::day(static_cast<unsigned>(own_day))};
    if (!date.ok() || year == 0 || hour > 23 || minute > 59 || second > 59) return kNoTime;
    const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
    const std::int64_t minutes = (((days * 24) + hour) * 60) + minute - offset;
    return (((minutes * 60) + second) * 1'000'000) + microsecond;
  }
};

using Form = bool (*)(Scanner&);

constexpr std::array<Form, 18> kForms{
    [](Scanner& s) {  // 2024-01-31
      return s.number(s.year, 4, 4) && s.any({"-", "/", ". ", ".", "年", "년 "}) &&
             s.number(s.month, 1, 2) && s.any({"-", "/", ". ", ".", "月", "월 "}) &&
             s.number(s.day, 1, 2) && s.maybe({"日", "일", "."});
    },
    [](Scanner& s) {  // 2024-Jan-31
      return s.number(s.year, 4, 4) && s.any({"-", " ", "/"}) && s.month_name() &&
             s.any({"-", " ", "/"}) && s.number(s.day, 1, 2);
    },
    [](Scanner& s) { return s.recent_year() && s.any({"-", " "}) && s.month_name(); },
    [](Scanner& s) {
      return s.recent_year() && s.any({"年"}) && s.number(s.month, 1, 2) && s.any({"月"});
    },
    [](Scanner& s) { return s.recent_year() && s.maybe({"-", " "}) && s.quarter(); },
    [](Scanner& s) { return s.quarter() && s.any({"-", " "}) && s.recent_year(); },
    [](Scanner& s) { return s.numbers_around("/", 1, false) && s.any_year(); },
    [](Scanner& s) { return s.numbers_around("-", 1, false) && s.any_year(); },
    [](Scanner& s) {
      return s.numbers_around(".", 1, true) && s.number(s.year, 4, 4) && s.maybe({"."});
    },
    [](Scanner& s) { return s.numbers_around(".", 2, false) && s.short_year(); },  // not 1.2.10
    [](Scanner& s) { return s.number(s.month, 1, 2) && s.any({"/"}) && s.recent_year(); },
    [](Scanner& s) { return s.recent_year() && s.any({"-"}) && s.number(s.month, 2, 2); },
    [](Scanner& s) { return s.recent_year() && s.number(s.month, 2, 2) && s.number(s.day, 2, 2); },
    [](Scanner& s) {  // 31st Jan 2024, 31-Jan-24
      return s.number(s.day, 1, 2) && s.maybe({"st", "nd", "rd", "th", "."}) &&
             s.maybe({"-", " ", "/"}) && s.month_name() && s.maybe({".", ","}) &&
             s.maybe({"-", " ", "/"}) && s.any_year();
    },
    [](Scanner& s) {  // Jan 31st, 2024
      return s.month_name() && s.maybe({"."}) && (s.spaces() || s.any({"-", "/"})) &&
             s.number(s.day, 1, 2) && s.maybe({"st", "nd", "rd", "th"}) &&
             s.any({", ", ",", " ", "-", "/"}) && s.any_year();
    },
    [](Scanner& s) {  // Jan 2024
      return s.month_name() && s.maybe({"."}) && s.any({"-", " "}) && s.number(s.year, 4, 4);
    },
    // Jan-24 is how spreadsheets write a month. They write a day as 24-Jan.
    [](Scanner& s) { return s.month_name() && s.any({"-", " '"}) && s.short_year(); },
    [](Scanner& s) {  // Jan 31 10:30:00 UTC 2024
      const std::size_t last = s.rest.rfind(' ');
      if (last == Word::npos || s.rest.size() != last + 5) return false;
      const Word year = s.rest.substr(last + 1);
      s.rest = s.rest.substr(0, last);
      const bool has_time = s.month_name() && s.spaces() && s.number(s.day, 1, 2) && s.any({" "}) &&
                            s.time() && s.rest.empty();
      s.rest = year;
      return has_time && s.number(s.year, 4, 4);
    },
};

}  // namespace

DateReadings read_date(std::string_view text) {
  if (text.size() > kLongest) return {};
  std::array<char, kLongest> lower{};
  std::ranges::transform(text, lower.begin(), [](char letter) {
    return 'A' <= letter && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  });
  Scanner start{.rest = Word(lower.data(), text.size())};
  start.skip_weekday();
  for (const Form form : kForms) {
    if (Scanner s = start; form(s) && s.ends()) {
      const std::int64_t first = s.instant(s.day, s.month);
      return {first, s.may_swap ? s.instant(s.month, s.day) : first, s.has_zone};
    }
  }
  return {};
}

}  // namespace hedgerow::text
