#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "forest/asking.hpp"
#include "forest/retrieval.hpp"

namespace hedgerow {

// The best examples so far for each query of a block.
//
// A short list stays sorted. Inserting into a long one would take quadratic time, so it collects
// twice its length, and is then sorted and cut.
class Shortlists {
 public:
  struct Entry {
    double score;
    Slot slot;
  };

  Shortlists(const ExampleStore& store, std::size_t queries, std::size_t count)
      : store_(store),
        count_(count),
        room_(count > kLongestSorted ? 2 * count : count),
        entries_(queries * room_, {HUGE_VAL, kNoSlot}),
        sizes_(is_long() ? queries : 0),
        limits_(queries, HUGE_VAL) {}

  // The score that an example must not exceed to get on a list, by query.
  const double* limits() const { return limits_.data(); }
  // For a long list, this may lag until `count_exactly`.
  bool is_full(Query query) const { return limits_[query] < HUGE_VAL; }

  void offer(Query query, Slot slot, double score) {
    if (score > limits_[query]) return;
    if (is_long()) {
      collect(query, {score, slot});
      return;
    }
    const auto list = entries_of(query);
    const auto place = std::ranges::partition_point(
        list, [&](const Entry& entry) { return precedes(entry, {score, slot}); });
    if (place == list.end() || place->slot == slot) return;
    std::move_backward(place, list.end() - 1, list.end());
    *place = {score, slot};
    limits_[query] = list.back().score;
  }

  // Makes `is_full` exact for this query, which must get all further offers until the next call.
  void count_exactly(Query query) {
    if (!is_long()) return;
    cut(query);
    is_listed_.assign(is_full(query) ? 0 : store_.slot_count(), false);
    if (is_full(query)) return;
    for (const Entry& entry : entries_of(query).first(sizes_[query])) is_listed_[entry.slot] = true;
  }

  bool precedes(const Entry& a, const Entry& b) const {
    return a.score < b.score || (a.score == b.score && store_.time(a.slot) < store_.time(b.slot));
  }

  // The list as it stands, nearest first.
  std::span<const Entry> sorted(Query query) {
    if (is_long()) cut(query);
    const auto list = entries_of(query);
    return is_long() ? list.first(sizes_[query])
                     : std::span(list.begin(), std::ranges::find(list, kNoSlot, &Entry::slot));
  }

  void write(const QueryBlock& block, Neighbors& out) {
    for (const Query query : block.all) {
      if (is_long()) cut(query);
      if (!is_full(query))
        throw std::invalid_argument("the trees hold fewer examples than n_neighbors");
      for (std::size_t i = 0; i < count_; ++i) {
        const Entry& entry = entries_[query * room_ + i];
        out.slots[block.which[query] * count_ + i] = entry.slot;
        out.distances[block.which[query] * count_ + i] =
            block.queries.layout().distance(entry.score);
      }
    }
  }

 private:
  static constexpr std::size_t kLongestSorted = 256;

  bool is_long() const { return room_ > count_; }
  std::span<Entry> entries_of(Query query) {
    return std::span(entries_).subspan(query * room_, room_);
  }

  void collect(Query query, Entry entry) {
    const bool is_counting = !is_listed_.empty() && !is_full(query);
    if (is_counting && is_listed_[entry.slot]) return;
    if (is_counting) is_listed_[entry.slot] = true;
    entries_of(query)[sizes_[query]++] = entry;
    if (sizes_[query] == (is_counting ? count_ : room_)) cut(query);
  }

  void cut(Query query) {
    const auto list = entries_of(query).first(sizes_[query]);
    const auto order = [&](const Entry& a, const Entry& b) { return precedes(a, b); };
    // What the last cut left is still sorted.
    const auto unsorted = std::ranges::is_sorted_until(list, order);
    std::sort(unsorted, list.end(), order);
    std::ranges::inplace_merge(list, unsorted, order);
    const std::size_t repeats = std::ranges::unique(list, {}, &Entry::slot).size();
    sizes_[query] = std::min(list.size() - repeats, count_);
    if (sizes_[query] == count_) limits_[query] = list[count_ - 1].score;
  }

  const ExampleStore& store_;
  std::size_t count_, room_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> sizes_;
  std::vector<double> limits_;
  std::vector<bool> is_listed_;  // by slot, for the query that is counted exactly
};

}  // namespace hedgerow
