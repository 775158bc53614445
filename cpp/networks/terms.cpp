#include "networks/terms.hpp"

#include "kernels/widest.hpp"
#include "views/vector_math.hpp"

namespace hedgerow::networks {
namespace {

constexpr std::size_t kMostRows = Features::kMostRows;
constexpr std::size_t kKnotsAtOnce = 4;
// For so many rows and more, the lanes of a vector take rows. For fewer, they take knots.
constexpr std::size_t kFewestToSweep = 8;

constexpr std::uint32_t both(std::uint32_t first, std::uint32_t second) {
  return first | second << 16U;
}

// Whether a float places a value to about a step of the fractions. Twice as many fit a vector.
bool fits_floats(std::span<const double> knots, double center) {
  if (knots.size() > 256) return false;
  for (std::size_t k = 0; k + 1 < knots.size(); ++k) {
    const double gap = knots[k + 1] - knots[k];
    if (gap < 1e-30 || gap > 1e30 || std::abs(knots[k] - center) > 1024 * gap) return false;
  }
  return true;
}

}  // namespace

template <class Real>
void TermLister::Segments<Real>::append(std::span<const double> curve_knots, double center) {
  const std::size_t count = std::max<std::size_t>(curve_knots.size() - 1, 1);
  for (std::size_t i = 0; i < views::padded(count); ++i) {
    const std::size_t k = std::min(i, count - 1);
    const double knot = curve_knots[k] - center;
    const double gap = curve_knots.size() > 1 ? curve_knots[k + 1] - curve_knots[k] : 1;
    knots.push_back(static_cast<Real>(knot));
    origins.push_back(static_cast<Real>(knot - static_cast<double>(k) * gap));
    gaps.push_back(static_cast<Real>(gap));
  }
}

TermLister::TermLister(const Features& features, std::size_t table_rows, std::size_t stride)
    : stride_(static_cast<std::uint32_t>(stride)),
      zeros_(static_cast<std::uint32_t>(table_rows * stride)) {
  require(table_rows * stride < std::size_t{1} << 31U, "shape");
  for (const Curve& curve : features.curves()) {
    if (curve.sign != 0) continue;
    const auto knots = std::span(features.arrays().knots).subspan(curve.first_knot, curve.knots);
    const double middle = knots[knots.size() / 2];
    const std::size_t segments = std::max<std::size_t>(curve.knots - 1, 1);
    if (fits_floats(knots, middle)) {
      ramps_.push_back({curve, in_floats_.knots.size(), segments, middle, true});
      in_floats_.append(knots, middle);
    } else {
      ramps_.push_back({curve, in_doubles_.knots.size(), segments, 0, false});
      in_doubles_.append(knots, 0);
    }
  }
  marks_.push_back(zeros_);
  for (const std::int32_t row : features.arrays().marks) {
    marks_.push_back(row < 0 ? zeros_ : static_cast<std::uint32_t>(row) * stride_);
  }
}

// Writes each value's row of the table, and the fraction of the way to the next.
template <class Real, class Count>
void TermLister::locate(const Ramp& ramp, const Segments<Real>& segments,
                        const double* __restrict values, Count count,
                        std::uint32_t* __restrict rows, std::uint32_t* __restrict fractions) {
  const Real* knots = segments.knots.data() + ramp.first_segment;
  const Real* all_origins = segments.origins.data() + ramp.first_segment;
  const Real* all_gaps = segments.gaps.data() + ramp.first_segment;
  Real x[kMostRows], origins[kMostRows], gaps[kMostRows];
  for (std::size_t i = 0; i < count; ++i) {
    x[i] = static_cast<Real>(values[i] - ramp.center);
    origins[i] = all_origins[0];
    gaps[i] = all_gaps[0];
  }
  for (std::size_t i = 0; i < count && count < kFewestToSweep; ++i) {
    std::uint32_t reached = 0;
    for (std::size_t k = 0; k < views::padded(ramp.segments); ++k) reached += knots[k] <= x[i];
    origins[i] = all_origins[std::max(reached, 1U) - 1];
    gaps[i] = all_gaps[std::max(reached, 1U) - 1];
  }
  for (std::size_t first = 0; first < ramp.segments && ramp.segments > 1 && count >= kFewestToSweep;
       first += kKnotsAtOnce) {
    Real some[kKnotsAtOnce][3];
    for (std::size_t k = 0; k < kKnotsAtOnce; ++k) {
      some[k][0] = knots[first + k];
      some[k][1] = all_origins[first + k];
      some[k][2] = all_gaps[first + k];
    }
    for (std::size_t i = 0; i < count; ++i) {
      Real origin = origins[i], gap = gaps[i];
      for (const auto& [knot, own_origin, own_gap] : some) {
        origin = knot <= x[i] ? own_origin : origin;
        gap = knot <= x[i] ? own_gap : gap;
      }
      origins[i] = origin;
      gaps[i] = gap;
    }
  }
  const auto last = static_cast<Real>(ramp.curve.knots - 1);
  const std::uint32_t first_row = ramp.curve.first_row;
  for (std::size_t i = 0; i < count; ++i) {
    Real place = (x[i] - origins[i]) / gaps[i];
    place = place > 0 ? place : 0;
    place = place < last ? place : last;
    place = (std::isnan(x[i]) ? last + 1 : place) + Real{0.5} / Terms::kWhole;
    const auto row = static_cast<std::int32_t>(place);
    const Real fraction = (place - static_cast<Real>(row)) * Terms::kWhole;
    rows[i] = first_row + static_cast<std::uint32_t>(row);
    fractions[i] = static_cast<std::uint32_t>(static_cast<std::int32_t>(fraction));
  }
}

// Two rows of the table that count wholly make one term. Those of zeros are left out where they
// are many, since a wide table may have little else.
template <class Count>
void TermLister::add_wholes(std::size_t columns, Count count, Terms& terms) const {
  std::uint32_t* starts = terms.starts.data() + 2 * terms.count * count;
  const std::uint32_t *wholes = terms.wholes.data(), zeros = zeros_;
  std::uint32_t sizes[kMostRows], most = 0;
  std::fill_n(sizes, std::size_t{count}, 0);
  for (std::size_t first = 0; first < columns * count; first += count) {
    for (std::size_t i = 0; i < count; ++i) sizes[i] += wholes[first + i] != zeros;
  }
  for (std::size_t i = 0; i < count; ++i) most = std::max(most, sizes[i]);
  const bool is_sparse = 3 * std::size_t{most} < 2 * columns;
  const std::size_t added = ((is_sparse ? most : columns) + 1) / 2;
  std::fill_n(starts, 2 * added * count, zeros);
  if (!is_sparse) std::copy_n(wholes, columns * count, starts);
  for (std::size_t i = 0; i < count && is_sparse; ++i) {
    std::size_t at = i;
    for (std::size_t from = i; from < columns * count; from += count) {
      starts[at] = wholes[from];
      at += count & (0 - std::size_t{wholes[from] != zeros});
    }
  }
  std::fill_n(terms.factors.data() + terms.count * count, added * count,
              both(Terms::kWhole, Terms::kWhole));
  terms.count += added;
}

template <class Count>
void TermLister::list_rows(const Features& features, const Inputs& inputs, std::size_t begin,
                           Count count, const double* values, Terms& terms) const {
  const FeatureArrays& arrays = features.arrays();
  const std::uint32_t stride = stride_, zeros = zeros_;
  // NaN for the rows that are later than the last dates, and otherwise 0.
  double blanks[kMostRows], blanked[kMostRows];
  std::fill_n(blanks, std::size_t{count}, 0.0);
  for (std::size_t k = 0; k < arrays.dates.size(); ++k) {
    const double* dates = values + static_cast<std::size_t>(arrays.dates[k]) * count;
    const double last = arrays.last_dates[k];
    for (std::size_t i = 0; i < count; ++i) blanks[i] = dates[i] > last ? kMissing : blanks[i];
  }
  std::uint32_t* wholes = terms.wholes.data();
  std::size_t columns = 0;
  for (const Ramp& ramp : ramps_) {
    const double* x = values + ramp.curve.source * count;
    if (ramp.curve.is_fine) {
      for (std::size_t i = 0; i < count; ++i) blanked[i] = x[i] + blanks[i];
      x = blanked;
    }
    std::uint32_t rows[kMostRows], fractions[kMostRows];
    ramp.fits_floats ? locate(ramp, in_floats_, x, count, rows, fractions)
                     : locate(ramp, in_doubles_, x, count, rows, fractions);
    // For one row, a wrong guess at the branch would cost more than a term.
    std::uint32_t any = count == 1 ? static_cast<std::uint32_t>(ramp.segments - 1) : 0;
    for (std::size_t i = 0; i < count; ++i) any |= fractions[i];
    if (any == 0) {
      std::uint32_t *out = wholes + columns++ * count, base = ramp.curve.base_row;
      for (std::size_t i = 0; i < count; ++i) out[i] = rows[i] == base ? zeros : rows[i] * stride;
      continue;
    }
    std::uint32_t* starts = terms.starts.data() + 2 * terms.count * count;
    std::uint32_t* factors = terms.factors.data() + terms.count++ * count;
    for (std::size_t i = 0; i < count; ++i) starts[i] = rows[i] * stride;
    for (std::size_t i = 0; i < count; ++i) starts[count + i] = (rows[i] + 1) * stride;
    for (std::size_t i = 0; i < count; ++i) {
      factors[i] = both(Terms::kWhole - fractions[i], fractions[i]);
    }
  }
  const std::size_t width = inputs.code_columns;
  const std::uint32_t* marks = marks_.data() + 1;
  for (std::size_t j = 0; j < width; ++j) {
    const std::int32_t* codes = inputs.codes + begin * width + j;
    std::uint32_t* out = wholes + columns++ * count;
    for (std::size_t i = 0; i < count; ++i) out[i] = marks[std::max(codes[i * width], -1)];
  }
  add_wholes(columns, count, terms);
}

void TermLister::list(const Features& features, const Inputs& inputs, std::size_t begin,
                      std::size_t count, const double* values, Terms& terms) const {
  const std::size_t most = (ramps_.size() + inputs.code_columns + 1) * count;
  if (terms.factors.size() < most) {
    terms.starts.resize(2 * most);
    terms.wholes.resize(most);
    terms.factors.resize(most);
  }
  terms.count = 0;
  terms.rows = count;
  kernels::with_widest_vectors(
      count, [&](auto rows) { list_rows(features, inputs, begin, rows, values, terms); });
}

}  // namespace hedgerow::networks
