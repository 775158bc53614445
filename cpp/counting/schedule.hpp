#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hedgerow::counting {

// When a model that goes on learning should learn all again. tests/reference/schedule.py has the
// rules in short.
struct Schedule {
  enum class Due : std::uint8_t { kNo, kSoon, kNow };

  // All is learned again when the rows have grown by this factor, so that each costs the same.
  static constexpr double kGrowth = 1.4;

  // For a stream that drifts: looks for a jump in the trees' error, before `rows` more are counted.
  void watch(double error, std::int64_t rows);
  // `labels` are of those among the rows that have a class. Throws if one is negative.
  void count(std::int64_t rows, std::span<const std::int32_t> labels);
  // A rebuild for growth alone may run beside the next rows. The model has `kept` rows.
  Due due(bool drifts, std::int64_t kept) const;
  // A class's rows if it came after the last rebuild, and otherwise 0. Rounded down to a power of
  // four, they seldom change.
  std::int64_t youth(std::size_t label, bool is_rounded) const;

  // How many rows have come, in all and of each class: by now, and by the last rebuild.
  std::int64_t seen = 0;
  std::vector<std::int64_t> counts;
  std::int64_t trained_at = 0;
  std::vector<std::int64_t> trained_counts;
  double usual_error = 0;       // 0 until the first look
  std::int64_t changed_at = 0;  // the rows seen at the last jump in the error

 private:
  bool has_new_classes() const;
};

}  // namespace hedgerow::counting
