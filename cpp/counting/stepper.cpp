#include "counting/stepper.hpp"

#include <algorithm>
#include <stdexcept>

namespace hedgerow::counting {

Stepper::Stepper(Forest& forest)
    : forest_(&forest),
      point_(forest.examples().stride()),
      nodes_(forest.trees().size()),
      distances_(nodes_.size()),
      weights_(nodes_.size()) {
  if (forest.examples().outputs() > 1) throw std::invalid_argument("a step has one target");
}

bool Stepper::is_near_correction() const {
  if (forest_->corrections().slots().empty()) return false;
  Corrections::Match match{};
  forest_->corrections().match(forest_->examples(), point_, {&match, 1});
  return match.is_near();
}

Stepper::Answer Stepper::answer(const VotingRule& rule) {
  Answer found{};
  count_.run(Ensemble::of(*forest_), rule, point_,
             {.winners = {&found.winner, 1},
              .means = {&found.mean, forest_->examples().outputs()},
              .nodes = nodes_,
              .node_distances = distances_,
              .node_weights = weights_},
             0);
  // A vote that stopped early has left out the last trees.
  ends_.resize(nodes_.back() == NarrowIndex::kNone ? 0 : nodes_.size());
  for (std::size_t t = 0; t < ends_.size(); ++t) {
    ends_[t].link = nodes_[t];
    ends_[t].distance = static_cast<std::int32_t>(std::lrint(distances_[t] * distances_[t]));
  }
  return found;
}

void Stepper::learn(std::int32_t label, float value, float weight) {
  const std::size_t outputs = forest_->examples().outputs();
  forest_->learn_one({point_, {&label, 1 - outputs}, {&value, outputs}, {&weight, 1}}, ends_);
  ends_.clear();
}

}  // namespace hedgerow::counting
