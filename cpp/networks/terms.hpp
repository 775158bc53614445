#pragma once

#include "networks/features.hpp"

namespace hedgerow::networks {

// What a block of rows takes from the first layer's table, as kernels::WordMix wants it.
struct Terms {
  static constexpr unsigned kFractionBits = 12;
  static constexpr std::uint32_t kWhole = 1U << kFractionBits;  // a factor of 1

  std::vector<std::uint32_t> starts, factors;
  std::size_t count = 0, rows = 0;
  std::vector<std::uint32_t> wholes;  // scratch space
};

// Lists the marks, and the curves that have no sign. It works on one column of many rows at a time.
// Which terms a row gets depends on the other rows, but their sum does not. Calls may overlap.
class TermLister {
 public:
  // The table has rows of `stride` words. Its base rows are zeros, as is one after its last row.
  TermLister(const Features& features, std::size_t table_rows, std::size_t stride);

  // `values` are from `Features::read`.
  void list(const Features& features, const Inputs& inputs, std::size_t begin, std::size_t count,
            const double* values, Terms& terms) const;

 private:
  // From its knot on, a value x lies (x - origin) / gap rows past its curve's first. Each ramp's
  // last segment is repeated, to fill whole vectors.
  template <class Real>
  struct Segments {
    void append(std::span<const double> curve_knots, double center);

    AlignedVector<Real> knots, origins, gaps;
  };
  struct Ramp {
    Curve curve;
    std::size_t first_segment, segments;
    double center;  // It is taken from the values and the knots.
    bool fits_floats;
  };

  template <class Real, class Count>
  static void locate(const Ramp& ramp, const Segments<Real>& segments, const double* values,
                     Count count, std::uint32_t* rows, std::uint32_t* fractions);
  template <class Count>
  void list_rows(const Features& features, const Inputs& inputs, std::size_t begin, Count count,
                 const double* values, Terms& terms) const;
  template <class Count>
  void add_wholes(std::size_t columns, Count count, Terms& terms) const;

  std::vector<Ramp> ramps_;
  Segments<float> in_floats_;
  Segments<double> in_doubles_;
  std::vector<std::uint32_t> marks_;  // the start of the row of each code, after that of none
  std::uint32_t stride_, zeros_;      // `zeros_` is the start of the row after the last
};

}  // namespace hedgerow::networks
