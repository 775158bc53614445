#pragma once

#include <array>
#include <memory>

#include "model/calibrator.hpp"
#include "networks/predictor.hpp"
#include "views/projection.hpp"

namespace hedgerow::model {

// Where the results go, row after row. Only those that are not empty are written.
struct Answers {
  std::span<double> values = {};
  std::span<std::int64_t> winners = {};  // for classes: the column with the largest value
  std::span<std::int8_t> points = {};    // in the views
  // Of the vote, and only with `values`. They are for stated rates, which rest on votes of all the
  // trees, so a lead then decides only the winner.
  std::span<double> spreads = {}, distances = {};
  // Also only with `values`: those of the vote alone and of the networks alone, and the networks'
  // share of the blend.
  std::span<double> of_vote = {}, of_networks = {}, shares = {};
  // By tree, as in counting::Votes. They come with no other results but the points.
  std::span<counting::Node> nodes = {};
  std::span<double> node_distances = {}, node_weights = {};
};

// Gives one row of the answers a correction's target: the column of a class, or else tags or
// numbers.
void correct(Task task, std::size_t columns, std::span<const double> target, std::size_t row,
             const Answers& answers);

// Takes rows through the views, the trees and the networks to calibrated answers, a block at a
// time. A row's results depend on no other row. It borrows the projection and the networks. Calls
// may overlap.
class Predictor {
 public:
  // The archive has the calibrators. Throws std::invalid_argument unless all fit together.
  Predictor(const views::Projection& projection, const networks::Predictor* networks,
            const Archive& archive);

  Task task() const { return calibrators_[0]->task(); }
  std::size_t columns() const { return calibrators_[0]->columns(); }
  // Of the usual rows.
  counting::VotingRule rule() const { return calibrators_[0]->rule(); }
  // Whether that vote alone gives every row's winner, or its number.
  bool is_one_vote() const { return networks_ == nullptr && !calibrators_[1] && !calibrators_[2]; }
  std::size_t width() const { return projection_->width(); }

  // Throws std::invalid_argument unless it can take these trees and inputs.
  void check(const counting::Ensemble& trees, const views::Inputs& inputs) const;
  void answer(const counting::Ensemble& trees, const views::Inputs& inputs, const Answers& answers,
              Job& job) const;
  // Which calibrator answers a row of checked inputs, in the order of `calibrators_`.
  std::size_t kind_of(const views::Inputs& inputs, std::size_t row) const;

 private:
  struct Part;
  struct Scratch;

  void answer_block(const counting::Ensemble& trees, const views::Inputs& inputs, std::size_t begin,
                    std::size_t count, const Answers& answers) const;
  void answer_part(const Part& part, const Answers& answers, Scratch& scratch) const;
  static void find_ballots(const Part& part, const Answers& answers, Scratch& scratch);
  void find_sources(const Part& part, const Answers& answers, Scratch& scratch) const;
  void find_early_winners(const Part& part, Scratch& scratch) const;
  void project_view(const Part& part, std::size_t view, std::span<const std::uint32_t> open,
                    Scratch& scratch) const;
  void calibrate(const Part& part, std::span<const std::size_t> rows, Scratch& scratch) const;

  const views::Projection* projection_;
  const networks::Predictor* networks_;
  // For usual rows, for those with a known code in `group_`, and for those whose number in `time_`
  // is past `last_time_`.
  std::array<std::unique_ptr<const Calibrator>, 3> calibrators_;
  std::size_t group_ = 0, time_ = 0;
  double last_time_ = 0;
};

}  // namespace hedgerow::model
