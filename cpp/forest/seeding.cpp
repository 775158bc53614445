#include "forest/seeding.hpp"

#include <numeric>

#include "support/random.hpp"

namespace hedgerow {

Seeding::Seeding(const ExampleStore& store, const Settings& settings, const Queries& queries,
                 Indices seeds, double tolerance, Job& job)
    : settings_(settings), successors_(seeds.size()) {
  for (Query i = 0; i < seeds.size(); ++i) samples_.push_back({seeds[i], i, tolerance});
  std::iota(successors_.begin(), successors_.end(), 0);
  if (settings.task == Task::kRetrieval) return;
  Comparer comparer(queries);
  for (auto later = static_cast<Query>(seeds.size()); later-- > 1;) {
    job.checkpoint();
    const double* scores = comparer.scores(later, seeds.first(later));
    for (std::size_t i = 0; i < later; ++i) {
      if (scores[i] == 0 && conflicts(store, settings.task, samples_[later], seeds[i]))
        successors_[i] = successors_[later];
    }
  }
}

void Seeding::plant(Tree& tree, std::size_t index, Learner& learner) const {
  if (!tree.shape().empty()) tree.clear();
  if (samples_.empty()) return;
  const std::size_t number = settings_.first_tree + index;
  const std::size_t root = successors_[number % samples_.size()];
  const std::size_t newest = samples_.size() - 1;
  std::vector<Sample> order{samples_[root]};
  for (std::size_t i = 0; i < newest; ++i) {
    if (i != root && successors_[i] == i) order.push_back(samples_[i]);
  }
  Random(settings_.seed, number).shuffle(std::span(order).subspan(1));
  // A root that has filled up no longer answers for itself, so it too is learned last.
  if (root != newest || settings_.task != Task::kRetrieval) order.push_back(samples_[newest]);
  learner.learn(tree, order);
}

}  // namespace hedgerow
