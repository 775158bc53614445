#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hedgerow {

// Counts of rows stop here, so that a state which was accepted stays acceptable as it learns.
inline constexpr std::uint64_t kMostCounted = (std::uint64_t{1} << 62U) - 1;

// The running mean and spread of regression targets, by Welford's method.
struct Moments {
  void add(std::span<const double> values) noexcept;
  void remove(std::span<const double> values) noexcept;
  // The root of the summed variances.
  double deviation() const;

  std::uint64_t count = 0;
  std::vector<double> means;
  double squares = 0;
};

// How many rows of each class have come, and in what order.
class ClassTally {
 public:
  ClassTally() = default;
  ClassTally(std::vector<std::int64_t> counts, std::uint64_t changes, std::int64_t last);

  // With no classes, labels are any integers, and these three do nothing.
  void arrive(std::int64_t label) noexcept;
  void add(std::int64_t label) noexcept { adjust(label, 1); }
  void remove(std::int64_t label) noexcept { adjust(label, -1); }

  // The tally for `classes` classes, numbered anew. A class that maps to -1 is dropped.
  ClassTally renumbered(std::span<const std::int64_t> new_of_old, std::size_t classes) const;
  // Whether the label has changed far less often than it would in shuffled rows.
  bool looks_sorted() const;

  const std::vector<std::int64_t>& counts() const { return counts_; }
  std::uint64_t changes() const { return changes_; }
  std::int64_t last() const { return last_; }

 private:
  void adjust(std::int64_t label, int step) noexcept;

  std::vector<std::int64_t> counts_;
  std::uint64_t changes_ = 0;
  std::int64_t last_ = -1;
  double total_ = 0;
  double squares_ = 0;
};

// What a forest remembers of all its rows, the dropped ones too.
struct History {
  // Adds the rows of a history with the same classes and outputs, as if they had come later.
  void append(const History& later);
  // Whether both may be of the same rows, in any order.
  bool has_totals_of(const History& other) const;

  std::uint64_t seen = 0;
  ClassTally classes;
  Moments targets;
};

}  // namespace hedgerow
