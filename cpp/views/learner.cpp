#include "views/learner.hpp"

#include <algorithm>
#include <numbers>

#include "kernels/widest.hpp"
#include "support/parallel.hpp"
#include "views/vector_math.hpp"

namespace hedgerow::views {
namespace {

constexpr float kMeanDecay = 0.9F, kSquareDecay = 0.99F, kTiny = 1e-8F;
constexpr std::size_t kRowsAtOnce = 48, kMasks = 4096;

}  // namespace

ViewLearner::ViewLearner(const Problem& problem, const Schedule& schedule,
                         std::span<const float> start, std::vector<std::uint32_t> training,
                         std::vector<std::uint32_t> held_out, std::uint64_t seed)
    : problem_(&problem),
      schedule_(&schedule),
      width_(start.size() / problem.columns),
      loss_(problem.targets, width_),
      random_(seed),
      training_(std::move(training)),
      held_out_(std::move(held_out)),
      start_(start.begin(), start.end()),
      map_(start_),
      scales_(problem.columns),
      view_(start_),
      map_mean_(start.size()),
      scale_mean_(problem.columns),
      scale_square_(problem.columns) {
  random_.shuffle(std::span(training_));
  references_ = training_;
  references_.resize(std::min(training_.size(), schedule.references));
  if (schedule.dropout > 0) masks_.resize(kMasks + problem.columns);
  for (float& mask : masks_)
    mask = random_.uniform() < schedule.dropout ? 0 : 1 / (1 - schedule.dropout);
  const auto labels = problem.targets.labels;
  if (!labels.empty() && static_cast<std::size_t>(std::ranges::max(labels)) > schedule.batch / 4) {
    by_class_ = training_;
    std::ranges::stable_sort(by_class_, {}, [&](std::uint32_t row) { return labels[row]; });
  }
}

// Returns how many of the batch are queries.
std::size_t ViewLearner::draw_batch() {
  batch_.resize(std::min(schedule_->batch, training_.size()));
  for (std::size_t i = 0; i < batch_.size(); ++i) {
    std::swap(training_[i], training_[i + random_.below(training_.size() - i)]);
    batch_[i] = training_[i];
  }
  const std::size_t queries = std::min(schedule_->queries, batch_.size());
  if (by_class_.empty()) return queries;
  // Among so many classes, a query would seldom meet its own by chance.
  const auto label = [&](std::uint32_t row) { return problem_->targets.labels[row]; };
  for (std::size_t i = 0; i < queries && queries + i < batch_.size(); ++i) {
    const auto same = std::ranges::equal_range(by_class_, label(batch_[i]), {}, label);
    batch_[queries + i] = same[static_cast<std::ptrdiff_t>(random_.below(same.size()))];
  }
  return queries;
}

void ViewLearner::embed(std::span<const std::uint32_t> rows, bool drops,
                        std::vector<float>& points) {
  const std::size_t columns = problem_->columns;
  gathered_.resize(rows.size() * columns);
  points.resize(rows.size() * width_);
  for (std::size_t begin = 0; begin < rows.size(); begin += kRowsAtOnce) {
    const std::size_t count = std::min(kRowsAtOnce, rows.size() - begin);
    for (std::size_t i = begin; i < begin + count; ++i) {
      std::copy_n(problem_->features + rows[i] * columns, columns, &gathered_[i * columns]);
      if (!drops) continue;
      float* row = &gathered_[i * columns];
      const float* mask = &masks_[random_.below(kMasks)];
      for (std::size_t f = 0; f < columns; ++f) row[f] *= mask[f];
    }
    kernels::active().matrix.multiply({&gathered_[begin * columns], columns, 1, view_.data(),
                                       width_, &points[begin * width_], width_, count, columns,
                                       width_});
  }
}

double ViewLearner::differentiate(std::span<const std::uint32_t> rows, std::size_t queries,
                                  std::vector<float>& by_map, std::vector<float>& by_scale) {
  const std::size_t columns = problem_->columns;
  embed(rows, !masks_.empty(), points_);
  by_point_.resize(points_.size());
  const double loss = loss_.differentiate({rows, points_.data()}, queries, by_point_.data());
  by_map.assign(map_.size(), 0);
  by_scale.resize(columns);
  for (std::size_t begin = 0; begin < rows.size(); begin += kRowsAtOnce) {
    kernels::active().matrix.multiply(
        {&gathered_[begin * columns], 1, columns, &by_point_[begin * width_], width_, by_map.data(),
         width_, columns, std::min(kRowsAtOnce, rows.size() - begin), width_, true});
  }
  for (std::size_t f = 0; f < columns; ++f) {
    float* row = &by_map[f * width_];
    const float *view = &view_[f * width_], scale = std::exp(scales_[f]);
    by_scale[f] = lane_sum(width_, [&](std::size_t k) { return row[k] * view[k]; });
    for (std::size_t k = 0; k < width_; ++k) row[k] *= scale;
  }
  return loss;
}

void ViewLearner::update() {
  const Schedule& plan = *schedule_;
  const auto time = static_cast<float>(step_), steps = static_cast<float>(plan.steps);
  const float warm_up = std::min(1.0F, time / std::min(20.0F, steps / 10));
  const float pace = warm_up * (1 + std::cos(std::numbers::pi_v<float> * (time - 1) / steps)) / 2 /
                     (1 - std::pow(kMeanDecay, time));
  const auto root = [unbias = 1 - std::pow(kSquareDecay, time)](float square) {
    return std::sqrt(square / unbias) + kTiny;
  };
  const auto blend = [](float& average, float value, float decay) {
    average = decay * average + (1 - decay) * value;
  };

  const std::size_t size = map_.size();
  for (std::size_t i = 0; i < size; ++i) by_map_[i] += plan.map_pull * (map_[i] - start_[i]);
  for (std::size_t i = 0; i < size; ++i) blend(map_mean_[i], by_map_[i], kMeanDecay);
  // One second moment for the whole map, so that features with no signal stay nearly still.
  const float squares = lane_sum(size, [&](std::size_t i) { return by_map_[i] * by_map_[i]; });
  blend(map_square_, squares / static_cast<float>(size), kSquareDecay);
  const float stride = pace * plan.map_rate / root(map_square_);
  for (std::size_t i = 0; i < size; ++i) map_[i] -= stride * map_mean_[i];

  for (std::size_t f = 0; f < scales_.size(); ++f) {
    const float slope = by_scale_[f] + plan.scale_pull * scales_[f];
    blend(scale_mean_[f], slope, kMeanDecay);
    blend(scale_square_[f], slope * slope, kSquareDecay);
    scales_[f] -= pace * plan.scale_rate * scale_mean_[f] / root(scale_square_[f]);
    const float scale = std::exp(scales_[f]);
    for (std::size_t i = f * width_; i < (f + 1) * width_; ++i) view_[i] = map_[i] * scale;
  }
}

void ViewLearner::try_held_out() {
  embed(held_out_, false, points_);
  embed(references_, false, other_points_);
  const double loss =
      loss_.evaluate({held_out_, points_.data()}, {references_, other_points_.data()});
  ++failures_;
  if (loss < best_loss_) {
    best_loss_ = loss;
    best_ = view_;
    best_step_ = step_;
    failures_ = 0;
  }
}

void ViewLearner::step() {
  ++step_;
  const std::size_t queries = draw_batch();
  differentiate(batch_, queries, by_map_, by_scale_);
  kernels::with_widest_vectors([&](auto) { update(); });
  if (!held_out_.empty() && std::ranges::binary_search(schedule_->checkpoints, step_))
    try_held_out();
}

void learn_views(std::span<ViewLearner> learners, std::size_t steps, Job& job) {
  constexpr std::size_t kStepsAtOnce = 10;
  const std::size_t turns = (steps + kStepsAtOnce - 1) / kStepsAtOnce;
  take_turns(job, learners.size(), turns, [&](std::size_t view, std::size_t turn) {
    for (std::size_t i = turn * kStepsAtOnce; i < std::min(steps, (turn + 1) * kStepsAtOnce); ++i) {
      if (!learners[view].is_done()) learners[view].step();
      job.advance(1);
      job.checkpoint();
    }
  });
}

}  // namespace hedgerow::views
