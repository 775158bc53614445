#pragma once

#include <optional>

#include "forest/layout.hpp"
#include "forest/row_table.hpp"

namespace hedgerow {

// A byte copy of wide float rows, which rules most candidates out at the speed of bytes.
//
// Each row is rounded to a grid, and its error bound says how far that moved it. By the triangle
// inequality a true distance is within the two bounds of the distance between the codes, in steps
// of the grid. So the screen decides only what exact arithmetic would: it never changes an answer.
class Screen {
 public:
  static bool suits(const Layout& layout);

  // A grid for these rows, with no codes yet; nothing if it would be too coarse to help.
  static std::optional<Screen> fit(const Layout& layout, const RowTable& rows, Indices sample);

  // `placed` is a row as Layout::place writes it. Returns its error bound.
  double quantize(const std::byte* placed, std::uint8_t* code) const;
  void write(std::size_t slot, const std::byte* placed);

  RowTable& codes() { return codes_; }
  const RowTable& codes() const { return codes_; }
  std::size_t width() const { return width_; }
  bool same_grid(const Screen& other) const {
    return gain_ == other.gain_ && offsets_ == other.offsets_;
  }

  // The highest score between codes at which a candidate may still be as near as `steps`, when
  // its error bound and the query's add up to `errors`. It allows for the exact kernel's own
  // rounding.
  double reach(double steps, double errors) const {
    const double bound = steps * slack_ + errors;
    return bound * bound;
  }
  // Steps of the grid in a distance.
  double gain() const { return gain_; }

 private:
  Screen(const Layout& layout, std::vector<double> offsets, double gain);

  bool is_fine_enough(const Layout& layout, const RowTable& rows, Indices sample);

  const kernels::ByteKernels* kernels_;
  bool doubles_;
  std::size_t width_;
  std::vector<double> offsets_;
  std::vector<float> float_offsets_;
  double gain_;
  double slack_;
  RowTable codes_;
};

}  // namespace hedgerow
