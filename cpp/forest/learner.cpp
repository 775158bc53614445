#include "forest/learner.hpp"

#include <cmath>

#include "forest/eviction.hpp"

namespace hedgerow {

bool conflicts(const ExampleStore& store, Task task, const Lesson& lesson, Slot other) {
  if (task == Task::kClassification) return store.label(lesson.slot) != store.label(other);
  if (task == Task::kRetrieval) return lesson.slot != other;
  const auto a = store.target(lesson.slot).values;
  const auto b = store.target(other).values;
  if (a.size() == 1) return std::abs(a[0] - b[0]) > lesson.tolerance;
  double squared = 0;
  for (std::size_t k = 0; k < a.size(); ++k) squared += (a[k] - b[k]) * (a[k] - b[k]);
  return std::sqrt(squared) > lesson.tolerance;
}

Learner::Learner(const ExampleStore& store, const Settings& settings, const Probes& probes,
                 Job& job, bool review)
    : store_(store),
      settings_(settings),
      job_(job),
      review_(review),
      comparer_(probes),
      descent_(comparer_, job),
      reached_(probes.rows().size()) {}

void Learner::learn(Tree& tree, std::span<const Lesson> lessons) {
  std::size_t patience = lessons.size();
  while (!lessons.empty()) {
    const std::size_t size = tree.shape().size();
    if (size == 0) {
      tree.attach(kNoNode, lessons[0].slot, lessons[0].uses);
      lessons = lessons.subspan(1);
      continue;
    }
    // Long runs share more reading; short ones leave the tree less changed, with less to catch up.
    std::size_t length = 16 + (settings_.task == Task::kClassification ? size : size / 4);
    if (settings_.max_nodes != 0) {
      length =
          std::min(length, 16 + 4 * (settings_.max_nodes - std::min(size, settings_.max_nodes)));
    }
    length = std::min({length, patience, lessons.size()});
    const std::size_t learned = learn_run(tree, lessons.first(length));
    patience = learned < length ? 2 * learned : std::max(patience, 2 * learned);
    lessons = lessons.subspan(learned);
  }
}

void Learner::learn_across(std::span<Tree> trees, const Lesson& lesson,
                           std::span<const Node> known) {
  grow_to(reached_, trees.size());
  std::ranges::copy(known, reached_.begin());
  descent_.run_across(trees.subspan(known.size()), lesson.probe, reached_.data() + known.size());
  for (std::size_t tree = 0; tree < trees.size(); ++tree)
    apply(trees[tree], lesson, reached_[tree]);
}

// Returns how many lessons it learned before a change made the other descents void.
std::size_t Learner::learn_run(Tree& tree, std::span<const Lesson> run) {
  const Shape& shape = tree.shape();
  const std::size_t old_size = shape.size();
  run_probes_.resize(run.size());
  std::ranges::transform(run, run_probes_.begin(), &Lesson::probe);
  descent_.run(shape, run_probes_, reached_.data());
  for (std::size_t i = 0; i < run.size(); ++i) {
    const Probe probe = run[i].probe;
    if (!apply(tree, run[i], catch_up(shape, probe, reached_[probe], old_size))) return i + 1;
  }
  return run.size();
}

Node Learner::catch_up(const Shape& shape, Probe probe, Node reached, std::size_t old_size) {
  if (shape.size() == old_size) return reached;
  path_.clear();
  for (Node node = reached; node != kNoNode; node = shape.parent(node)) path_.push_back(node);
  descent_.count_work(path_.size());
  for (std::size_t step = path_.size(); step-- > 0;) {
    const Node node = path_[step];
    const Indices children = shape.children(node);
    if (children.empty() || children.back() < old_size) continue;
    const Node chosen = step == 0 ? node : path_[step - 1];
    if (chosen == node && shape.is_full(node)) {
      return descent_.run_one(shape, probe, node);
    }
    std::size_t first_new = children.size() - 1;
    while (first_new > 0 && children[first_new - 1] >= old_size) --first_new;
    rivals_.assign(1, shape.example(chosen));
    for (const Node child : children.subspan(first_new)) rivals_.push_back(shape.example(child));
    std::uint32_t choice = 0;
    comparer_.nearest({&probe, 1}, rivals_, &choice);
    if (choice != 0) {
      return descent_.run_one(shape, probe, children[first_new + choice - 1]);
    }
  }
  return reached;
}

void Learner::attach(Tree& tree, const Lesson& lesson, Node parent) const {
  const Shape& shape = tree.shape();
  if (settings_.wide_root && parent != kNoNode && !shape.is_full(0)) {
    const auto differs = [&](Node node) {
      return conflicts(store_, settings_.task, lesson, shape.example(node));
    };
    if (differs(0) && std::ranges::all_of(shape.children(0), differs)) parent = 0;
  }
  tree.attach(parent, lesson.slot, lesson.uses);
}

// Only new rows test a node: the old examples in a review are the hard ones.
void Learner::record(Tree& tree, Node node, bool is_right) const {
  const Shape& shape = tree.shape();
  if (shape.counts_uses() && !review_)
    tree.assign(node, shape.example(node), uses::with_answer(shape.uses(node), is_right));
}

// Handles a lesson that needs no new node, and says whether it was one.
bool Learner::settle(Tree& tree, const Lesson& lesson, Node node) {
  const Shape& shape = tree.shape();
  const Slot held = shape.example(node);
  if (!conflicts(store_, settings_.task, lesson, held)) {
    record(tree, node, true);
    return true;
  }
  if (store_.points().surely_apart(lesson.slot, held) || !comparer_.coincides(lesson.probe, held))
    return false;
  if (settings_.task == Task::kRetrieval) {
    tree.attach_twin(node, lesson.slot);
  } else if (!review_ || store_.time(lesson.slot) > store_.time(held)) {
    tree.assign(node, lesson.slot, lesson.uses);
  }
  return true;
}

// Returns whether earlier descents through the tree can still be caught up.
bool Learner::apply(Tree& tree, const Lesson& lesson, Node node) {
  const Shape& shape = tree.shape();
  const Slot held = shape.example(node);
  if (settle(tree, lesson, node)) {
    // Rows at distance 0 need not be identical, as with the cosine, and then the node has moved.
    return shape.example(node) == held || store_.points().identical(held, lesson.slot);
  }
  record(tree, node, false);
  if (settings_.max_nodes == 0 || shape.size() < settings_.max_nodes) {
    attach(tree, lesson, node);
    return true;
  }
  std::vector<Lesson> orphans;
  for (const Orphan& orphan : evict(tree))
    orphans.push_back({orphan.slot, 0, lesson.tolerance, orphan.uses});
  review(store_, settings_, tree, std::move(orphans), job_);
  node = shape.empty() ? kNoNode : descent_.run_one(shape, lesson.probe, 0);
  if (node == kNoNode || !settle(tree, lesson, node)) attach(tree, lesson, node);
  return false;
}

void review(const ExampleStore& store, const Settings& settings, Tree& tree,
            std::vector<Lesson> lessons, Job& job) {
  if (lessons.empty()) return;
  Probes probes(store.points());
  const std::size_t block = Probes::block_size(store.points());
  std::vector<Slot> slots;
  for (std::size_t begin = 0; begin < lessons.size(); begin += block) {
    const auto some = std::span(lessons).subspan(begin, std::min(block, lessons.size() - begin));
    slots.clear();
    for (Lesson& lesson : some) {
      lesson.probe = static_cast<Probe>(slots.size());
      slots.push_back(lesson.slot);
    }
    probes.assign(slots);
    Learner(store, settings, probes, job, true).learn(tree, some);
  }
}

}  // namespace hedgerow
