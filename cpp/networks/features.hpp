#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "kernels/kernels.hpp"
#include "networks/floats.hpp"
#include "support/job.hpp"
#include "views/inputs.hpp"

namespace hedgerow::networks {

using kernels::Term;
using views::Inputs;

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

// A row has a list of values: its numbers, phases, codes, statistics and scores, in that order.
// Curves take values, and marks take codes, to rows of the first layer's table.
struct FeatureArrays {
  // How many numbers and codes a row has, how many statistics a level has, and how many scores.
  std::vector<std::int32_t> counts;
  // For each phase: the numbers with its sine and its cosine, and the steps of a turn.
  std::vector<std::int32_t> phases;
  // A row with one of these numbers past its last date lacks the values of the fine curves.
  std::vector<std::int32_t> dates;
  std::vector<double> last_dates;
  // For each code, its row of the table, or -1.
  std::vector<std::int32_t> marks;
  // For each pair of values that is looked up like a code: their sources, and where its keys end.
  // Each pair's keys rise. See `key_of`.
  std::vector<std::int32_t> keyed;
  std::vector<double> units, keys;
  // For each code and then each key. An unknown one has zeros.
  Floats statistics;
  // The scores are linear in the dense and sparse inputs. Rows are padded to a multiple of 16.
  Floats score_bias, dense_weights, sparse_weights;
  // For each curve: its source among the values, its count of knots, its base, 1 if it is fine, and
  // its sign. The curves take the table's rows in order: one for each knot, and one for missing.
  std::vector<std::int32_t> curves;
  std::vector<double> knots;

  // Calls `visit(name, array)` for each array.
  template <class Self, class Visit>
  static void each(Self& self, const Visit& visit) {
    visit("counts", self.counts);
    visit("phases", self.phases);
    visit("dates", self.dates);
    visit("last_dates", self.last_dates);
    visit("marks", self.marks);
    visit("keyed", self.keyed);
    visit("units", self.units);
    visit("keys", self.keys);
    visit("statistics", self.statistics);
    visit("score_bias", self.score_bias);
    visit("dense_weights", self.dense_weights);
    visit("sparse_weights", self.sparse_weights);
    visit("curves", self.curves);
    visit("knots", self.knots);
  }
};

// The step of a turn in which an angle lies.
double phase(double sine, double cosine, double steps);

// Of two values, each in whole steps of its unit.
inline double key_of(double first, double second) { return first * 0x1p26 + second; }

// For each `x`, the place of the last of the rising `keys` that is at most it, or 0. The searches
// take their steps side by side, since each step waits for the one before. None has a branch on
// `x`.
inline void places_among(std::span<const double> keys, std::span<const double> x,
                         std::uint32_t* __restrict places) {
  std::fill_n(places, x.size(), 0);
  for (auto count = static_cast<std::uint32_t>(keys.size()); count > 1; count -= count / 2) {
    const std::uint32_t half = count / 2;
    const double* later = keys.data() + half;
    for (std::size_t i = 0; i < x.size(); ++i) {
      places[i] += half & (0U - std::uint32_t{later[places[i]] <= x[i]});
    }
  }
}

// A piecewise linear function of one value, which is level beyond its knots.
struct Curve {
  std::uint32_t source, first_knot, knots;
  std::uint32_t first_row;
  std::uint32_t base_row;  // It holds zeros, so it is never listed.
  bool is_fine;
  int sign;  // If not 0, the curve reaches the output only directly, and only rises or only falls.

  std::uint32_t missing_row() const { return first_row + knots; }
};

// Takes rows to terms of the first layer's table. It owns its arrays, and calls may overlap.
class Features {
 public:
  static constexpr std::size_t kMostRows = 120;

  struct Place {
    std::uint32_t row;
    float fraction;  // of the way to the next row
  };

  // Throws std::invalid_argument unless the arrays are sound for a table of `table_rows`.
  Features(FeatureArrays arrays, std::size_t table_rows);

  const FeatureArrays& arrays() const { return arrays_; }
  std::span<const Curve> curves() const { return curves_; }
  std::size_t code_columns() const { return code_columns_; }
  std::size_t values() const { return first_score_ + scores_; }
  std::size_t scores() const { return scores_; }
  std::size_t score_stride() const { return arrays_.score_bias.size(); }
  // The room that listing a row needs.
  std::size_t most_terms() const { return 2 * curves_.size() + code_columns_ + 1; }

  // Throws std::invalid_argument unless the calls below can take the inputs.
  void check(const Inputs& inputs) const;
  // Writes `score_stride()` floats for each row.
  void score(const Inputs& inputs, std::size_t begin, std::size_t count,
             const kernels::MatrixKernels& matrix, float* out, Floats& floats,
             std::vector<const float*>& lines) const;
  // Writes the values that curves take, each for all `count` rows in turn, of at most kMostRows.
  // `scores` may be null.
  void read(const Inputs& inputs, std::size_t begin, std::size_t count, const float* scores,
            double* values) const;
  // The places, among the keys, of those that no training row has but the rows of `inputs`.
  std::vector<std::int64_t> lone_keys(const Inputs& inputs, Job& job) const;
  // Returns the end of the terms that it lists.
  static Term* list(const Curve& curve, Place place, Term* out) {
    const auto [row, fraction] = place;
    // Each term is written, and kept only if it adds something: a branch would be mispredicted.
    *out = {row, 1 - fraction};
    out += row != curve.base_row ? 1 : 0;
    *out = {row + 1, fraction};
    return out + (unsigned{fraction > 0} & unsigned{row + 1 != curve.base_row});
  }

  // For at most kMostRows values.
  void place(const Curve& curve, std::span<const double> x, Place* __restrict out) const {
    const std::span knots(arrays_.knots.data() + curve.first_knot, curve.knots);
    const double *gaps = gaps_.data() + curve.first_knot, low = knots.front(), high = knots.back();
    const std::uint32_t first_row = curve.first_row, missing_row = curve.missing_row();
    std::uint32_t places[kMostRows];
    places_among(knots, x, places);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double within = std::min(std::max(low, x[i]), high);  // NaN becomes the first knot.
      out[i] = {std::isnan(x[i]) ? missing_row : first_row + places[i],
                static_cast<float>((within - knots[places[i]]) / gaps[places[i]])};
    }
  }

 private:
  struct KeySlot {
    double key;
    std::uint32_t pair;
    std::uint32_t level;  // 1 more than its place among the keys, or 0 for an empty slot
  };

  // The levels of a pair whose keys fill enough of a rectangle, as in KeySlot, and then a 0.
  struct KeyGrid {
    double first_row, first_column, rows, columns;
    std::vector<std::uint32_t> levels;
  };

  template <class Count>
  void read_rows(const Inputs& inputs, std::size_t begin, Count count, const float* scores,
                 double* values) const;
  template <class Count>
  void find_levels(std::size_t pair, const double* values, Count count, std::int32_t* levels) const;
  std::size_t first_slot(std::size_t pair, double key) const;
  std::size_t slot_from(std::size_t slot, std::size_t pair, double key) const;
  static KeyGrid grid_of(std::span<const double> keys, std::uint32_t first_place);
  void lay_out_keys();
  void check_lookups(std::size_t table_rows) const;
  void lay_out_curves(std::size_t table_rows);

  FeatureArrays arrays_;
  std::size_t number_columns_ = 0, code_columns_ = 0, statistics_ = 0, scores_ = 0;
  std::size_t first_statistic_ = 0, first_score_ = 0;
  std::vector<KeyGrid> key_grids_;  // by pair
  std::vector<KeySlot> key_slots_;  // a hash table, for the pairs whose grid has no levels
  std::vector<Curve> curves_;
  std::vector<std::uint8_t> is_needed_;  // by value: whether a curve or a key takes it
  std::vector<double> gaps_;             // from each knot to the next
};

}  // namespace hedgerow::networks
