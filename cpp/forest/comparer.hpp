#pragma once

#include <optional>

#include "forest/queries.hpp"

namespace hedgerow {

// Compares queries with stored points, by the fastest route that gives the exact answer.
// It holds scratch space, so each thread needs its own. A choice is a position among the
// candidates, and the first candidate wins a tie.
class Comparer {
 public:
  struct Hit {
    Query query;
    std::uint32_t position;
    double score;
  };

  explicit Comparer(const Queries& queries) : queries_(queries) {}

  void nearest(Indices queries, Indices candidates, std::uint32_t* choices);
  // After `nearest`, bounds on the score of the choice for `queries[i]`. They are equal unless the
  // points are screened.
  ScoreBounds chosen_score(std::size_t i) const {
    return queries_.screen() != nullptr ? bounds_[i]
                                        : ScoreBounds{lowest_[i].first, lowest_[i].first};
  }

  // The same, and every pair whose score is at most `limits[query]`. Valid until the next call.
  std::span<const Hit> nearest_and_hits(Indices queries, Indices candidates, const double* limits,
                                        std::uint32_t* choices);

  // Query i has the candidates `runs[i]`. Only if `is_narrow`.
  void nearest_in_runs(Indices queries, const kernels::Run* runs, std::uint32_t* choices);

  // Starts to load what a comparison with these candidates reads.
  void prefetch(Indices candidates) const;
  // The same in two parts. The rows load bit by bit during the next comparison, so they must stay
  // listed until then.
  void prefetch_norms(Indices candidates) const;
  void prefetch_rows(Indices candidates) const;
  void load_meanwhile(Indices candidates) { ahead_ = {candidates.data(), candidates.size()}; }

  // One score for each candidate. Valid until the next call.
  const double* scores(Query query, Indices candidates);
  double score(Query query, Slot slot) { return *scores(query, {&slot, 1}); }
  // Whether the score is 0.
  bool coincides(Query query, Slot slot);
  double distance(double score) const { return queries_.layout().distance(score); }

  // Whether a few rows cost less than the call that compares them.
  bool is_narrow() const;
  const Queries& queries() const { return queries_; }
  std::size_t row_bytes() const { return queries_.layout().stride; }

  // How many pairs the calls for a nearest candidate have covered. A TreeTop makes no such calls.
  std::uint64_t pairs() const { return pairs_; }

 private:
  bool is_direct() const;
  const RowTable& first_read() const;
  kernels::Block code_block(Indices queries, Indices candidates);
  kernels::Block block(Indices queries, Indices candidates);
  void choose_exactly(Indices queries, Indices candidates, std::uint32_t* choices);
  void score_exactly(Indices queries, Indices candidates, std::uint32_t* choices);
  void score_custom(Indices queries, Indices candidates);
  void turn_into_cosines(Indices queries, Indices candidates);
  void collect_exactly(Indices queries, Indices candidates, const double* limits,
                       std::uint32_t* choices);
  const double* score_codes(Query query, Indices candidates);
  void screen(Indices queries, Indices candidates, const double* limits, std::uint32_t* choices);
  void find_doubts(Indices queries, Indices candidates, const double* limits,
                   const std::uint32_t* choices);

  const Queries& queries_;
  std::uint64_t pairs_ = 0;
  kernels::Run ahead_ = {};
  std::vector<double> scores_;  // [candidate][query]
  std::vector<kernels::Lowest> lowest_;
  std::vector<Hit> hits_;

  // Byte candidates, converted for queries that are not bytes.
  std::optional<Points> widened_;
  std::vector<Slot> widened_slots_;

  // A query that the codes leave open, and its run of `survivors_`.
  struct Doubt {
    std::uint32_t query, first, count;
  };

  std::vector<Doubt> doubts_;
  std::vector<ScoreBounds> bounds_;
  std::vector<double> code_scores_, error_bounds_;
  std::vector<kernels::Lowest> code_lowest_;
  std::vector<std::uint32_t> survivors_, survivor_slots_;
  std::vector<std::uint32_t> hard_, hard_queries_, hard_choices_;
};

}  // namespace hedgerow
