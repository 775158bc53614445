#pragma once

#include <optional>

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

// What becomes of the rows that descend to a new node, but were counted before it came.
enum class Learning : std::uint8_t {
  kGrowing,    // they stay until `with_cells`, and the tree cannot roll back
  kTakeOver,   // they move to it
  kStartFresh  // they stay
};

// A boundary tree whose nodes count the rows that they stand for. Each example is counted in one
// node, its cell, and a node's counts are always those of its examples, summed in their order.
// Changes come between `begin` and either `commit` or `roll_back`. Const calls may overlap.
class Tree {
 public:
  explicit Tree(const Rule& rule) : rule_(rule), index_(rule.max_children) {}
  // Throws std::invalid_argument unless each node is the cell of its own example.
  Tree(const Rule& rule, const Examples& examples, std::span<const Node> parents,
       std::span<const Slot> slots, std::vector<Node> cells);

  const Rule& rule() const { return rule_; }
  const NarrowIndex& index() const { return index_; }
  // Counts erased nodes too.
  std::size_t size() const { return index_.size(); }
  const Tally& tally(Node node) const { return tallies_[node]; }
  // By slot; kNone for an empty one.
  std::span<const Node> cells() const { return cells_; }
  // The examples that the node counts, in order, among some that have been erased.
  std::span<const Slot> listed(Node node) const { return members_[node]; }
  // Calls `visit(slot)` for each example that the node counts, in no fixed order.
  template <class Visit>
  void each_member(Node node, const Visit& visit) const {
    for (const Slot slot : members_[node]) {
      if (cells_[slot] == node) visit(slot);
    }
  }

  Walker start(const std::int8_t* query, std::int32_t query_norm, const Examples& examples) const {
    return index_.start(query, query_norm, examples.in_view(rule_.view));
  }
  void prefetch_cell(Slot slot) const { prefetch(&cells_[slot]); }

  // Makes room for all the examples.
  void begin(const Examples& examples, Learning learning);
  // Counts an example where its walker ended, or attaches it there, by the random number that
  // `draw` names; with none, only if it is the first of its class. An empty tree ignores `walker`.
  void learn(const Examples& examples, Slot slot, std::optional<std::uint64_t> draw,
             const Walker& walker);
  // If the example is a node, makes nodes of the nearest examples of other classes in its cell,
  // until it has the cell to itself.
  void isolate(const Examples& examples, Slot slot);
  // Takes out these examples, their nodes and all below. Returns the others that those nodes
  // counted, in order, which must be learned again and then passed to `recount_cells_of`.
  std::vector<Slot> remove(const Examples& examples, std::span<const Slot> slots);
  void recount_cells_of(const Examples& examples, std::span<const Slot> slots);
  void commit(const Examples& examples) noexcept;
  void roll_back(const Examples& examples) noexcept;

  // The same nodes, laid out afresh. Each example that is no node is counted in its new cell.
  Tree with_cells(const Examples& examples, std::vector<Node> cells) const;

  std::vector<Node> parents() const;
  std::vector<Slot> slots() const;
  std::size_t memory() const;

 private:
  // What `roll_back` needs.
  struct Journal {
    std::size_t nodes = 0, examples = 0;
    std::vector<std::pair<Slot, Node>> cells;
    std::vector<std::pair<Node, std::vector<Node>>> children;
    std::vector<Node> cut;
    std::vector<Tree> whole;  // the tree as it was, if its root went
  };

  bool admits(const Target& target, std::optional<std::uint64_t> draw, const Walker& walker) const;
  void attach(const Examples& examples, Node parent, Slot slot);
  void set_cell(Slot slot, Node node);
  void list_subtree(Node top, std::size_t width, std::vector<Node>& out) const;
  void take_over(const Examples& examples, Node node);
  void recount(const Examples& examples, std::vector<Node>& nodes);
  void recount_all(const Examples& examples);

  Rule rule_;
  NarrowIndex index_;
  std::vector<Tally> tallies_;
  std::vector<Node> cells_;  // by example
  // By node. An example that has been removed stays listed until the node is recounted.
  std::vector<std::vector<Slot>> members_;
  std::vector<std::uint32_t> class_nodes_;  // how many nodes each class has
  Learning learning_ = Learning::kTakeOver;
  Journal journal_;
};

}  // namespace hedgerow::counting
