#pragma once

#include <unordered_map>

#include "counting/corrections.hpp"
#include "model/predictor.hpp"

namespace hedgerow::model {

// The corrections of an exported model: each one's point, horizon and target, and hashes in place
// of its cells. In the rows that it takes, an unknown category must have its `unknown_code`. Const
// calls may overlap.
class FrozenCorrections {
 public:
  // Adds the points, horizons and hashes of the forest's corrections, whose rows are `inputs`.
  static void write(const counting::Forest& forest, const views::Inputs& inputs, Archive& archive);

  // Throws std::invalid_argument unless the arrays are sound.
  FrozenCorrections(const Archive& archive, const counting::Ensemble& trees,
                    const Predictor& predictor);

  bool empty() const { return examples_.size() == 0; }
  // Changes the answers of the rows that a correction holds for. They must have their points.
  // `row_keys` are hashes of all of each row's cells, also those that are no inputs, or else empty.
  void apply(const views::Inputs& inputs, std::span<const std::uint64_t> row_keys,
             const Answers& answers) const;

 private:
  struct Keys {
    std::uint64_t cells;
    std::uint64_t unknown;  // of its unknown categories, or 0 if it has none
  };

  static Keys keys_of(const views::Inputs& inputs, std::size_t row);
  void correct(std::size_t row, counting::Slot slot, const Answers& answers) const;

  Task task_;
  std::size_t columns_;
  counting::Examples examples_;
  counting::Corrections index_;
  std::vector<double> targets_;  // for classes, the column of each
  std::vector<std::uint64_t> unknown_;
  std::unordered_map<std::uint64_t, counting::Slot> equal_, by_row_key_;
};

}  // namespace hedgerow::model
