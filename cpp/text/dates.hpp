// Dates, times and durations as people write them.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace hedgerow::text {

inline constexpr std::int64_t kNoTime = std::numeric_limits<std::int64_t>::min();

// Microseconds since 1970, with the day first and with the month first. A time with a zone is UTC.
struct DateReadings {
  std::int64_t day_first = kNoTime;
  std::int64_t month_first = kNoTime;
  bool has_zone = false;
};

// Of UTF-8 with no space at either end, and no kind of space but the usual one.
DateReadings read_date(std::string_view text);

struct DurationReading {
  std::int64_t microseconds = kNoTime;
  int fields = 0;  // 2 for 59:30, which is read as hours and minutes; 3 for 1:02:10; or else 0
};

// Such as 1:05 PM, 58:30:00, 2 days 10:30:00, P2DT10H or 1h 30m. The text is as for `read_date`.
DurationReading read_duration(std::string_view text);

}  // namespace hedgerow::text
