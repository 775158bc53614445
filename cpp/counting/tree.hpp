#pragma once

#include "counting/tally.hpp"
#include "support/prefetch.hpp"

namespace hedgerow::counting {

using Node = NarrowIndex::Node;
using kernels::narrow::Walker;

// How one tree learns.
struct Rule {
  std::size_t view;
  std::uint32_t max_children;
  float admit;      // the chance that a row which its node gets wrong becomes a node
  float fade;       // what a node's counts are multiplied by before each addition
  float tolerance;  // for numbers: how far a node's mean may be from a row's target
  std::uint64_t seed;
};

// A boundary tree whose nodes count the rows that they stand for. Each example is counted in one
// node, its cell. Const calls may overlap.
class Tree {
 public:
  explicit Tree(const Rule& rule) : rule_(rule), index_(rule.max_children) {}
  // These nodes, counting the examples in their order; one whose cell is kNone is left to `learn`.
  // Throws std::invalid_argument unless each node is the cell of its own example.
  Tree(const Rule& rule, const Examples& examples, std::span<const Node> parents,
       std::span<const Slot> slots, std::vector<Node> cells);

  const Rule& rule() const { return rule_; }
  const NarrowIndex& index() const { return index_; }
  std::size_t size() const { return index_.size(); }
  const Tally& tally(Node node) const { return tallies_[node]; }
  std::span<const Node> cells() const { return cells_; }

  Walker start(const std::int8_t* query, std::int32_t query_norm, const Examples& examples) const {
    return index_.start(query, query_norm, examples.in_view(rule_.view));
  }
  // Counts an example where its walker ended, or attaches it there. An empty tree ignores `walker`.
  void learn(const Examples& examples, Slot slot, const Walker& walker);
  void prefetch_cell(Slot slot) const { prefetch(&cells_[slot]); }

  // Makes room for all the examples. With `can_undo`, `roll_back` returns to this point.
  void begin(const Examples& examples, bool can_undo);
  void roll_back(const Examples& examples) noexcept;

  // The tree without some examples, and without the nodes below theirs. `new_slots` is kNone for
  // those, and `rest` holds the others.
  Tree without(std::span<const Slot> new_slots, const Examples& rest) const;
  // The same nodes, laid out afresh. Each example that is no node is counted in its new cell.
  Tree with_cells(const Examples& examples, std::vector<Node> cells) const;

  std::vector<Node> parents() const;
  std::vector<Slot> slots() const;
  std::size_t memory() const;

 private:
  bool admits(Slot slot, const Target& target, const Walker& walker) const;
  void count_node_of(const Target& target);

  Rule rule_;
  NarrowIndex index_;
  std::vector<Tally> tallies_;
  std::vector<Node> cells_;                 // by example
  std::vector<std::uint32_t> class_nodes_;  // how many nodes each class has
  bool can_undo_ = false;
  std::size_t old_size_ = 0, old_examples_ = 0;
  std::vector<std::pair<Node, Tally>> overwritten_;
};

}  // namespace hedgerow::counting
