#pragma once

#include "model/mixing.hpp"
#include "model/predictor.hpp"

namespace hedgerow::model {

// The Shapley values of players, from the answers to rows that mix a row with background rows. What
// is explained is each of a row's numbers, or else the probability of its answer.
struct Game {
  views::Inputs rows, background;
  Players players;
  // For classes, the column of each row's answer. For tags, each row's 0 and 1.
  std::span<const std::int32_t> answers;
  // Whether to try every subset. Otherwise each background row has one order of the players, and
  // its opposite, which follow from the seed alone.
  bool is_exact;
  std::uint64_t seed;
};

struct Shares {
  std::size_t outputs;
  std::vector<double> bases;          // by row and output: the mean over the background
  std::vector<double> contributions;  // by row, output and player
};

// A row's results depend on no other row. Throws std::invalid_argument unless the game fits.
Shares shapley(const Predictor& predictor, const counting::Ensemble& trees, const Game& game,
               Job& job);

}  // namespace hedgerow::model
