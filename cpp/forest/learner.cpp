#include "forest/learner.hpp"

#include <cmath>

#include "forest/eviction.hpp"

namespace hedgerow {

bool conflicts(const ExampleStore& store, Task task, const Sample& sample, Slot other) {
  if (task == Task::kClassification) return store.label(sample.slot) != store.label(other);
  if (task == Task::kRetrieval) return sample.slot != other;
  const auto a = store.target(sample.slot).values;
  const auto b = store.target(other).values;
  if (a.size() == 1) return std::abs(a[0] - b[0]) > sample.tolerance;
  double squared = 0;
  for (std::size_t k = 0; k < a.size(); ++k) squared += (a[k] - b[k]) * (a[k] - b[k]);
  return std::sqrt(squared) > sample.tolerance;
}

Learner::Learner(const ExampleStore& store, const Settings& settings, const Queries& queries,
                 Job& job, bool review)
    : store_(store),
      settings_(settings),
      job_(job),
      review_(review),
      comparer_(queries),
      descent_(comparer_, job),
      reached_(queries.rows().size()) {}

void Learner::learn(Tree& tree, std::span<const Sample> samples) {
  std::size_t longest_run = samples.size();
  while (!samples.empty()) {
    const std::size_t size = tree.shape().size();
    if (size == 0) {
      tree.attach(kNoNode, samples[0].slot, samples[0].data);
      samples = samples.subspan(1);
      continue;
    }
    // Long runs read each node for more samples, but leave more new nodes to compare afterwards.
    std::size_t length = 16 + (settings_.task == Task::kClassification ? size : size / 4);
    if (settings_.max_nodes != 0) {
      length =
          std::min(length, 16 + 4 * (settings_.max_nodes - std::min(size, settings_.max_nodes)));
    }
    length = std::min({length, longest_run, samples.size()});
    const std::size_t learned = learn_run(tree, samples.first(length));
    longest_run = learned < length ? 2 * learned : std::max(longest_run, 2 * learned);
    samples = samples.subspan(learned);
  }
}

void Learner::learn_across(std::span<Tree> trees, const Sample& sample,
                           std::span<const Node> known) {
  grow_to(reached_, trees.size());
  std::ranges::copy(known, reached_.begin());
  descent_.run_across(trees.subspan(known.size()), sample.query, reached_.data() + known.size());
  for (std::size_t tree = 0; tree < trees.size(); ++tree)
    apply(trees[tree], sample, reached_[tree]);
}

// Returns how many samples it learned before a change made the others' descents useless.
std::size_t Learner::learn_run(Tree& tree, std::span<const Sample> run) {
  const Shape& shape = tree.shape();
  const std::size_t old_size = shape.size();
  run_queries_.resize(run.size());
  std::ranges::transform(run, run_queries_.begin(), &Sample::query);
  descent_.run(shape, run_queries_, reached_.data());
  for (std::size_t i = 0; i < run.size(); ++i) {
    const Query query = run[i].query;
    if (!apply(tree, run[i], catch_up(shape, query, reached_[query], old_size))) return i + 1;
  }
  return run.size();
}

Node Learner::catch_up(const Shape& shape, Query query, Node reached, std::size_t old_size) {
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
      return descent_.run_one(shape, query, node);
    }
    std::size_t first_new = children.size() - 1;
    while (first_new > 0 && children[first_new - 1] >= old_size) --first_new;
    rivals_.assign(1, shape.example(chosen));
    for (const Node child : children.subspan(first_new)) rivals_.push_back(shape.example(child));
    std::uint32_t choice = 0;
    comparer_.nearest({&query, 1}, rivals_, &choice);
    if (choice != 0) {
      return descent_.run_one(shape, query, children[first_new + choice - 1]);
    }
  }
  return reached;
}

void Learner::attach(Tree& tree, const Sample& sample, Node parent) const {
  const Shape& shape = tree.shape();
  if (settings_.wide_root && parent != kNoNode && !shape.is_full(0)) {
    const auto differs = [&](Node node) {
      return conflicts(store_, settings_.task, sample, shape.example(node));
    };
    if (differs(0) && std::ranges::all_of(shape.children(0), differs)) parent = 0;
  }
  tree.attach(parent, sample.slot, sample.data);
}

// A review records nothing: its examples were stored for being hard, and would count as errors.
void Learner::record(Tree& tree, Node node, bool is_right) const {
  const Shape& shape = tree.shape();
  if (!shape.has_data() || review_) return;
  NodeData data = shape.data(node);
  data.uses = uses::with_answer(data.uses, is_right);
  tree.assign(node, shape.example(node), data);
}

// Handles a sample that needs no new node, and says whether it was one.
bool Learner::settle(Tree& tree, const Sample& sample, Node node) {
  const Shape& shape = tree.shape();
  const Slot held = shape.example(node);
  if (!conflicts(store_, settings_.task, sample, held)) {
    record(tree, node, true);
    return true;
  }
  if (store_.points().surely_apart(sample.slot, held) || !comparer_.coincides(sample.query, held))
    return false;
  if (settings_.task == Task::kRetrieval) {
    tree.attach_twin(node, sample.slot);
  } else if (!review_ || store_.time(sample.slot) > store_.time(held)) {
    tree.assign(node, sample.slot, sample.data);
  }
  return true;
}

// Returns whether earlier descents through the tree can still be caught up.
bool Learner::apply(Tree& tree, const Sample& sample, Node node) {
  const Shape& shape = tree.shape();
  const Slot held = shape.example(node);
  if (settle(tree, sample, node)) {
    // Rows at distance 0 need not be identical, as with the cosine, and then the node has moved.
    return shape.example(node) == held || store_.points().identical(held, sample.slot);
  }
  record(tree, node, false);
  if (settings_.max_nodes == 0 || shape.size() < settings_.max_nodes) {
    attach(tree, sample, node);
    return true;
  }
  std::vector<Sample> orphans;
  for (const Orphan& orphan : evict(tree))
    orphans.push_back({orphan.slot, 0, sample.tolerance, orphan.data});
  review(store_, settings_, tree, std::move(orphans), job_);
  node = shape.empty() ? kNoNode : descent_.run_one(shape, sample.query, 0);
  if (node == kNoNode || !settle(tree, sample, node)) attach(tree, sample, node);
  return false;
}

void review(const ExampleStore& store, const Settings& settings, Tree& tree,
            std::vector<Sample> samples, Job& job) {
  if (samples.empty()) return;
  Queries queries(store.points());
  const std::size_t block = Queries::block_size(store.points());
  std::vector<Slot> slots;
  for (std::size_t begin = 0; begin < samples.size(); begin += block) {
    const auto some = std::span(samples).subspan(begin, std::min(block, samples.size() - begin));
    slots.clear();
    for (Sample& sample : some) {
      sample.query = static_cast<Query>(slots.size());
      slots.push_back(sample.slot);
    }
    queries.assign(slots, job);
    Learner(store, settings, queries, job, true).learn(tree, some);
  }
}

}  // namespace hedgerow
