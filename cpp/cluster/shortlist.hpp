#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "cluster/prefetch.hpp"
#include "forest/points.hpp"

namespace hedgerow::cluster {

// The nearest distinct rows offered so far, nearest first, and the lower row first in a tie.
class Shortlist {
 public:
  struct Entry {
    double score;
    Slot row;
    bool is_new;
  };

  explicit Shortlist(std::size_t size) : entries_(size) {}

  // Empty places hold kNoSlot.
  std::span<Entry> entries() { return entries_; }
  void clear() { std::ranges::fill(entries_, Entry{HUGE_VAL, kNoSlot, false}); }

  // A row must come with the same score each time.
  void offer(Indices rows, const double* scores) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (scores[i] <= entries_.back().score) insert({scores[i], rows[i], true});
    }
  }

 private:
  void insert(Entry entry) {
    const auto place = std::ranges::find_if(entries_, [&](const Entry& held) {
      return held.score > entry.score || (held.score == entry.score && held.row >= entry.row);
    });
    if (place == entries_.end() || place->row == entry.row) return;
    std::move_backward(place, entries_.end() - 1, entries_.end());
    *place = entry;
  }

  std::vector<Entry> entries_;
};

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
