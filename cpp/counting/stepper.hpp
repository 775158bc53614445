#pragma once

#include "counting/voting.hpp"

namespace hedgerow::counting {

// Answers and learns lone rows. A row that is learned right after its answer descends only once.
// It borrows the forest, which nothing else may change meanwhile. Calls must not overlap.
class Stepper {
 public:
  struct Answer {
    std::int64_t winner;  // for classes
    double mean;          // for one number
  };

  explicit Stepper(Forest& forest);

  // Where the caller writes the next row's place in the views, before it calls `moved`.
  std::span<std::int8_t> point() { return point_; }
  void moved() { ends_.clear(); }
  // Whether a correction may hold for the row.
  bool is_near_correction() const;
  std::size_t count() const { return forest_->examples().count(); }
  double least_error() const { return forest_->trust().least_error(); }

  Answer answer(const VotingRule& rule);
  // As `Forest::update` does. `value` is ignored for classes, and `label` for a number.
  void learn(std::int32_t label, float value, float weight);

 private:
  Forest* forest_;
  Count count_;
  std::vector<std::int8_t> point_;
  std::vector<Node> nodes_;
  std::vector<double> distances_, weights_;
  std::vector<Walker> ends_;  // by tree, or empty if the row has not descended
};

}  // namespace hedgerow::counting
