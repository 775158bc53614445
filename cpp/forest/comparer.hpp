#pragma once

#include <optional>

#include "forest/probes.hpp"

namespace hedgerow {

// Compares probes with stored points, by the fastest route that gives the exact answer.
// It holds scratch space, so each thread needs its own. A choice is a position among the
// candidates, and the first candidate wins a tie.
class Comparer {
 public:
  struct Hit {
    Probe probe;
    std::uint32_t position;
    double score;
  };

  explicit Comparer(const Probes& probes) : probes_(probes) {}

  void nearest(Indices queries, Indices candidates, std::uint32_t* choices);

  // The same, and every pair whose score is at most `limits[probe]`. Valid until the next call.
  std::span<const Hit> nearest_and_hits(Indices queries, Indices candidates, const double* limits,
                                        std::uint32_t* choices);

  // Starts to load what a comparison with these candidates reads.
  void prefetch(Indices candidates) const;

  // One score for each candidate. Valid until the next call.
  const double* scores(Probe probe, Indices candidates);
  // The same, in place of calls for a nearest candidate.
  const double* counted_scores(Probe probe, Indices candidates) {
    pairs_ += candidates.size();
    return scores(probe, candidates);
  }
  double score(Probe probe, Slot slot) { return *scores(probe, {&slot, 1}); }
  // Whether the score is 0.
  bool coincides(Probe probe, Slot slot);
  double distance(double score) const { return probes_.layout().distance(score); }

  // Whether one call of a kernel gives the scores, and nothing is cheaper.
  bool is_plain() const { return is_direct() && probes_.screen() == nullptr; }
  std::size_t row_bytes() const { return probes_.layout().stride; }

  // How many pairs the calls for a nearest candidate have covered.
  std::uint64_t pairs() const { return pairs_; }

 private:
  bool is_direct() const;
  kernels::Block block(Indices queries, Indices candidates);
  void choose_exactly(Indices queries, Indices candidates, std::uint32_t* choices);
  void score_exactly(Indices queries, Indices candidates, std::uint32_t* choices);
  void score_custom(Indices queries, Indices candidates);
  void turn_into_cosines(Indices queries, Indices candidates);
  void collect_exactly(Indices queries, Indices candidates, const double* limits,
                       std::uint32_t* choices);
  void score_codes(Indices queries, Indices candidates, std::uint32_t* choices);
  void screen(Indices queries, Indices candidates, const double* limits, std::uint32_t* choices);
  void find_doubts(Indices queries, Indices candidates, const double* limits,
                   const std::uint32_t* choices);

  const Probes& probes_;
  std::uint64_t pairs_ = 0;
  std::vector<double> scores_;  // [candidate][query]
  std::vector<kernels::Lowest> lowest_;
  std::vector<Hit> hits_;

  // Byte candidates, converted for probes that are not bytes.
  std::optional<Points> widened_;
  std::vector<Slot> widened_slots_;

  // A query that the codes leave open, and its run of `survivors_`.
  struct Doubt {
    std::uint32_t query, first, count;
  };

  std::vector<Doubt> doubts_;
  std::vector<double> code_scores_, notes_;
  std::vector<kernels::Lowest> code_lowest_;
  std::vector<std::uint32_t> survivors_, survivor_slots_;
  std::vector<std::uint32_t> hard_, hard_probes_, hard_choices_;
};

}  // namespace hedgerow
