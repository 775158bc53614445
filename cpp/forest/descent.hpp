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
// way there is other work to do while the rows of the next step are on their way.
class Descent {
 public:
  // Up to this many queries share too little, and are faster one by one, across the trees.
  static constexpr std::size_t kMostAlone = 8;

  // Without `uses_tops`, every comparison goes through the comparer, which counts them.
  Descent(Comparer& comparer, Job& job, bool uses_tops = true)
      : comparer_(comparer),
        job_(job),
        uses_tops_(uses_tops && TreeTop::suits(comparer.queries().layout())),
        pairs_per_piece_(4096 / (1 + comparer.row_bytes() / 65536)) {}

  // Sets `reached[query]` to the locally closest node of each query.
  void run(const Shape& shape, Indices queries, Node* reached) {
    run(shape, queries, reached,
        [this](Indices some, const Neighborhood& around, std::uint32_t* choices) {
          comparer_.nearest(some, around.slots, choices);
        });
  }

  // The same, through the tree's top if it has one.
  void run(const Tree& tree, Indices queries, Node* reached);

  // The same, where `choose(queries, neighborhood, choices)` makes each step.
  template <class Choose>
  void run(const Shape& shape, Indices queries, Node* reached, const Choose& choose) {
    start(shape, queries, reached);
    for (Group group{}; next(shape, group);) {
      const Indices members(order_.data() + group.begin, group.size);
      const Neighborhood around = shape.around(group.node);
      // Pieces keep the scores in cache and the job responsive, however many children there are.
      const std::size_t piece =
          members.size() * around.size() <= pairs_per_piece_
              ? members.size()
              : std::max<std::size_t>(pairs_per_piece_ / around.size() / 4, 1) * 4;
      for (std::size_t done = 0; done < members.size(); done += piece) {
        const Indices some = members.subspan(done, std::min(piece, members.size() - done));
        choose(some, around, &choices_[done]);
        count_work(some.size() * around.size());
      }
      split(shape, around, group, reached);
    }
  }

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
  // The queries that stand at one node, which is no leaf: a run of `order_`.
  struct Group {
    Node node;
    std::uint32_t begin;
    std::uint32_t size;
  };

  void start(const Shape& shape, Indices queries, Node* reached);
  bool next(const Shape& shape, Group& group);
  void split(const Shape& shape, const Neighborhood& around, Group group, Node* reached);
  void pass_on(const Shape& shape, Node from, Group group, Node* reached);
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
  std::size_t pairs_per_piece_;  // fewer if rows are very wide
  std::size_t unchecked_pairs_ = 0;
  // Depth first, so that a group's queries stay in cache; but each waits its turn in `due_`.
  std::vector<Group> pending_;
  std::array<Group, 2> due_{};
  std::size_t entered_ = 0, left_ = 0;
  std::vector<Query> order_, sorted_;
  std::vector<std::uint32_t> choices_, starts_, open_;
};

}  // namespace hedgerow
