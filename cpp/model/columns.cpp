#include "model/columns.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <numbers>

#include "model/logarithms.hpp"

namespace hedgerow::model {
namespace {

constexpr double kDay = 86400;
constexpr std::array kPeriods{kDay, 7 * kDay, 365.2425 * kDay};

Cell from_ticks(Cell::Kind kind, std::int64_t count, std::int64_t ticks) {
  if (count == std::numeric_limits<std::int64_t>::min()) return {};
  const std::int64_t part = (count % ticks + ticks) % ticks;
  const std::int64_t whole = count / ticks - (count % ticks < 0 ? 1 : 0);
  return {kind,
          static_cast<double>(whole) + static_cast<double>(part) / static_cast<double>(ticks)};
}

template <class Offset>
Cell between(const char* offsets, const void* bytes) {
  const auto begin = load<Offset>(offsets), end = load<Offset>(offsets + sizeof(Offset));
  return Cell::of({static_cast<const char*>(bytes) + begin, static_cast<std::size_t>(end - begin)});
}

Cell viewed(const char* view, const void* const* buffers) {
  const auto size = load<std::uint32_t>(view);
  if (size <= 12) return Cell::of({view + 4, size});
  const auto* bytes = static_cast<const char*>(buffers[load<std::uint32_t>(view + 8)]);
  return Cell::of({bytes + load<std::uint32_t>(view + 12), size});
}

double nearest(double x) { return x + kRounder - kRounder; }

// The sine and the cosine of at most half a turn, to 1e-14, several times as fast as the library's.
std::pair<double, double> waves(double turns) {
  const double half = std::clamp(turns, -0.5, 0.5) * std::numbers::pi, square = half * half;
  double sine = 0, cosine = 0, factorial = 6402373705728000;
#if defined(__GNUC__)
#pragma GCC unroll 9
#endif
  for (int k = 18; k > 0; k -= 2) {
    sine = square * (1 / (factorial * (k + 1)) - sine);
    cosine = square * (1 / factorial - cosine);
    factorial /= k * (k - 1);
  }
  sine = half * (1 - sine);
  return {2 * sine * (1 - cosine), 1 - 2 * sine * sine};
}

// The seconds from 1970 to that day's midnight, or NaN if there is no such day.
double midnight(int year, int month, int day) {
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (!date.ok()) return kGap;
  return kDay * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

}  // namespace

Cell Array::operator[](std::size_t row) const {
  using enum Type;
  if (!is_present(row)) return {};
  const char* cell = at(row);
  switch (type) {
    case kFloat64:
      return Cell::of(load<double>(cell));
    case kFloat32:
      return Cell::of(load<float>(cell));
    case kInt64: {
      const auto number = static_cast<double>(load<std::int64_t>(cell));
      return std::abs(number) < 0x1p53 ? Cell::of(number) : Cell{Cell::Kind::kOther};
    }
    case kInt32:
      return Cell::of(load<std::int32_t>(cell));
    case kInt16:
      return Cell::of(load<std::int16_t>(cell));
    case kInt8:
      return Cell::of(load<std::int8_t>(cell));
    case kUInt8:
      return Cell::of(load<std::uint8_t>(cell));
    case kBool:
      return Cell::truth(*cell != 0);
    case kTimes:
      return from_ticks(Cell::Kind::kTime, load<std::int64_t>(cell), ticks);
    case kDurations:
      return from_ticks(Cell::Kind::kDuration, load<std::int64_t>(cell), ticks);
    case kStrings:
      return between<std::int32_t>(cell, buffers[0]);
    case kLargeStrings:
      return between<std::int64_t>(cell, buffers[0]);
    case kStringViews:
      return viewed(cell, buffers);
  }
  return {Cell::Kind::kOther};
}

double read_iso_time(std::string_view text) {
  constexpr std::string_view kForm = "0000-00-00 00:00:00";
  if (text.size() != 10 && text.size() != 16 && text.size() != 19) return kGap;
  std::array<int, 6> fields{};
  for (std::size_t i = 0, field = 0; i < text.size(); ++i) {
    if (kForm[i] == '0' && text[i] >= '0' && text[i] <= '9') {
      fields[field] = 10 * fields[field] + (text[i] - '0');
    } else if (text[i] == kForm[i] || (i == 10 && text[i] == 'T')) {
      ++field;
    } else {
      return kGap;
    }
  }
  const auto [year, month, day, hour, minute, second] = fields;
  // Far years are often marks for a missing date, which the full reader knows about.
  if (year <= 1900 || year > 2200 || hour > 23 || minute > 59 || second > 59) return kGap;
  return midnight(year, month, day) + 3600 * hour + 60 * minute + second;
}

void write_time_parts(double instant, double local, double* out) {
  // Rounded, so that sin(pi) is the constant that it should be.
  const auto rounded = [](double wave) { return nearest(wave * 1e9) / 1e9; };
  out[0] = instant;
  for (std::size_t k = 0; k < kPeriods.size(); ++k) {
    const double rest = local - nearest(local / kPeriods[k]) * kPeriods[k];
    const auto [sine, cosine] = waves(rest / kPeriods[k]);
    out[1 + k] = rounded(sine);
    out[1 + kPeriods.size() + k] = rounded(cosine);
  }
}

}  // namespace hedgerow::model
