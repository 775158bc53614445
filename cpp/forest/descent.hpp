#pragma once

#include <algorithm>

#include "forest/comparer.hpp"
#include "forest/shape.hpp"

namespace hedgerow {

// A node's candidates: the node itself unless it is full, then its children, oldest first.
// That order is the rule for ties.
class Neighborhood {
 public:
  void gather(const Shape& shape, Node node) {
    node_ = node;
    children_ = shape.children(node);
    own_ = shape.is_full(node) ? 0 : 1;
    grow_to(slots_, children_.size() + 1);
    slots_[0] = shape.example(node);
    for (std::size_t i = 0; i < children_.size(); ++i)
      slots_[own_ + i] = shape.example(children_[i]);
  }

  std::size_t size() const { return own_ + children_.size(); }
  Indices slots() const { return {slots_.data(), size()}; }
  Node operator[](std::size_t position) const {
    return position < own_ ? node_ : children_[position - own_];
  }

 private:
  Node node_ = 0;
  std::size_t own_ = 0;
  Indices children_;
  std::vector<Slot> slots_;
};

// Takes many queries down a tree together, so that each node's children are read once for all of
// them. It holds scratch space, so each thread needs its own.
class Descent {
 public:
  explicit Descent(Job& job) : job_(job) {}

  // Sets `reached[probe]` to the locally closest node of each query.
  // `choose(queries, neighborhood, choices)` makes one step.
  template <class Choose>
  void run(const Shape& shape, Indices queries, Node* reached, const Choose& choose) {
    if (queries.size() == 1) {
      reached[queries[0]] = run_one(shape, queries[0], 0, choose);
      return;
    }
    order_.assign(queries.begin(), queries.end());
    grow_to(choices_, queries.size());
    grow_to(sorted_, queries.size());
    pending_.assign(1, {0, 0, static_cast<std::uint32_t>(queries.size())});
    while (!pending_.empty()) {
      const Group group = pending_.back();
      pending_.pop_back();
      const Indices members(order_.data() + group.begin, group.size);
      if (group.size == 1) {
        reached[members[0]] = run_one(shape, members[0], group.node, choose);
        continue;
      }
      around_.gather(shape, group.node);
      // Pieces keep the scores in cache and the job responsive, however many children there are.
      const std::size_t piece = std::max<std::size_t>(kPairsPerPiece / around_.size() / 4, 1) * 4;
      for (std::size_t done = 0; done < members.size(); done += piece) {
        const Indices some = members.subspan(done, std::min(piece, members.size() - done));
        choose(some, around_, &choices_[done]);
        count_work(some.size() * around_.size());
      }
      split(shape, group, reached);
    }
  }

  template <class Choose>
  Node run_one(const Shape& shape, Probe probe, Node node, const Choose& choose) {
    while (!shape.is_leaf(node)) {
      around_.gather(shape, node);
      std::uint32_t choice = 0;
      choose(Indices(&probe, 1), around_, &choice);
      count_work(around_.size());
      if (around_[choice] == node) break;
      node = around_[choice];
    }
    return node;
  }

  // The plain step, for callers that want only the node reached.
  static auto by(Comparer& comparer) {
    return [&comparer](Indices queries, const Neighborhood& around, std::uint32_t* choices) {
      comparer.nearest(queries, around.slots(), choices);
    };
  }

  void count_work(std::size_t pairs) {
    unchecked_pairs_ += pairs;
    if (unchecked_pairs_ < 4 * kPairsPerPiece) return;
    unchecked_pairs_ = 0;
    job_.checkpoint();
  }

 private:
  static constexpr std::size_t kPairsPerPiece = 4096;

  // The queries that stand at one node: a run of `order_`.
  struct Group {
    Node node;
    std::uint32_t begin;
    std::uint32_t size;
  };

  void split(const Shape& shape, Group group, Node* reached);

  Job& job_;
  std::size_t unchecked_pairs_ = 0;
  Neighborhood around_;
  std::vector<Group> pending_;
  std::vector<Probe> order_, sorted_;
  std::vector<std::uint32_t> choices_, starts_;
};

}  // namespace hedgerow
