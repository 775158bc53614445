#pragma once

#include <limits>

#include "support/job.hpp"
#include "support/random.hpp"
#include "views/loss.hpp"

namespace hedgerow::views {

// A view of all the rows' features, row after row, and of their targets.
struct Problem {
  const float* features;
  std::size_t columns;
  Targets targets;
};

struct Schedule {
  std::size_t steps;
  std::size_t batch;    // the candidates of a step
  std::size_t queries;  // how many of them are queries too
  float map_rate, scale_rate;
  float map_pull, scale_pull;  // toward the start
  float dropout;               // the share of features that each row of a step loses
  // The steps after which the held-out rows are tried, rising. The best of them is kept.
  std::vector<std::size_t> checkpoints;
  std::size_t patience;    // how many checkpoints in a row may fail to improve
  std::size_t references;  // the training rows that the held-out ones are compared with
};

// Learns one view, z = (h * exp(scales)) map, by Adam on the neighbor loss. It borrows the problem
// and the schedule.
class ViewLearner {
 public:
  // `start` has `problem.columns` rows, of a width that is a multiple of 16.
  ViewLearner(const Problem& problem, const Schedule& schedule, std::span<const float> start,
              std::vector<std::uint32_t> training, std::vector<std::uint32_t> held_out,
              std::uint64_t seed);

  bool is_done() const { return step_ >= schedule_->steps || failures_ > schedule_->patience; }
  void step();
  // The map with its scales multiplied in.
  const std::vector<float>& view() const { return best_.empty() ? view_ : best_; }
  // How many steps made it.
  std::size_t steps() const { return best_.empty() ? step_ : best_step_; }
  // The loss of `view` as it stands on these rows, and its gradient by the map and the scales.
  double differentiate(std::span<const std::uint32_t> rows, std::size_t queries,
                       std::vector<float>& by_map, std::vector<float>& by_scale);

 private:
  std::size_t draw_batch();
  void embed(std::span<const std::uint32_t> rows, bool drops, std::vector<float>& points);
  void update();
  void try_held_out();

  const Problem* problem_;
  const Schedule* schedule_;
  std::size_t width_;
  NeighborLoss loss_;
  Random random_;
  std::vector<std::uint32_t> training_, held_out_, references_, batch_;
  std::vector<std::uint32_t>
      by_class_;  // the training rows, if a batch is too small for the classes
  std::vector<float> start_, map_, scales_, view_, best_;
  std::vector<float> map_mean_, scale_mean_, scale_square_;  // Adam's moments
  std::vector<float> masks_;  // each row takes a run of these factors
  float map_square_ = 0;
  std::vector<float> gathered_, points_, other_points_, by_point_, by_map_, by_scale_;
  std::size_t step_ = 0, best_step_ = 0, failures_ = 0;
  double best_loss_ = std::numeric_limits<double>::infinity();
};

// Runs them all to their ends. The job counts steps, and no result depends on its threads.
void learn_views(std::span<ViewLearner> learners, std::size_t steps, Job& job);

}  // namespace hedgerow::views
