// Forest::forget, and the repair of the trees that it cuts.
#include "forest/forest.hpp"

namespace hedgerow {

std::size_t Forest::forget(Indices slots, Job& job) {
  std::vector<bool> unwanted(store_.slot_count());
  History history = history_;
  std::size_t count = 0;
  for (const Slot slot : slots) {
    if (unwanted[slot]) continue;
    unwanted[slot] = true;
    ++count;
    history.classes.remove(store_.label(slot));
    history.targets.remove(store_.target(slot).values);
  }
  if (count == 0) return 0;
  const double remaining_tolerance = tolerance(history.targets);
  std::vector<Slot> seeds = seeds_;
  std::erase_if(seeds, [&](Slot slot) -> bool { return unwanted[slot]; });
  if (is_seeding_) {
    plant(seeds, remaining_tolerance, job);
  } else {
    change_trees(store_.size() / 64, job, [&](Tree& tree, std::size_t, int) {
      prune(tree, unwanted, remaining_tolerance, job);
    });
  }
  commit();
  replay_.drop(store_, unwanted);
  if (is_seeding_ || store_.size() == 0) replace_seeds(std::move(seeds));
  history_ = std::move(history);
  return count;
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
