#include "networks/terms.hpp"

#include "kernels/widest.hpp"

namespace hedgerow::networks {
namespace {

constexpr std::size_t kMostRows = Features::kMostRows;
constexpr std::size_t kKnotsAtOnce = 4;
// For so many rows and more, comparing vectors with every knot beats a binary search.
constexpr std::size_t kFewestToSweep = 8;

constexpr std::uint32_t both(std::uint32_t first, std::uint32_t second) {
  return first | second << 16U;
}

}  // namespace

TermLister::TermLister(const Features& features, std::size_t table_rows, std::size_t stride)
    : stride_(static_cast<std::uint32_t>(stride)),
      zeros_(static_cast<std::uint32_t>(table_rows * stride)) {
  require(table_rows * stride < std::size_t{1} << 31U, "shape");
  for (const Curve& curve : features.curves()) {
    if (curve.sign != 0) continue;
    const double* knots = features.arrays().knots.data() + curve.first_knot;
    const Ramp ramp{curve, segments_.size(), std::max<std::size_t>(curve.knots - 1, 1)};
    for (std::size_t k = 0; k < ramp.segments; ++k) {
      const double gap = curve.knots > 1 ? knots[k + 1] - knots[k] : 1;
      segments_.push_back({knots[k], knots[k] - static_cast<double>(k) * gap, gap});
    }
    segments_.insert(segments_.end(), kKnotsAtOnce - 1, segments_.back());
    ramps_.push_back(ramp);
  }
  marks_.push_back(zeros_);
  for (const std::int32_t row : features.arrays().marks) {
    marks_.push_back(row < 0 ? zeros_ : static_cast<std::uint32_t>(row) * stride_);
  }
}

// Writes each value's row of the table, and the fraction of the way to the next.
template <class Count>
void TermLister::locate(const Ramp& ramp, const double* __restrict x, Count count,
                        std::uint32_t* __restrict rows, std::uint32_t* __restrict fractions) const {
  const Segment* segments = segments_.data() + ramp.first_segment;
  double origins[kMostRows], gaps[kMostRows];
  for (std::size_t i = 0; i < count; ++i) {
    origins[i] = segments->origin;
    gaps[i] = segments->gap;
  }
  for (std::size_t i = 0; i < count && count < kFewestToSweep; ++i) {
    const Segment* found = segments;
    for (std::size_t left = ramp.segments; left > 1; left -= left / 2) {
      found += left / 2 & (0 - std::size_t{found[left / 2].knot <= x[i]});
    }
    origins[i] = found->origin;
    gaps[i] = found->gap;
  }
  for (std::size_t k = 1; k < ramp.segments && count >= kFewestToSweep; k += kKnotsAtOnce) {
    Segment some[kKnotsAtOnce];
    std::copy_n(segments + k, kKnotsAtOnce, some);
    for (std::size_t i = 0; i < count; ++i) {
      double origin = origins[i], gap = gaps[i];
      for (const Segment& segment : some) {
        origin = segment.knot <= x[i] ? segment.origin : origin;
        gap = segment.knot <= x[i] ? segment.gap : gap;
      }
      origins[i] = origin;
      gaps[i] = gap;
    }
  }
  const double last = ramp.curve.knots - 1;
  const std::uint32_t first_row = ramp.curve.first_row;
  for (std::size_t i = 0; i < count; ++i) {
    double place = (x[i] - origins[i]) / gaps[i];
    place = place > 0 ? place : 0;
    place = place < last ? place : last;
    place = (std::isnan(x[i]) ? last + 1 : place) + 0.5 / Terms::kWhole;
    const auto row = static_cast<std::int32_t>(place);
    rows[i] = first_row + static_cast<std::uint32_t>(row);
    fractions[i] =
        static_cast<std::uint32_t>(static_cast<std::int32_t>((place - row) * Terms::kWhole));
  }
}

// Two rows of the table that count wholly make one term. Those of zeros are left out, since a
// wide table may have little else.
template <class Count>
void TermLister::add_wholes(std::size_t columns, Count count, Terms& terms) const {
  std::uint32_t* starts = terms.starts.data() + 2 * terms.count * count;
  const std::uint32_t *wholes = terms.wholes.data(), zeros = zeros_;
  std::fill_n(starts, (columns + 1) * count, zeros);
  std::size_t most = 0;
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t at = i;
    for (std::size_t from = i; from < columns * count; from += count) {
      starts[at] = wholes[from];
      at += count & (0 - std::size_t{wholes[from] != zeros});
    }
    most = std::max(most, at - i);
  }
  const std::size_t added = (most / count + 1) / 2;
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
    std::uint32_t rows[kMostRows], fractions[kMostRows], any = 0;
    locate(ramp, x, count, rows, fractions);
    for (std::size_t i = 0; i < count; ++i) any |= fractions[i];
    // For one row, a wrong guess here would cost more than a term.
    if ((count > 1 || ramp.segments == 1) && any == 0) {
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
