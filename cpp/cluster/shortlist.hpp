#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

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

}  // namespace hedgerow::cluster
