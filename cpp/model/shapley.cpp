#include "model/shapley.hpp"

#include <bit>
#include <numeric>
#include <optional>

#include "support/parallel.hpp"
#include "support/random.hpp"

namespace hedgerow::model {
namespace {

constexpr std::size_t kMostExact = 16;
constexpr std::size_t kCellsAtOnce = std::size_t{1} << 18U;

// By player and background row, a key to order the players by. Over the background rows, each
// player comes evenly near to the ends and near to the middle.
std::vector<float> draw_keys(const Game& game) {
  const std::size_t size = game.background.rows;
  std::vector<float> keys(game.is_exact ? 0 : game.players.count * size);
  for (std::size_t begin = 0; begin < keys.size(); begin += size) {
    Random random(game.seed, begin);
    const auto own = std::span(keys).subspan(begin, size);
    std::iota(own.begin(), own.end(), 0.0F);
    random.shuffle(own);
    for (float& key : own) {
      key += static_cast<float>(random.uniform());
      key *= random.below(2) == 0 ? 1 : -1;
    }
  }
  return keys;
}

// Plays the game of one row after another. Each thread needs its own.
class Explainer {
 public:
  Explainer(const Predictor& predictor, const counting::Ensemble& trees, const Game& game,
            std::span<const float> keys, std::size_t outputs)
      : predictor_(&predictor),
        trees_(&trees),
        game_(&game),
        keys_(keys),
        outputs_(outputs),
        mixer_(game.rows, game.background, game.players) {}

  // `own` has the row's values, and `usual` those of the background.
  void play(std::size_t row, std::span<const double> own, std::span<const double> usual,
            std::span<double> base, std::span<double> shares, Job& job) {
    const std::size_t size = game_->background.rows;
    row_ = row;
    job_ = &job;
    payoffs_.clear();
    add_payoffs(usual);
    add_payoffs(own);
    terms_.clear();
    asked_ = size + 1;
    for (std::size_t other = 0; other < size; ++other) {
      std::vector<std::int32_t> players = mixer_.pair(row, other);
      if (game_->is_exact) {
        try_subsets(other, players);
      } else {
        std::ranges::stable_sort(players, {}, [&](auto j) { return keys_[j * size + other]; });
        walk(other, players);
        std::ranges::reverse(players);
        walk(other, players);
      }
      for (std::size_t k = 0; k < outputs_; ++k) base[k] += payoffs_[other * outputs_ + k];
    }
    answer_built();
    for (const Term& term : terms_) {
      for (std::size_t k = 0; k < outputs_; ++k) {
        shares[k * game_->players.count + static_cast<std::size_t>(term.player)] +=
            term.weight *
            (payoffs_[term.with * outputs_ + k] - payoffs_[term.without * outputs_ + k]);
      }
    }
    for (double& mean : base) mean /= static_cast<double>(size);
  }

 private:
  // What a player adds to one coalition, by the places of two payoffs.
  struct Term {
    std::int32_t player;
    std::size_t with, without;
    double weight;
  };

  // Turns the background row into the row, one player at a time.
  void walk(std::size_t other, std::span<const std::int32_t> order) {
    const std::size_t size = game_->background.rows;
    std::size_t before = other;
    for (const std::int32_t player : order) {
      mixer_.take_from_row(player, true);
      const std::size_t after = player == order.back() ? size : ask();
      terms_.push_back({player, after, before, 0.5 / static_cast<double>(size)});
      before = after;
    }
    for (const std::int32_t player : order) mixer_.take_from_row(player, false);
  }

  // Players whose cells are equal have no share, and change no other's.
  void try_subsets(std::size_t other, std::span<const std::int32_t> players) {
    const std::size_t count = players.size(), size = game_->background.rows;
    std::vector<std::size_t> places(std::size_t{1} << count, size);
    places[0] = other;
    for (std::size_t subset = 1; subset + 1 < places.size(); ++subset) {
      for (std::size_t j = 0; j < count; ++j)
        mixer_.take_from_row(players[j], (subset >> j) % 2 == 1);
      places[subset] = ask();
    }
    std::vector<double> weights{1 / static_cast<double>(std::max<std::size_t>(count, 1) * size)};
    for (std::size_t k = 1; k < count; ++k) {
      weights.push_back(weights.back() * static_cast<double>(k) / static_cast<double>(count - k));
    }
    for (std::size_t subset = 0; subset < places.size(); ++subset) {
      for (std::size_t j = 0; j < count; ++j) {
        const std::size_t with = subset | (std::size_t{1} << j);
        if (with == subset) continue;
        terms_.push_back(
            {players[j], places[with], places[subset], weights[std::popcount(subset)]});
      }
    }
  }

  // The place that the present mixture's payoff will have.
  std::size_t ask() {
    mixer_.build();
    if (mixer_.built_cells() + mixer_.built_rows() * predictor_->columns() >= kCellsAtOnce) {
      answer_built();
    }
    return asked_++;
  }

  void answer_built() {
    if (mixer_.built_rows() == 0) return;
    values_.resize(mixer_.built_rows() * predictor_->columns());
    Job alone;
    predictor_->answer(*trees_, mixer_.built(), {.values = values_}, alone);
    mixer_.clear();
    add_payoffs(values_);
    job_->checkpoint();
  }

  void add_payoffs(std::span<const double> values) {
    const std::size_t columns = predictor_->columns();
    if (predictor_->task() == Task::kNumbers) {
      payoffs_.insert(payoffs_.end(), values.begin(), values.end());
      return;
    }
    for (; !values.empty(); values = values.subspan(columns)) {
      double chance = 1;
      if (predictor_->task() == Task::kClasses) chance = values[game_->answers[row_]];
      for (std::size_t k = 0; k < columns && predictor_->task() == Task::kTags; ++k) {
        chance *= game_->answers[row_ * columns + k] != 0 ? values[k] : 1 - values[k];
      }
      payoffs_.push_back(chance);
    }
  }

  const Predictor* predictor_;
  const counting::Ensemble* trees_;
  const Game* game_;
  std::span<const float> keys_;
  std::size_t outputs_;
  Mixer mixer_;
  Job* job_ = nullptr;
  std::size_t row_ = 0, asked_ = 0;
  std::vector<double> values_;
  std::vector<double> payoffs_;  // of the background rows, the row itself, and then the mixtures
  std::vector<Term> terms_;
};

}  // namespace

Shares shapley(const Predictor& predictor, const counting::Ensemble& trees, const Game& game,
               Job& job) {
  const std::size_t rows = game.rows.rows, columns = predictor.columns();
  const Task task = predictor.task();
  const auto is_column = [&](auto answer) { return static_cast<std::size_t>(answer) < columns; };
  require(game.background.rows > 0 && (!game.is_exact || game.players.count <= kMostExact), "game");
  require(task != Task::kClasses ||
              (game.answers.size() == rows && std::ranges::all_of(game.answers, is_column)),
          "answers");
  require(task != Task::kTags || game.answers.size() == rows * columns, "answers");

  std::vector<double> own(rows * columns), usual(game.background.rows * columns);
  predictor.answer(trees, game.rows, {.values = own}, job);
  predictor.answer(trees, game.background, {.values = usual}, job);
  const std::vector<float> keys = draw_keys(game);
  const std::size_t outputs = task == Task::kNumbers ? columns : 1;
  const std::size_t width = outputs * game.players.count;
  Shares shares{outputs, std::vector<double>(rows * outputs), std::vector<double>(rows * width)};
  std::vector<std::optional<Explainer>> explainers(static_cast<std::size_t>(job.threads()));
  parallel_for(job, rows, [&](std::size_t row, int worker) {
    auto& slot = explainers[static_cast<std::size_t>(worker)];
    Explainer& explainer = slot ? *slot : slot.emplace(predictor, trees, game, keys, outputs);
    explainer.play(row, std::span(own).subspan(row * columns, columns), usual,
                   std::span(shares.bases).subspan(row * outputs, outputs),
                   std::span(shares.contributions).subspan(row * width, width), job);
  });
  return shares;
}

}  // namespace hedgerow::model
