#pragma once

#include <algorithm>
#include <array>

#include "forest/comparer.hpp"
#include "forest/tree.hpp"

namespace hedgerow {

// Takes queries down trees. It holds scratch space, so each thread needs its own.
//
// Memory, not arithmetic, is what a descent waits for. Many queries go down one tree together, so
// that each node's children are read once for all; one query goes down many trees together. Either
// way there is other work to do while the rows of the next step are on their way. Large groups of
// queries are mostly arithmetic and small ones mostly waiting, so the small load during the large.
class Descent {
 public:
  // Up to this many queries share too little, and are faster one by one, across the trees.
  static constexpr std::size_t kMostAlone = 8;

  // Without `uses_tops`, every comparison goes through the comparer, which counts them.
  Descent(Comparer& comparer, Job& job, bool uses_tops = true)
      : comparer_(comparer),
        job_(job),
        uses_tops_(uses_tops && TreeTop::suits(comparer.queries().layout())),
        loads_at_once_(comparer.row_bytes() <= 128),
        pairs_per_piece_(4096 / (1 + comparer.row_bytes() / 65536)) {}

  // Sets `reached[query]` to the locally closest node of each query.
  void run(const Shape& shape, Indices queries, Node* reached) {
    run(shape, queries, reached,
        [this](Indices some, const Neighborhood& around, std::uint32_t* choices) {
          comparer_.nearest(some, around.slots, choices);
        });
  }

  // The same, through the tree's top if it has one.
  bool uses_top(const Tree& tree) const { return uses_tops_ && tree.top().covers(tree.shape()); }
  void run(const Tree& tree, Indices queries, Node* reached);

  // The same, where `choose(queries, neighborhood, choices)` makes each step. `reached` may be
  // null, if `choose` keeps track itself.
  template <class Choose>
  void run(const Shape& shape, Indices queries, Node* reached, const Choose& choose) {
    start(queries, reached);
    for (Piece piece{}; next(shape, piece);) {
      const Neighborhood around = shape.around(piece.group.node);
      const std::uint32_t begin = piece.group.begin + piece.done;
      choose(Indices(order_).subspan(begin, piece.size), around, &choices_[begin]);
      comparer_.load_meanwhile({});
      count_work(piece.size * around.size());
      if (piece.done + piece.size == piece.group.size) split(shape, around, piece.group, reached);
    }
  }

  // The queries of the last run through a shape, those that went the same way side by side.
  Indices order() const { return order_; }

  // One query, from `node` down.
  Node run_one(const Shape& shape, Query query, Node node);
  // One query, in each of the trees.
  void run_across(std::span<const Tree> trees, Query query, Node* reached);

  void count_work(std::size_t pairs) {
    unchecked_pairs_ += pairs;
    if (unchecked_pairs_ < 4 * pairs_per_piece_) return;
    unchecked_pairs_ = 0;
    job_.checkpoint();
  }

 private:
  // The queries that stand at one node: a run of `order_`.
  struct Group {
    Node node;
    std::uint32_t begin;
    std::uint32_t size;
    std::size_t ready = 0;  // of a small group: it can start once this much of `wanted_` is loaded
  };
  // `size` queries of a group, after the `done` that have chosen.
  struct Piece {
    Group group;
    std::uint32_t done, size;
  };

  void start(Indices queries, Node* reached);
  bool next(const Shape& shape, Piece& piece);
  void look_ahead(const Shape& shape);
  bool has_small_groups() const;
  void take_up_a_group(const Shape& shape);
  void load_during(const Shape& shape, const Piece& piece);
  void split(const Shape& shape, const Neighborhood& around, Group group, Node* reached);
  class Walkers;
  // `trip_at(i)` gives the tree, the query and the place for the answer of each of `count`
  // descents.
  template <class TripAt>
  void walk(std::size_t count, const TripAt& trip_at);
  void finish(Walkers& walkers);
  void choose_in_turn(Indices queries, const kernels::Run* runs, std::uint32_t* choices);

  Comparer& comparer_;
  Job& job_;
  bool uses_tops_;
  bool loads_at_once_;           // rows so narrow that a node's worth stalls nothing
  std::size_t pairs_per_piece_;  // fewer if rows are very wide
  std::size_t unchecked_pairs_ = 0;
  // Large groups go depth first, so that their queries stay in cache.
  std::vector<Group> large_;
  Piece current_{};  // the last piece that was handed out of a group that takes several
  // Small groups queue. Those before `served_` are done; those before `listed_` have their rows
  // asked for or in `wanted_`; those before `checked_` have their edges on the way. Then comes a
  // gap, up to `unchecked_`. Those from `queued_` on are new since the last look.
  std::vector<Group> small_;
  std::size_t served_ = 0, listed_ = 0, checked_ = 0, unchecked_ = 0, queued_ = 0;
  std::vector<Slot> wanted_;
  std::size_t loaded_ = 0;
  std::vector<Query> order_;
  std::vector<std::pair<Query, std::uint32_t>> sorted_;  // each with its place among its like
  std::vector<std::uint32_t> choices_, starts_, open_;
};

}  // namespace hedgerow
