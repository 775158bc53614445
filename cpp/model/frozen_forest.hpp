#pragma once

#include "counting/voting.hpp"
#include "model/archive.hpp"

namespace hedgerow::model {

// Trees that can only vote. They have each node's point in its tree's view and its sums, and
// nothing of the other rows, or of which points in different views were one row.
class FrozenForest {
 public:
  static void write(const counting::Forest& forest, Archive& archive);

  // Throws std::invalid_argument unless the arrays are sound.
  explicit FrozenForest(const Archive& archive);
  FrozenForest(const FrozenForest&) = delete;
  FrozenForest& operator=(const FrozenForest&) = delete;
  FrozenForest(FrozenForest&&) = delete;
  FrozenForest& operator=(FrozenForest&&) = delete;
  ~FrozenForest() = default;

  const counting::Ensemble& ensemble() const { return ensemble_; }

 private:
  void read_tallies(const Archive& archive, std::size_t nodes);

  std::vector<std::uint8_t> points_;
  std::vector<NarrowIndex> indexes_;
  std::vector<counting::Tally> tallies_;
  counting::Ensemble ensemble_{};
};

}  // namespace hedgerow::model
