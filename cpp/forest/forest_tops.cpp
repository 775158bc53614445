// When a forest lays out the tops of its trees, and in how much memory.
#include "forest/forest.hpp"

namespace hedgerow {
namespace {

// Retrieval needs every distance on the way, and eviction would drop the tops again and again.
bool pays(const Settings& settings, const Layout& layout) {
  return TreeTop::suits(layout) && settings.task != Task::kRetrieval && settings.max_nodes == 0 &&
         settings.max_children != 0 && settings.max_children <= NarrowIndex::kMaxChildren;
}

}  // namespace

// A top may take as much as its tree and that tree's share of the store, so memory at most doubles.
void Forest::follow_with_tops(std::size_t learned, Job& job, SharedLock* lock) {
  if (!pays(settings_, layout())) return;
  const NarrowRows rows = TreeTop::rows_of(store_.points());
  const std::size_t share = store_.memory() / trees_.size();
  // A small call builds few tops, so that no single one pays for all.
  std::size_t builds = learned;
  for (Tree& tree : trees_) {
    const std::size_t budget = tree.shape().memory() + share;
    tree.top().follow(tree.shape(), rows, budget, learned);
    if (builds == 0 || !tree.top().is_due(tree.shape())) continue;
    --builds;
    tree.top().build(tree.shape(), settings_.max_children, rows, budget);
    job.checkpoint();
    if (lock != nullptr && lock->waiting() > 0) while_unlocked(lock, job, [] {});
  }
}

void Forest::build_missing_tops() noexcept {
  if (!pays(settings_, layout())) return;
  const NarrowRows rows = TreeTop::rows_of(store_.points());
  const std::size_t share = store_.memory() / trees_.size();
  for (Tree& tree : trees_) {
    const std::size_t budget = tree.shape().memory() + share;
    tree.top().follow(tree.shape(), rows, budget, 0);
    if (!tree.top().covers(tree.shape()))
      tree.top().build(tree.shape(), settings_.max_children, rows, budget);
  }
}

}  // namespace hedgerow
