#pragma once

#include <functional>

#include "forest/batch.hpp"
#include "forest/history.hpp"
#include "forest/learner.hpp"
#include "forest/neighbor_graph.hpp"
#include "forest/query_cache.hpp"
#include "forest/replay.hpp"
#include "forest/state.hpp"

namespace hedgerow {

// Boundary trees over one store of examples, which it owns. Const calls, and the functions that
// take a const Forest, may overlap; any other call must run alone. A call that throws leaves the
// forest as it was, except that `learn` keeps the rows that it had finished.
class Forest {
 public:
  Forest(const Settings& settings, Dtype dtype, std::size_t columns, Metric metric = {});
  // Throws std::invalid_argument unless the state is one that a forest could have had.
  Forest(const Settings& settings, Metric metric, const ExampleViews& examples,
         const Structure& structure, History history, Job& job);
  // The same, from a store that holds each example once, in the slot of its number.
  Forest(const Settings& settings, ExampleStore store, const Structure& structure, History history,
         Job& job);

  // A row whose id is already stored is a correction: it must be the same row, and takes the new
  // target. `kept`, if given, says for each row whether a tree took it. The job counts rows.
  // If `lock` is given, the caller holds it for writing and keeps other writers out by other means.
  // Readers then get in between blocks, and if the call throws, the lock may not be held.
  void learn(const Batch& batch, Job& job, std::span<bool> kept = {}, SharedLock* lock = nullptr);
  // Removes these examples, and learns again the ones that hung below them. Returns how many.
  std::size_t forget(Indices slots, Job& job);
  // From now on labels are below `count`. A class may map to -1 only if no example has it.
  void renumber_classes(std::span<const std::int64_t> new_of_old, std::size_t count);
  void set_history(History history);
  // Gives back memory that was kept for more learning.
  void trim(Job& job);

  const Settings& settings() const { return settings_; }
  const ExampleStore& store() const { return store_; }
  const Layout& layout() const { return store_.points().layout(); }
  const Shape& shape(std::size_t tree) const;
  std::span<const Tree> trees() const { return trees_; }
  // Empty unless the task is retrieval.
  const NeighborGraph& graph() const { return graph_; }
  QueryCache& query_cache() const { return query_cache_; }
  const History& history() const { return history_; }
  std::size_t classes() const { return history_.classes.counts().size(); }
  double tolerance() const { return tolerance(history_.targets); }
  // The greatest depth at which a tree's newest node has been seen.
  std::size_t depth() const { return depth_; }
  // `examples` is `store().slots_oldest_first()`.
  Structure structure(Indices examples) const;
  std::size_t memory() const;

 private:
  class Intake;
  using TreeChange = std::function<void(Tree& tree, std::size_t index, int worker)>;
  using TreeInsert = std::function<void(Tree& tree, std::size_t index, Learner& learner)>;

  double tolerance(const Moments& targets) const;
  std::size_t block_limit(const Batch& batch, std::size_t begin, std::size_t unordered) const;
  std::size_t learn_block(const Batch& batch, std::size_t begin, std::size_t limit,
                          bool is_unordered, bool may_screen, Job& job, std::span<bool> kept);
  void plant(Indices seeds, double tolerance, Job& job);
  void replace_seeds(std::vector<Slot> seeds) noexcept;
  // These four roll every tree back if one fails. Otherwise the caller must commit.
  void change_trees(std::size_t rows, Job& job, const TreeChange& change);
  void insert_into_trees(const Queries& queries, Job& job, const TreeInsert& insert);
  void insert_samples(const Queries& queries, std::span<const Sample> samples, Job& job);
  void insert_unordered(const Queries& queries, std::span<const Sample> samples, Job& job);
  void roll_back() noexcept;
  void commit() noexcept;
  void follow_with_tops(std::size_t learned, Job& job, SharedLock* lock);
  void build_missing_tops() noexcept;
  std::vector<std::vector<Node>> recent_leaves(const std::vector<bool>& unwanted,
                                               std::size_t holders) const;
  void prune(Tree& tree, const std::vector<bool>& unwanted, double tolerance, Job& job) const;
  void restore_trees(const Structure& structure, Job& job);

  Settings settings_;
  ExampleStore store_;
  std::vector<Tree> trees_;
  NeighborGraph graph_;
  History history_;
  Replay replay_;
  bool is_seeding_ = true;
  std::vector<Slot> seeds_;  // held until there is one for each tree
  std::uint64_t clock_ = 0;  // counts samples
  std::size_t depth_ = 0;
  mutable QueryCache query_cache_;
};

}  // namespace hedgerow
