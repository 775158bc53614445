#include "forest/history.hpp"

#include <algorithm>
#include <cmath>

namespace hedgerow {

void Moments::add(std::span<const double> values) noexcept {
  if (values.empty()) return;
  count = std::min(count + 1, kMostCounted);
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double before = values[k] - means[k];
    means[k] += before / static_cast<double>(count);
    squares += before * (values[k] - means[k]);
  }
}

void Moments::remove(std::span<const double> values) noexcept {
  if (values.empty() || count == 0) return;
  --count;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double after = values[k] - means[k];
    means[k] = count == 0 ? 0 : means[k] - after / static_cast<double>(count);
    squares -= after * (values[k] - means[k]);
  }
  squares = count < 2 ? 0 : std::max(squares, 0.0);
}

double Moments::deviation() const {
  return count == 0 ? 0 : std::sqrt(squares / static_cast<double>(count));
}

ClassTally::ClassTally(std::vector<std::int64_t> counts, std::uint64_t changes, std::int64_t last)
    : counts_(std::move(counts)), changes_(changes), last_(last) {
  for (const std::int64_t count : counts_) {
    total_ += static_cast<double>(count);
    squares_ += static_cast<double>(count) * static_cast<double>(count);
  }
}

void ClassTally::arrive(std::int64_t label) noexcept {
  if (counts_.empty()) return;
  add(label);
  if (last_ >= 0 && label != last_) ++changes_;
  last_ = label;
}

void ClassTally::adjust(std::int64_t label, int step) noexcept {
  // A count below 0 wraps to above the limit.
  if (counts_.empty() || static_cast<std::uint64_t>(counts_[label] + step) > kMostCounted) return;
  squares_ += 2.0 * step * static_cast<double>(counts_[label]) + 1;
  total_ += step;
  counts_[label] += step;
}

ClassTally ClassTally::renumbered(std::span<const std::int64_t> new_of_old,
                                  std::size_t classes) const {
  std::vector<std::int64_t> counts(classes);
  for (std::size_t old = 0; old < counts_.size(); ++old) {
    if (new_of_old[old] >= 0) counts[new_of_old[old]] = counts_[old];
  }
  return {std::move(counts), changes_, last_ < 0 ? last_ : new_of_old[last_]};
}

bool ClassTally::looks_sorted() const {
  // With 50 changes expected, chance does not bring shuffled rows down to a tenth of that.
  const double expected = total_ == 0 ? 0 : total_ - squares_ / total_;
  return expected >= 50 && static_cast<double>(changes_) < expected / 10;
}

void History::append(const History& later) {
  seen = std::min(seen + later.seen, kMostCounted);
  std::vector<std::int64_t> counts = classes.counts();
  for (std::size_t label = 0; label < counts.size(); ++label) {
    const auto sum = static_cast<std::uint64_t>(counts[label] + later.classes.counts()[label]);
    counts[label] = static_cast<std::int64_t>(std::min(sum, kMostCounted));
  }
  classes = {std::move(counts), classes.changes() + later.classes.changes(), later.classes.last()};

  const std::uint64_t count = targets.count + later.targets.count;
  const double fraction = static_cast<double>(later.targets.count) /
                          static_cast<double>(std::max<std::uint64_t>(count, 1));
  double squared_gap = 0;
  for (std::size_t k = 0; k < targets.means.size(); ++k) {
    const double gap = later.targets.means[k] - targets.means[k];
    squared_gap += gap * gap;
    targets.means[k] += gap * fraction;
  }
  targets.squares = targets.squares + later.targets.squares +
                    squared_gap * static_cast<double>(targets.count) * fraction;
  targets.count = std::min(count, kMostCounted);
}

bool History::has_totals_of(const History& other) const {
  // The order of the rows changes the last digits of the means.
  const auto is_close = [&](double a, double b) {
    return std::abs(a - b) <= 1e-9 * targets.deviation() + 1e-12 * std::abs(b);
  };
  return seen == other.seen && classes.counts() == other.classes.counts() &&
         std::ranges::equal(targets.means, other.targets.means, is_close);
}

}  // namespace hedgerow
