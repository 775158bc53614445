// Forest::forget, and the repair of the trees that it cuts.
#include "forest/forest.hpp"

namespace hedgerow {

std::size_t Forest::forget(Indices slots, Job& job) {
  std::vector<bool> unwanted(store_.slot_count());
  History history = history_;
  std::size_t count = 0, holders = 0;
  for (const Slot slot : slots) {
    if (unwanted[slot]) continue;
    unwanted[slot] = true;
    ++count;
    holders += store_.holders(slot);
    history.classes.remove(store_.label(slot));
    history.targets.remove(store_.target(slot).values);
  }
  if (count == 0) return 0;
  const double remaining_tolerance = tolerance(history.targets);
  std::vector<Slot> seeds = seeds_;
  std::erase_if(seeds, [&](Slot slot) -> bool { return unwanted[slot]; });
  bool has_pruned = false;
  if (is_seeding_) {
    plant(seeds, remaining_tolerance, job);
  } else if (const auto leaves = recent_leaves(unwanted, holders); !leaves.empty()) {
    for (std::size_t tree = 0; tree < trees_.size(); ++tree) {
      for (const Node leaf : leaves[tree]) {
        store_.release(shape(tree).example(leaf));
        trees_[tree].erase_leaf(leaf);
      }
    }
    for (const Slot slot : slots) graph_.remove(slot);
  } else {
    change_trees(store_.size() / 64, job, [&](Tree& tree, std::size_t, int) {
      prune(tree, unwanted, remaining_tolerance, job);
    });
    has_pruned = true;
  }
  commit();
  replay_.drop(store_, unwanted);
  if (is_seeding_ || store_.size() == 0) replace_seeds(std::move(seeds));
  history_ = std::move(history);
  // Erasing leaves takes far less time than building a top, which then waits for more learning.
  if (has_pruned) build_missing_tops();
  return count;
}

// Each tree's unwanted nodes, newest first, if all are recent leaves; otherwise nothing. The search
// goes back through all trees together, and ends once it has met every holder of the examples.
std::vector<std::vector<Node>> Forest::recent_leaves(const std::vector<bool>& unwanted,
                                                     std::size_t holders) const {
  constexpr std::size_t kMostPerTree = 16, kWindow = 64;
  if (holders > kMostPerTree * trees_.size()) return {};
  for (const Slot slot : replay_.slots()) holders -= unwanted[slot] ? 1 : 0;
  std::vector<std::vector<Node>> leaves(trees_.size());
  for (std::size_t age = 0; holders > 0; age += kWindow) {
    // Further back, a pass over the whole tree costs little more than renumbering the newer nodes.
    if (age > shape(0).size() / 32) return {};
    for (std::size_t tree = 0; tree < trees_.size(); ++tree) {
      const Shape& nodes = shape(tree);
      for (std::size_t back = age + 1; back <= age + kWindow && back < nodes.size(); ++back) {
        const auto node = static_cast<Node>(nodes.size() - back);
        if (!unwanted[nodes.example(node)]) continue;
        const auto is_going = [&](Node child) -> bool { return unwanted[nodes.example(child)]; };
        if (!std::ranges::all_of(nodes.children(node), is_going) || !nodes.twins(node).empty())
          return {};
        leaves[tree].push_back(node);
        --holders;
      }
    }
  }
  return leaves;
}

void Forest::prune(Tree& tree, const std::vector<bool>& unwanted, double tolerance,
                   Job& job) const {
  const Shape& shape = tree.shape();
  std::vector<bool> cut(shape.size());
  std::vector<Sample> orphans;
  bool is_touched = false;
  const auto lose = [&](Slot slot, NodeData data) {
    is_touched = true;
    if (!unwanted[slot]) orphans.push_back({slot, 0, tolerance, data});
  };
  for (Node node = 0; node < shape.size(); ++node) {
    if (!unwanted[shape.example(node)] && !(is_touched && cut[shape.parent(node)])) continue;
    cut[node] = true;
    lose(shape.example(node), shape.data(node));
  }
  for (const auto& [node, twins] : shape.twins()) {
    for (const Slot slot : twins) {
      if (cut[node] || unwanted[slot]) lose(slot, {});
    }
  }
  if (!is_touched) return;
  tree.remove(cut, unwanted);
  if (shape.empty() && orphans.empty()) {
    // Every tree must answer, so this one starts again from what the others hold.
    for (const Slot slot : store_.slots_oldest_first()) lose(slot, {});
  }
  review(store_, settings_, tree, std::move(orphans), job);
}

}  // namespace hedgerow
