#include "forest/forest.hpp"

#include <cmath>
#include <stdexcept>
#include <string>

#include "forest/seeding.hpp"
#include "support/parallel.hpp"

namespace hedgerow {
namespace {

void check_range(const char* what, std::size_t value, std::size_t least, std::size_t most) {
  if (value >= least && value <= most) return;
  throw std::invalid_argument(std::string(what) + " must be from " + std::to_string(least) +
                              " to " + std::to_string(most) + ", got " + std::to_string(value));
}

Settings checked(const Settings& settings, std::size_t columns) {
  const bool regression = settings.task == Task::kRegression;
  check_range("the number of columns", columns, 1, Settings::kMaxColumns);
  check_range("n_estimators", settings.roots(), 1, Settings::kMaxTrees);
  check_range("the number of trees", settings.trees, 1, settings.roots());
  check_range("the first tree", settings.first_tree, 0, settings.roots() - settings.trees);
  check_range("the number of outputs", settings.outputs, regression ? 1 : 0,
              regression ? Settings::kMaxColumns : 0);
  check_range("max_nodes", settings.max_nodes, 0,
              settings.task == Task::kRetrieval ? 0 : Shape::kMaxNodes);
  if (!(settings.tolerance.value_or(0) >= 0))
    throw std::invalid_argument("tolerance must be at least 0");
  return settings;
}

}  // namespace

Forest::Forest(const Settings& settings, Dtype dtype, std::size_t columns, Metric metric)
    : settings_(checked(settings, columns)),
      store_(Layout(dtype, columns, std::move(metric)), settings.outputs),
      trees_(settings.trees, Tree(Shape(settings.max_children, settings.max_nodes != 0))),
      replay_(settings.replay, settings.seed) {
  history_.targets.means.resize(settings.outputs);
}

const Shape& Forest::shape(std::size_t tree) const {
  if (tree >= trees_.size())
    throw std::out_of_range("the forest has no tree " + std::to_string(tree));
  return trees_[tree].shape();
}

double Forest::tolerance(const Moments& targets) const {
  return settings_.tolerance ? *settings_.tolerance : targets.deviation() / 4;
}

void Forest::renumber_classes(std::span<const std::int64_t> new_of_old, std::size_t count) {
  check_range("the number of classes", count, 1, Settings::kMaxClasses);
  const auto is_valid = [&](std::int64_t label) {
    return label >= -1 && label < static_cast<std::int64_t>(count);
  };
  if (new_of_old.size() != classes() || !std::ranges::all_of(new_of_old, is_valid) ||
      (classes() == 0 && store_.size() > 0)) {
    throw std::invalid_argument("every class needs a new number");
  }
  history_.classes = history_.classes.renumbered(new_of_old, count);
  store_.renumber_labels(new_of_old);
}

void Forest::set_history(History history) {
  const auto& counts = history.classes.counts();
  const auto is_count = [](std::int64_t count) {
    return static_cast<std::uint64_t>(count) <= kMostCounted;
  };
  const auto is_mean = [](double mean) { return std::abs(mean) < 1e150; };
  const bool valid = history.seen <= kMostCounted && history.targets.count <= kMostCounted &&
                     (store_.size() == 0 || counts.size() == classes()) &&
                     counts.size() <= Settings::kMaxClasses &&
                     std::ranges::all_of(counts, is_count) &&
                     history.classes.last() < static_cast<std::int64_t>(counts.size()) &&
                     history.targets.means.size() == settings_.outputs &&
                     std::ranges::all_of(history.targets.means, is_mean) &&
                     history.targets.squares >= 0 && history.targets.squares < HUGE_VAL;
  if (!valid) throw std::invalid_argument("the record of past rows does not fit this forest");
  history_ = std::move(history);
}

void Forest::change_trees(std::size_t rows, Job& job, const TreeChange& change) {
  try {
    parallel_for(
        job, trees_.size(),
        [&](std::size_t index, int worker) { change(trees_[index], index, worker); },
        layout().useful_threads(rows * trees_.size()));
  } catch (...) {
    roll_back();
    throw;
  }
}

void Forest::insert_into_trees(const Queries& queries, Job& job, const TreeInsert& insert) {
  std::vector<std::optional<Learner>> learners(std::min<std::size_t>(job.threads(), trees_.size()));
  change_trees(queries.rows().size(), job, [&](Tree& tree, std::size_t index, int worker) {
    std::optional<Learner>& learner = learners[worker];
    insert(tree, index, learner ? *learner : learner.emplace(store_, settings_, queries, job));
  });
}

void Forest::insert_samples(const Queries& queries, std::span<const Sample> samples, Job& job) {
  if (samples.size() > Descent::kMostAlone) {
    insert_into_trees(queries, job, [&](Tree& tree, std::size_t, Learner& learner) {
      learner.learn(tree, samples);
    });
    return;
  }
  try {
    Learner learner(store_, settings_, queries, job);
    for (const Sample& sample : samples) {
      learner.learn_across(trees_, sample, query_cache_.find(queries, sample.query));
      query_cache_.clear();
    }
  } catch (...) {
    roll_back();
    throw;
  }
}

void Forest::insert_unordered(const Queries& queries, std::span<const Sample> samples, Job& job) {
  insert_into_trees(queries, job, [&](Tree& tree, std::size_t index, Learner& learner) {
    std::vector<Sample> own(samples.begin(), samples.end());
    Random(settings_.seed, Settings::kMaxTrees + settings_.first_tree + index)
        .shuffle(std::span(own));
    learner.learn(tree, own);
  });
}

void Forest::roll_back() noexcept {
  for (Tree& tree : trees_) tree.roll_back();
}

void Forest::commit() noexcept {
  query_cache_.clear();
  if (settings_.task == Task::kRetrieval) graph_.follow(trees_, store_);
  // Take references before releasing any, so that an example which moves between trees is not wiped
  // on the way.
  for (const Tree& tree : trees_) {
    for (const Slot slot : tree.taken()) store_.hold(slot);
  }
  // For a single row, the depth in one tree is enough to tell a chain.
  bool is_measured = false;
  for (Tree& tree : trees_) {
    const Shape& shape = tree.shape();
    if (tree.taken().size() > (is_measured ? 1U : 0U) && !shape.empty()) {
      depth_ = std::max(depth_, shape.depth(static_cast<Node>(shape.size() - 1)));
      is_measured = true;
    }
    for (const Slot slot : tree.given_up()) store_.release(slot);
    tree.commit();
  }
}

void Forest::plant(Indices seeds, double tolerance, Job& job) {
  Queries queries(store_.points());
  queries.assign(seeds, job);
  const Seeding seeding(store_, settings_, queries, seeds, tolerance, job);
  insert_into_trees(queries, job, [&](Tree& tree, std::size_t index, Learner& learner) {
    seeding.plant(tree, index, learner);
  });
}

void Forest::replace_seeds(std::vector<Slot> seeds) noexcept {
  is_seeding_ = seeds.size() < settings_.roots();
  if (!is_seeding_) seeds = std::vector<Slot>();
  for (const Slot slot : seeds) store_.hold(slot);
  for (const Slot slot : seeds_) store_.release(slot);
  seeds_ = std::move(seeds);
}

std::size_t Forest::memory() const {
  std::size_t total = sizeof *this + store_.memory() + replay_.memory() + bytes_of(seeds_) +
                      bytes_of(trees_) + graph_.memory();
  for (const Tree& tree : trees_) total += tree.shape().memory() + tree.top().memory();
  return total;
}

}  // namespace hedgerow
