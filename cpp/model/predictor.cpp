#include "model/predictor.hpp"

#include <algorithm>

namespace hedgerow::model {
namespace {

constexpr std::size_t kUsual = 0, kFamiliar = 1, kLater = 2;

}  // namespace

// Of the rows that one calibrator answers.
struct Predictor::Results {
  std::vector<double> values, spreads, distances;
  std::vector<std::int64_t> winners;
};

struct Predictor::Scratch {
  views::Projection::Scratch projection;
  networks::Predictor::Scratch networks;
  counting::Count count;
  std::vector<std::int8_t> points, own_points;
  std::vector<std::uint32_t> rows;  // those of the block that one calibrator answers
  std::vector<double> raw;
  Results first, full;
};

Predictor::Predictor(const views::Projection& projection, const networks::Predictor* networks,
                     const Archive& archive)
    : projection_(&projection), networks_(networks) {
  const auto places = archive.get<std::int32_t>("split", 2);
  group_ = static_cast<std::size_t>(places[0]);
  time_ = static_cast<std::size_t>(places[1]);
  last_time_ = archive.get<double>("last_time", 1)[0];
  calibrators_[kUsual] = std::make_unique<Calibrator>(archive, "usual.");
  if (places[0] >= 0) calibrators_[kFamiliar] = std::make_unique<Calibrator>(archive, "familiar.");
  if (places[1] >= 0) calibrators_[kLater] = std::make_unique<Calibrator>(archive, "later.");
  for (const auto& own : calibrators_) {
    require(!own || (own->task() == task() && own->columns() == columns() &&
                     own->raw_columns() == (networks != nullptr ? networks->outputs() : 0)),
            "calibration");
  }
}

void Predictor::check(const counting::Ensemble& trees, const views::Inputs& inputs) const {
  projection_->check(inputs);
  if (networks_ != nullptr) networks_->check(inputs);
  require(trees.views * trees.width == width() &&
              trees.outputs == (task() == Task::kClasses ? 0 : columns()),
          "trees");
  require((!calibrators_[kFamiliar] || group_ < inputs.code_columns) &&
              (!calibrators_[kLater] || time_ < inputs.numbers.columns),
          "calibration");
}

std::size_t Predictor::kind_of(const views::Inputs& inputs, std::size_t row) const {
  if (calibrators_[kLater]) {
    const auto& [floats, doubles, size] = inputs.numbers;
    const double time =
        floats != nullptr ? floats[row * size + time_] : doubles[row * size + time_];
    if (time > last_time_) return kLater;
  }
  const bool is_known =
      calibrators_[kFamiliar] && inputs.codes[row * inputs.code_columns + group_] >= 0;
  return is_known ? kFamiliar : kUsual;
}

void Predictor::answer(const counting::Ensemble& trees, const views::Inputs& inputs,
                       const Answers& answers, Job& job) const {
  check(trees, inputs);
  const std::size_t places = counting::Count::places(trees, calibrators_[kUsual]->rule());
  counting::in_blocks(trees, places, inputs.rows, job,
                      [&](std::size_t begin, std::size_t count, int) {
                        answer_block(trees, inputs, begin, count, answers);
                      });
}

void Predictor::answer_block(const counting::Ensemble& trees, const views::Inputs& inputs,
                             std::size_t begin, std::size_t count, const Answers& answers) const {
  // Kept between calls, since a lone row would spend more on allocating than on answering.
  thread_local Scratch kept;
  Scratch& scratch = kept;
  scratch.points.resize(answers.points.empty() ? count * width() : 0);
  const std::span points = answers.points.empty()
                               ? std::span(scratch.points)
                               : answers.points.subspan(begin * width(), count * width());
  projection_->apply(inputs, begin, count, points.data(), scratch.projection);
  if (networks_ != nullptr) {
    scratch.raw.resize(count * networks_->outputs());
    networks_->apply(inputs, begin, count, scratch.raw.data(), scratch.networks);
  }
  for (std::size_t kind = 0; kind < calibrators_.size(); ++kind) {
    const auto& calibrator = calibrators_[kind];
    if (!calibrator) continue;
    scratch.rows.clear();
    for (std::uint32_t row = 0; row < count; ++row) {
      if (kind_of(inputs, begin + row) == kind) scratch.rows.push_back(row);
    }
    if (scratch.rows.size() == count) {
      answer_kind(trees, *calibrator, points, begin, answers, scratch);
      return;
    }
    scratch.own_points.clear();
    for (const std::uint32_t row : scratch.rows) {
      const auto own = points.subspan(row * width(), width());
      scratch.own_points.insert(scratch.own_points.end(), own.begin(), own.end());
    }
    answer_kind(trees, *calibrator, scratch.own_points, begin, answers, scratch);
  }
}

void Predictor::vote(const counting::Ensemble& trees, const Calibrator& calibrator,
                     const counting::VotingRule& rule, std::span<const std::int8_t> points,
                     const Answers& wanted, Scratch& scratch, Results& out) const {
  const std::size_t count = scratch.rows.size(), size = columns();
  // With no networks, the vote names the winner.
  const bool needs_values = networks_ != nullptr || !wanted.values.empty();
  out.values.resize(needs_values ? count * size : 0);
  out.winners.resize(count);
  out.spreads.resize(wanted.spreads.empty() ? 0 : count);
  out.distances.resize(count);
  scratch.count.run(trees, rule, points, {out.winners, out.values, out.spreads, out.distances}, 0);
  for (std::size_t i = 0; i < count && needs_values; ++i) {
    double* values = &out.values[i * size];
    const double* raw = scratch.raw.data() + scratch.rows[i] * calibrator.raw_columns();
    calibrator.apply(values, raw, out.distances[i]);
    if (networks_ != nullptr) out.winners[i] = std::max_element(values, values + size) - values;
  }
}

void Predictor::answer_kind(const counting::Ensemble& trees, const Calibrator& calibrator,
                            std::span<const std::int8_t> points, std::size_t begin,
                            const Answers& answers, Scratch& scratch) const {
  counting::VotingRule rule = calibrator.rule();
  // The blend of an early vote names the winner. That of all the trees gives better probabilities,
  // but may not overturn it.
  rule.always_stops = networks_ != nullptr;
  const bool goes_on =
      rule.always_stops && rule.is_automatic && rule.lead > 0 && !answers.values.empty();
  vote(trees, calibrator, rule, points, answers, scratch, scratch.first);
  rule.lead = 0;
  if (goes_on) vote(trees, calibrator, rule, points, answers, scratch, scratch.full);
  const std::size_t size = columns();
  for (std::size_t i = 0; i < scratch.rows.size(); ++i) {
    const std::size_t row = begin + scratch.rows[i];
    const Results& own = goes_on && scratch.full.winners[i] == scratch.first.winners[i]
                             ? scratch.full
                             : scratch.first;
    if (!answers.values.empty())
      std::copy_n(&own.values[i * size], size, &answers.values[row * size]);
    if (!answers.winners.empty()) answers.winners[row] = own.winners[i];
    if (!answers.spreads.empty()) answers.spreads[row] = own.spreads[i];
    if (!answers.distances.empty()) answers.distances[row] = own.distances[i];
  }
}

}  // namespace hedgerow::model
