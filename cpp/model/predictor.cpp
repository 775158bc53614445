#include "model/predictor.hpp"

#include <algorithm>
#include <numeric>

#include "views/picked.hpp"

namespace hedgerow::model {
namespace {

constexpr std::size_t kUsual = 0, kFamiliar = 1, kLater = 2;

// What a correction leaves to all the other answers, so that no probability is 0.
constexpr double kSliver = 1e-6;

// An early vote with this lead names the winner without the networks.
constexpr double kSureLead = 0.7;

std::int64_t largest(const double* values, std::size_t count) {
  return std::max_element(values, values + count) - values;
}

// Shares the probability of each class that is ahead of the winner with it.
void put_first(std::span<double> values, std::size_t winner) {
  for (double& value : values) {
    if (&value == &values[winner] || value < values[winner]) continue;
    const double total = value + values[winner];
    value = total * (0.5 - 1e-9);
    values[winner] = total - value;
  }
}

// Copies the results of some rows, which lie side by side, to their places among all.
template <class T>
void scatter(const std::vector<T>& found, std::span<const std::size_t> rows, std::span<T> out) {
  const std::size_t size = found.size() / rows.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::copy_n(&found[i * size], size, &out[rows[i] * size]);
  }
}

}  // namespace

void correct(Task task, std::size_t columns, std::span<const double> target, std::size_t row,
             const Answers& answers) {
  if (!answers.winners.empty()) answers.winners[row] = static_cast<std::int64_t>(target[0]);
  if (answers.values.empty()) return;
  const auto values = answers.values.subspan(row * columns, columns);
  for (std::size_t k = 0; k < columns; ++k) {
    const double own = task == Task::kClasses
                           ? static_cast<double>(target[0] == static_cast<double>(k))
                           : target[k];
    values[k] = task == Task::kNumbers ? own : kSliver * values[k] + (1 - kSliver) * own;
  }
}

// The rows of a block that one calibrator answers.
struct Predictor::Part {
  const counting::Ensemble& trees;
  const Calibrator& calibrator;
  const views::Inputs& inputs;
  std::span<const std::size_t> rows;  // in rising order
  std::span<std::int8_t> points;
  counting::Count::ViewSource source = {};  // of the points, unless they are there
};

struct Predictor::Scratch {
  views::Projection::Scratch projection;
  networks::Predictor::Scratch networks;
  views::PickedInputs picked;
  counting::Count count;
  std::vector<std::int8_t> points, own_points;
  std::vector<std::size_t> rows, unsure;
  // Of the rows of a part.
  std::vector<double> raw, values, means, spreads, distances, leads;
  std::vector<std::int64_t> winners;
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
  // Most rows' votes may stop before they need all the views, which for wide rows are dear.
  const bool is_lazy = answers.points.empty() && answers.values.empty() && answers.nodes.empty() &&
                       count > 1 && calibrators_[kUsual]->rule().lead > 0 &&
                       (inputs.dense.columns > 0 || !inputs.starts.empty());
  scratch.points.resize(answers.points.empty() ? count * width() : 0);
  const std::span points = answers.points.empty()
                               ? std::span(scratch.points)
                               : answers.points.subspan(begin * width(), count * width());
  if (!is_lazy) projection_->apply(inputs, begin, count, points.data(), scratch.projection);
  for (std::size_t kind = 0; kind < calibrators_.size(); ++kind) {
    if (!calibrators_[kind]) continue;
    scratch.rows.clear();
    for (std::size_t row = begin; row < begin + count; ++row) {
      if (kind_of(inputs, row) == kind) scratch.rows.push_back(row);
    }
    Part part{trees, *calibrators_[kind], inputs, scratch.rows, points};
    if (is_lazy) {
      part.source = [&](std::size_t view, std::span<const std::uint32_t> open) {
        project_view(part, view, open, scratch);
      };
    }
    if (part.rows.size() == count) return answer_part(part, answers, scratch);
    if (part.rows.empty()) continue;
    scratch.own_points.clear();
    for (const std::size_t row : part.rows) {
      const auto own = points.subspan((row - begin) * width(), width());
      scratch.own_points.insert(scratch.own_points.end(), own.begin(), own.end());
    }
    part.points = scratch.own_points;
    answer_part(part, answers, scratch);
  }
}

void Predictor::project_view(const Part& part, std::size_t view,
                             std::span<const std::uint32_t> open, Scratch& scratch) const {
  constexpr std::size_t kRowsAtOnce = 96;
  const views::Strip strip{view * part.trees.width, part.trees.width};
  std::size_t rows[kRowsAtOnce];
  std::int8_t points[kRowsAtOnce * kernels::narrow::kMaxWidth];
  for (std::size_t done = 0; done < open.size(); done += kRowsAtOnce) {
    const std::size_t count = std::min(kRowsAtOnce, open.size() - done);
    for (std::size_t i = 0; i < count; ++i) rows[i] = part.rows[open[done + i]];
    const auto [inputs, begin] = scratch.picked.pick(part.inputs, {rows, count});
    projection_->apply(inputs, begin, count, strip, points, scratch.projection);
    for (std::size_t i = 0; i < count; ++i) {
      std::copy_n(points + i * strip.size, strip.size,
                  &part.points[open[done + i] * width() + strip.first]);
    }
  }
}

// Writes the values of these rows over the first means in the scratch space.
void Predictor::calibrate(const Part& part, std::span<const std::size_t> rows,
                          Scratch& scratch) const {
  if (networks_ != nullptr && !rows.empty()) {
    const auto [inputs, begin] = scratch.picked.pick(part.inputs, rows);
    scratch.raw.resize(rows.size() * networks_->outputs());
    networks_->apply(inputs, begin, rows.size(), scratch.raw.data(), scratch.networks);
  }
  part.calibrator.apply(scratch.values.data(), scratch.raw.data(),
                        std::span(scratch.distances).first(rows.size()));
}

void Predictor::find_ballots(const Part& part, const Answers& answers, Scratch& scratch) {
  std::vector<counting::Node> nodes(part.rows.size() * part.trees.trees.size());
  std::vector<double> distances(nodes.size()), weights(nodes.size());
  scratch.count.run(part.trees, part.calibrator.rule(), part.points,
                    {.nodes = nodes, .node_distances = distances, .node_weights = weights}, 0);
  scatter(nodes, part.rows, answers.nodes);
  scatter(distances, part.rows, answers.node_distances);
  scatter(weights, part.rows, answers.node_weights);
}

// From the values, and the vote's means and the networks' outputs in the scratch space.
void Predictor::find_sources(const Part& part, const Answers& answers, Scratch& scratch) const {
  const auto find = [&](Calibrator::Weights weights, std::span<double> out) {
    std::vector values = scratch.means;
    part.calibrator.weighted(weights).apply(values.data(), scratch.raw.data(), scratch.distances);
    scatter(values, part.rows, out);
  };
  find({.networks = 0, .vote = 1}, answers.of_vote);
  find({.networks = 1, .vote = 0}, answers.of_networks);
  const std::size_t size = columns();
  std::vector<bool> is_known(size);
  for (std::size_t k = 0; k < size; ++k) is_known[k] = part.calibrator.knows(k);
  for (std::size_t i = 0; i < part.rows.size(); ++i) {
    const std::size_t row = part.rows[i];
    const auto winner = static_cast<std::size_t>(largest(&answers.values[row * size], size));
    answers.shares[row] = is_known[winner] ? part.calibrator.share(scratch.distances[i]) : 0;
    if (task() != Task::kClasses) continue;
    // A class that came after the networks has only the vote.
    const auto own = answers.of_networks.subspan(row * size, size);
    for (std::size_t k = 0; k < size; ++k) own[k] = is_known[k] ? own[k] : 0;
    const double total = std::max(std::accumulate(own.begin(), own.end(), 0.0), 1e-300);
    for (double& value : own) value /= total;
  }
}

// By a vote that stops early and, where that leaves a doubt, its blend with the networks.
void Predictor::find_early_winners(const Part& part, Scratch& scratch) const {
  const std::size_t count = part.rows.size(), size = columns();
  counting::VotingRule rule = part.calibrator.rule();
  rule.always_stops = true;
  scratch.leads.resize(count);
  scratch.count.run(part.trees, rule, part.points,
                    {.winners = scratch.winners,
                     .means = scratch.values,
                     .distances = scratch.distances,
                     .leads = scratch.leads},
                    0, part.source);
  const auto is_sure = [&](std::size_t i) {
    return rule.is_automatic && scratch.leads[i] >= kSureLead;
  };
  scratch.unsure.clear();
  for (std::size_t i = 0; i < count; ++i) {
    if (is_sure(i)) continue;
    const std::size_t place = scratch.unsure.size();
    if (place < i) std::copy_n(&scratch.values[i * size], size, &scratch.values[place * size]);
    scratch.distances[place] = scratch.distances[i];
    scratch.unsure.push_back(part.rows[i]);
  }
  calibrate(part, scratch.unsure, scratch);
  for (std::size_t i = 0, place = 0; i < count; ++i) {
    if (is_sure(i)) continue;
    scratch.winners[i] = largest(&scratch.values[place++ * size], size);
  }
}

void Predictor::answer_part(const Part& part, const Answers& answers, Scratch& scratch) const {
  if (!answers.nodes.empty()) return find_ballots(part, answers, scratch);
  const std::size_t count = part.rows.size(), size = columns();
  counting::VotingRule rule = part.calibrator.rule();
  const bool is_blended = networks_ != nullptr;
  const bool is_early =
      rule.lead > 0 && (rule.is_automatic ? is_blended : !answers.spreads.empty());
  const bool wants_winners = !answers.winners.empty();
  const bool needs_values = !answers.values.empty() || (is_blended && !is_early);
  scratch.values.resize(needs_values || is_early ? count * size : 0);
  scratch.winners.resize(wants_winners || is_early ? count : 0);
  scratch.spreads.resize(answers.spreads.empty() ? 0 : count);
  scratch.distances.resize(count);
  if (is_early) {
    // All the trees give better probabilities, but may not overturn these winners.
    find_early_winners(part, scratch);
    rule.lead = 0;
  }
  if (!is_early || needs_values) {
    const auto winners =
        std::span(scratch.winners).first(is_blended || is_early ? 0 : scratch.winners.size());
    scratch.count.run(part.trees, rule, part.points,
                      {winners, scratch.values, scratch.spreads, scratch.distances}, 0,
                      part.source);
  }
  if (!answers.shares.empty()) scratch.means = scratch.values;
  if (needs_values) calibrate(part, part.rows, scratch);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row = part.rows[i];
    if (!answers.values.empty()) {
      const auto own = answers.values.subspan(row * size, size);
      for (std::size_t k = 0; k < size; ++k) own[k] = scratch.values[i * size + k];
      if (is_early) put_first(own, static_cast<std::size_t>(scratch.winners[i]));
    }
    if (wants_winners) {
      const bool is_known = is_early || !is_blended;
      answers.winners[row] =
          is_known ? scratch.winners[i] : largest(&scratch.values[i * size], size);
    }
    if (!answers.spreads.empty()) answers.spreads[row] = scratch.spreads[i];
    if (!answers.distances.empty()) answers.distances[row] = scratch.distances[i];
  }
  if (!answers.shares.empty()) find_sources(part, answers, scratch);
}

}  // namespace hedgerow::model
