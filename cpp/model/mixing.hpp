#pragma once

#include <vector>

#include "views/inputs.hpp"

namespace hedgerow::model {

// For each column of the four parts of views::Inputs, the player that it is made of.
struct Players {
  std::span<const std::int32_t> numbers, codes, dense, sparse;
  std::size_t count = 0;
};

// Builds rows that have some players' cells from one row, and the others' from a background row.
// It borrows the tables, which must have the columns of `players`.
class Mixer {
 public:
  Mixer(const views::Inputs& rows, const views::Inputs& background, const Players& players);

  // Starts on a pair, with every cell from the background. Returns the players whose cells differ,
  // in rising order.
  std::vector<std::int32_t> pair(std::size_t row, std::size_t other);
  void take_from_row(std::int32_t player, bool is_taken) { is_own_[player] = is_taken ? 1 : 0; }

  // Appends the present mixture to the built rows.
  void build();
  std::size_t built_rows() const { return count_; }
  std::size_t built_cells() const;
  // Valid until the next change.
  views::Inputs built() const;
  void clear();

 private:
  struct Entry {
    std::int32_t index;
    float own, other;
  };

  void merge_sparse();

  views::Inputs rows_, background_;
  Players players_;
  std::size_t row_ = 0, other_ = 0, count_ = 0;
  std::vector<std::uint8_t> is_own_;
  std::vector<std::int32_t> differing_;
  std::vector<Entry> entries_;  // the pair's sparse cells

  std::vector<double> numbers_;
  std::vector<std::int32_t> codes_, indices_;
  std::vector<float> floats_, values_;
  std::vector<std::uint8_t> bytes_;
  std::vector<std::int64_t> starts_{0};
};

}  // namespace hedgerow::model
