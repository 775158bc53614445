#pragma once

#include <cmath>
#include <optional>

#include "forest/layout.hpp"
#include "forest/row_table.hpp"

namespace hedgerow {

// Bounds on a kernel's score. By default they say nothing.
struct ScoreBounds {
  double low = 0, high = HUGE_VAL;
};

// A copy of wide float rows in small integers, which rules most candidates out at their speed.
//
// Each row is rounded to a grid, and its error bound says how far that moved it. By the triangle
// inequality a true distance is within the two bounds of the distance between the codes, in steps
// of the grid. So the screen decides only what exact arithmetic would: it never changes an answer.
// The codes are bytes where those lose next to nothing, as with pixels, and otherwise 16-bit words.
class Screen {
 public:
  static bool suits(const Layout& layout);

  // A grid for these rows, with no codes yet; nothing if it would be too coarse to help.
  static std::optional<Screen> fit(const Layout& layout, const RowTable& rows, Indices sample);

  // `placed` is a row as Layout::place writes it.
  void write(std::size_t slot, const std::byte* placed);
  // The same for a query, whose code goes to `queries`. `scratch` has room for a row.
  void prepare(const std::byte* placed, std::byte* scratch, RowTable& queries,
               std::size_t query) const;

  const kernels::Kernel& kernel() const {
    return words_ ? isa_->words.squared : isa_->bytes.squared;
  }
  std::size_t query_stride() const { return width_ * (words_ ? 2 : isa_->bytes.query_size); }
  RowTable& codes() { return codes_; }
  const RowTable& codes() const { return codes_; }
  std::size_t width() const { return width_; }
  bool same_grid(const Screen& other) const {
    return words_ == other.words_ && gain_ == other.gain_ && offsets_ == other.offsets_;
  }

  // The highest score between codes at which a candidate may still be as near as `steps`, when
  // its error bound and the query's add up to `errors`. It allows for the exact kernel's own
  // rounding.
  double reach(double steps, double errors) const {
    const double bound = steps * slack_ + errors;
    return bound * bound;
  }
  // The exact score of rows whose codes are `steps` apart.
  ScoreBounds bounds(double steps, double errors) const {
    const double low = std::max(steps - errors, 0.0) * shortest_step_;
    const double high = (steps + errors) * longest_step_;
    return {low * low, high * high};
  }
  // Steps of the grid in a distance.
  double gain() const { return gain_; }

 private:
  Screen(const Layout& layout, std::vector<double> offsets, double gain, bool words);

  // Whether rounding moves rows by less than this share of the distance to their nearest.
  bool is_finer(double share, const Layout& layout, const RowTable& rows, Indices sample);
  // Returns the error bound.
  template <class Code, class Kernels>
  double quantize(const Kernels& kernels, const std::byte* placed, Code* code) const;
  void write_words(const std::byte* placed, RowTable& table, std::size_t index) const;

  const kernels::InstructionSet* isa_;
  bool doubles_, words_;
  std::size_t width_;
  std::vector<double> offsets_;
  std::vector<float> float_offsets_;
  double gain_;
  double slack_;
  double shortest_step_ = 1 / (gain_ * slack_), longest_step_ = slack_ / gain_;
  RowTable codes_;
};

}  // namespace hedgerow
