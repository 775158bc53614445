#pragma once

#include <unordered_map>

#include "counting/examples.hpp"
#include "support/job.hpp"

namespace hedgerow::counting {

// The examples that have the last word on the points around them. A correction's horizon is its
// squared distance, in all the views together, to the nearest ordinary example with another target.
// It reaches a fixed part of the way there. It owns no points, and needs the same examples at every
// call. Const calls may overlap.
class Corrections {
 public:
  struct Match {
    Slot slot;        // of the nearest correction, and of the newest among equals
    bool is_reached;  // by that one
    bool is_close;    // so close that the rows may be equal

    bool is_near() const { return is_reached || is_close; }
  };

  Corrections() = default;
  // With no horizons, it measures them. Throws std::invalid_argument unless the slots rise.
  Corrections(const Examples& examples, std::span<const Slot> slots,
              std::span<const double> horizons, Job& job);

  // The examples from `first` on are new, and those at `positions` among them are corrections. The
  // `removed` ones, in rising order, are about to be erased. Changes nothing if it throws.
  void update(const Examples& examples, std::span<const Slot> removed, Slot first,
              std::span<const Slot> positions, Job& job);

  // A point that equals a correction's always finds it. Among many corrections, any other is looked
  // for by one descent in each view, which rarely misses one that is close.
  void match(const Examples& examples, std::span<const std::int8_t> points,
             std::span<Match> out) const;
  // The ordinary examples at a correction's own point that have another target.
  std::vector<Slot> opposing_copies(const Examples& examples, Slot slot) const;
  // As a squared distance, for points of `stride` bytes. Negative if it reaches no point.
  static double reach(double horizon, std::size_t stride);

  const std::vector<Slot>& slots() const { return slots_; }
  const std::vector<double>& horizons() const { return horizons_; }
  std::size_t memory() const;

 private:
  bool opposes(const Examples& examples, Slot other, Slot slot) const;
  double measure(const Examples& examples, Slot slot, std::span<const Slot> removed) const;
  void push(const Examples& examples, Slot slot, double horizon);

  std::vector<Slot> slots_;
  std::vector<double> horizons_;
  std::vector<NarrowIndex> indexes_;  // by view
  // Corrections at one point share the place of the oldest in `slots_`. These have that place by
  // view and node, and by the point's hash; and for that place, the newest one's.
  std::vector<std::vector<std::uint32_t>> places_;
  std::unordered_map<std::uint64_t, std::uint32_t> oldest_;
  std::vector<std::uint32_t> newest_;
};

}  // namespace hedgerow::counting
