#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "forest/points.hpp"
#include "support/prefetch.hpp"

namespace hedgerow::cluster {

// Collects rows to compare with one query, and asks for their coordinates ahead of time. It drops
// most repeats, in memory that does not grow with the number of rows.
class Candidates {
 public:
  explicit Candidates(const Points& points) : points_(points), seen_(kPlaces) {}

  Indices rows() const { return rows_; }
  // `own` is never added.
  void start_query(Slot own = kNoSlot) {
    own_ = own;
    query_ += std::uint64_t{1} << 32U;
    clear();
  }
  // Rows added earlier for this query still count as repeats.
  void clear() { rows_.clear(); }

  // Returns whether the row was new.
  bool mark(Slot row) {
    return std::exchange(seen_[(row * 0x9e3779b1U) >> (32U - kBits)], query_ | row) !=
           (query_ | row);
  }
  void add(Slot row) {
    if (!mark(row) || row == own_) return;
    rows_.push_back(row);
    prefetch_all(points_.rows().row(row), std::min<std::size_t>(points_.layout().stride, 256));
  }

 private:
  static constexpr unsigned kBits = 11;
  static constexpr std::size_t kPlaces = std::size_t{1} << kBits;

  const Points& points_;
  std::vector<std::uint64_t> seen_;
  std::uint64_t query_ = 0;
  Slot own_ = kNoSlot;
  std::vector<Slot> rows_;
};

}  // namespace hedgerow::cluster
