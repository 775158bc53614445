#include "counting/schedule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

namespace hedgerow::counting {
namespace {

// A rebuild is due when this share of the rows are of classes that have outgrown the others.
constexpr double kNewClasses = 0.04;
// After so many rows, the usual error moves by this share toward the present one.
constexpr std::int64_t kLookEvery = 400;
constexpr double kForgetting = 0.3;
// An error of this many times the usual shows a change so many rows ago, which needs so many more.
constexpr double kJump = 2.2;
constexpr std::int64_t kLag = 25, kSettling = 250;
// The rows since the last change double between rebuilds up to here, and then they triple.
constexpr std::int64_t kDoubling = 2000;

double real(std::int64_t count) { return static_cast<double>(count); }

std::int64_t count_of(const std::vector<std::int64_t>& counts, std::size_t label) {
  return label < counts.size() ? counts[label] : 0;
}

}  // namespace

void Schedule::watch(double error, std::int64_t rows) {
  const bool has_looked = usual_error > 0;
  const bool has_settled = seen - seen % kLookEvery > changed_at + 3 * kSettling;
  if (has_looked && has_settled && error > kJump * usual_error + 3) {
    usual_error = error;
    changed_at = seen - kLag;
    return;
  }
  const bool is_overdue = seen >= kLookEvery && !has_looked;
  if (!is_overdue && (seen + rows) / kLookEvery == seen / kLookEvery) return;
  const double usual = has_looked ? usual_error : error;
  usual_error = std::max(usual + kForgetting * (error - usual), 1e-9);
}

void Schedule::count(std::int64_t rows, std::span<const std::int32_t> labels) {
  for (const std::int32_t label : labels) {
    if (label < 0) throw std::invalid_argument("a label is negative");
    counts.resize(std::max(counts.size(), static_cast<std::size_t>(label) + 1));
    ++counts[static_cast<std::size_t>(label)];
  }
  seen += rows;
}

Schedule::Due Schedule::due(bool drifts, std::int64_t kept) const {
  if (!drifts) {
    if (has_new_classes()) return Due::kNow;
    return real(seen) >= kGrowth * real(trained_at) ? Due::kSoon : Due::kNo;
  }
  // When a change has settled, and then whenever the rows since it have grown by a factor. A
  // rebuild costs in proportion to the kept rows, so a share of as many must come first.
  const std::int64_t since = trained_at - changed_at;
  const std::int64_t wait = std::max(since < kDoubling ? since : 2 * since, kept / 4);
  return seen >= (since <= 0 ? changed_at + kSettling : trained_at + wait) ? Due::kNow : Due::kNo;
}

bool Schedule::has_new_classes() const {
  const double least = kNewClasses * real(seen);
  if (real(seen - trained_at) < least) return false;
  // It is more while a rebuild is under way.
  const double growth = std::max(kGrowth, real(seen) / real(trained_at));
  double excess = 0;
  for (std::size_t label = 0; label < counts.size(); ++label) {
    const double then = real(count_of(trained_counts, label));
    excess += std::max(real(counts[label]) - (growth * then + std::sqrt(then)), 0.0);
  }
  return excess >= least;
}

std::int64_t Schedule::youth(std::size_t label, bool is_rounded) const {
  const std::int64_t rows = count_of(trained_counts, label) == 0 ? count_of(counts, label) : 0;
  if (!is_rounded || rows == 0) return rows;
  const auto power = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(rows))) - 1;
  return static_cast<std::int64_t>(std::uint64_t{1} << (power & ~1U));
}

}  // namespace hedgerow::counting
