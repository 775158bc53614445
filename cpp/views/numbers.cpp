#include "views/numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "kernels/widest.hpp"
#include "views/projection.hpp"
#include "views/vector_math.hpp"

namespace hedgerow::views {
namespace {

using Role = NumberFeatures::Term::Role;

constexpr std::size_t kKnots = Weights::kKnots, kSegments = kKnots + 1, kMostFeatures = 2048;
constexpr double kTiny = 1e-300;
constexpr float kWild = 8;  // 1,500 spreads out. A stand-in such as 1e30 must not set the scale.
constexpr float kTwoApart = 2.26918531F;  // 2 / asinh(1)

void require(bool holds) {
  if (!holds) throw std::invalid_argument("unsound features of numbers");
}

float bend(double x, double center, double spread) {
  const double t = std::max(std::min((x - center) / spread, 1e18), -1e18);
  return asinh(static_cast<float>(std::isnan(x) ? 0 : t));
}

void bend(std::span<const double> values, double center, double spread, std::span<float> out) {
  std::ranges::transform(values, out.begin(), [=](double x) { return bend(x, center, spread); });
}

// Summed in lanes, so that it vectorizes.
template <class Term>
double mean_of(std::span<const float> values, const Term& term) {
  std::array<double, kLanes> sums{};
  const std::size_t whole = values.size() / kLanes * kLanes;
  for (std::size_t begin = 0; begin < whole; begin += kLanes) {
    for (std::size_t k = 0; k < kLanes; ++k) sums[k] += term(values[begin + k]);
  }
  for (const float value : values.subspan(whole)) sums[0] += term(value);
  return std::reduce(sums.begin(), sums.end()) / static_cast<double>(values.size());
}

// Standardizing a column that is nearly always the same would blow up every small change.
bool is_flag(const ColumnSummary& column, std::size_t enough) {
  return column.distinct <= 2 || column.apart < enough || 50 * column.apart < column.values.size();
}

double spread_of(const ColumnSummary& column, std::size_t enough, double widening) {
  if (is_flag(column, enough)) {
    const auto apart = static_cast<double>(std::max<std::size_t>(column.apart, 1));
    return column.deviation * (static_cast<double>(column.values.size()) / apart);
  }
  const double bulk = column.quantile(0.95) - column.quantile(0.05);
  return widening * (bulk > 0 ? std::min(column.deviation, bulk) : column.deviation);
}

// The edges of at most `most` ramps that share the values evenly.
std::vector<float> edges_of(const ColumnSummary& column, double spread, std::size_t most) {
  std::vector<float> edges;
  float last = 0;
  for (std::size_t k = 0; k <= most; ++k) {
    const double x = column.quantile(static_cast<double>(k) / static_cast<double>(most));
    const float edge = bend(x, column.median, spread);
    // An edge too close to the last would make a ramp too steep for a float, or for `asinh`.
    if (k == 0 || edge - last > std::max(1e-3F * std::abs(edge), 1e-4F)) edges.push_back(edge);
    last = edge;
  }
  return edges;
}

}  // namespace

ColumnSummary::ColumnSummary(std::span<const double> sample)
    : values(sample.begin(),
             std::ranges::partition_point(sample, [](double x) { return !std::isnan(x); })),
      rows(sample.size()),
      median(quantile(0.5)),
      range(quantile(1) - quantile(0)) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    distinct += std::size_t{i > 0 && values[i] > values[i - 1]};
    apart += std::size_t{values[i] != median};
    deviation += std::abs(values[i] - median);
    is_whole = is_whole && values[i] == std::floor(values[i]);
  }
  deviation /= static_cast<double>(std::max<std::size_t>(values.size(), 1));
}

double ColumnSummary::quantile(double share) const {
  if (values.empty()) return 0;
  return values[static_cast<std::size_t>(static_cast<double>(values.size() - 1) * share + 1e-9)];
}

std::vector<std::uint8_t> flat_columns(std::span<const ColumnSummary> columns,
                                       std::span<const std::uint8_t> are_single,
                                       std::size_t enough) {
  require(are_single.size() == columns.size());
  const auto is_rare = [&](const ColumnSummary& column) {
    return column.apart < enough || 100 * column.apart < column.values.size();
  };
  std::vector<double> ranges;
  for (const ColumnSummary& column : columns) {
    if (!is_rare(column) && column.range > 0) ranges.push_back(column.range);
  }
  std::ranges::sort(ranges);
  const std::size_t count = ranges.size();
  const double usual = count > 0 ? std::midpoint(ranges[(count - 1) / 2], ranges[count / 2]) : 1;
  std::vector<std::uint8_t> flat;
  for (const ColumnSummary& column : columns) {
    const double epsilon = are_single[flat.size()] != 0 ? 0x1p-23 : 0x1p-52;
    const double trace = 1e-4 * (column.apart < enough ? usual : std::min(usual, 1.0));
    const bool is_slight = column.range <= 4 * epsilon * std::abs(column.median) + kTiny ||
                           (is_rare(column) && column.range < trace);
    flat.push_back(std::uint8_t{column.range == 0 || (is_slight && !column.is_whole)});
  }
  return flat;
}

NumberFeatures NumberFeatures::fit(std::span<const ColumnSummary> columns,
                                   std::span<const std::uint8_t> varying,
                                   std::span<const std::uint8_t> with_marks, std::size_t enough,
                                   bool has_ramps, double widening) {
  require(varying.size() == columns.size() && with_marks.size() == columns.size());
  const auto bends = [&](std::size_t j) {
    return has_ramps && varying[j] != 0 && !is_flag(columns[j], enough);
  };
  std::size_t others = 0, bending = 0;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    others += std::size_t{varying[j]} + with_marks[j];
    bending += std::size_t{bends(j)};
  }
  const std::size_t room = kMostFeatures - std::min(others, kMostFeatures);
  const auto most =
      std::clamp<std::size_t>(room / std::max<std::size_t>(bending, 1), 1, kKnots - 1);

  NumberFeatures made;
  std::vector<double> of_ramps, of_marks;
  std::vector<float> t;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (varying[j] == 0 && with_marks[j] == 0) continue;
    const ColumnSummary& column = columns[j];
    const double spread =
        varying[j] != 0 ? std::max(spread_of(column, enough, widening), kTiny) : 1;
    t.assign(column.rows, 0);
    kernels::with_widest_vectors([&](auto) { bend(column.values, column.median, spread, t); });
    const auto tame = [](float x) -> double { return std::clamp(x, -kWild, kWild); };
    const double middle = mean_of(t, tame);
    const double variance = mean_of(t, [&](float x) { return std::pow(tame(x) - middle, 2); });
    const float scale = is_flag(column, enough)
                            ? kTwoApart
                            : static_cast<float>(1 / std::max(std::sqrt(variance), 1e-6));
    std::vector<float> own = edges_of(column, spread, most);
    const std::size_t count = bends(j) && own.size() > 2 ? own.size() - 1 : 0;
    for (std::size_t k = 0; k < count; ++k) {
      const float low = own[k], high = own[k + 1];
      const double mean = mean_of(t, [&](float x) { return std::clamp(x, low, high); });
      of_ramps.push_back((mean - low) / (high - low));
    }
    if (varying[j] != 0) {
      made.means.push_back(static_cast<float>(mean_of(t, [](float x) { return x; })) * scale);
    }
    const auto gaps = static_cast<double>(column.rows - column.values.size());
    if (with_marks[j] != 0) of_marks.push_back(2 * gaps / static_cast<double>(column.rows));
    own.resize(kKnots);
    made.sources.push_back(static_cast<std::int32_t>(j));
    made.centers.push_back(column.median);
    made.spreads.push_back(spread);
    made.scales.push_back(varying[j] != 0 ? scale : 0);
    made.edges.insert(made.edges.end(), own.begin(), own.end());
    made.ramps.push_back(static_cast<std::int32_t>(count));
    made.marked.push_back(with_marks[j]);
  }
  for (const auto& part : {of_ramps, of_marks}) {
    for (const double mean : part) made.means.push_back(static_cast<float>(mean));
  }
  return made;
}

std::vector<NumberFeatures::Term> NumberFeatures::terms() const {
  const std::size_t count = sources.size();
  require(centers.size() == count && spreads.size() == count && scales.size() == count &&
          edges.size() == count * kKnots && ramps.size() == count && marked.size() == count);
  std::vector<Term> found;
  for (std::size_t j = 0; j < count; ++j) {
    if (scales[j] != 0) found.push_back({j, 0, Role::kLinear, 0, scales[j]});
    if (marked[j] != 0) found.push_back({j, 0, Role::kMark, 0, 2});
    const auto steps = static_cast<std::size_t>(ramps[j]);
    require(steps < kKnots);
    for (std::size_t k = 0; k < steps; ++k) {
      const float low = edges[j * kKnots + k], high = edges[j * kKnots + k + 1];
      require(high > low);
      found.push_back({j, k, Role::kRamp, low, high - low});
    }
  }
  std::ranges::stable_sort(found, {}, &Term::role);
  require(found.size() == means.size());
  return found;
}

void NumberFeatures::features(const EitherTable<float, double>& numbers, std::size_t rows,
                              float* out) const {
  const std::vector<Term> all = terms();
  for (const std::int32_t source : sources) {
    require(static_cast<std::size_t>(source) < numbers.columns);
  }
  std::vector<std::vector<std::size_t>> terms_of(sources.size());
  for (std::size_t k = 0; k < all.size(); ++k) terms_of[all[k].number].push_back(k);
  std::vector<double> cells(rows);
  std::vector<float> bent(rows);
  kernels::with_widest_vectors([&](auto) {
    for (std::size_t j = 0; j < sources.size(); ++j) {
      for (std::size_t i = 0; i < rows; ++i) {
        const std::size_t at = i * numbers.columns + static_cast<std::size_t>(sources[j]);
        cells[i] = numbers.first != nullptr ? numbers.first[at] : numbers.second[at];
      }
      bend(cells, centers[j], spreads[j], bent);
      for (const std::size_t k : terms_of[j]) {
        const float low = all[k].low, size = all[k].size, mean = means[k];
        const auto write = [&](const auto& values, const auto& feature) {
          std::ranges::transform(values, out + k * rows, [&](auto x) { return feature(x) - mean; });
        };
        if (all[k].role == Role::kRamp) {
          write(bent, [=](float t) { return std::min(std::max((t - low) / size, 0.0F), 1.0F); });
        } else if (all[k].role == Role::kLinear) {
          write(bent, [=](float t) { return t * size; });
        } else {
          write(cells, [=](double x) { return std::isnan(x) ? size : 0; });
        }
      }
    }
  });
}

NumberFeatures::Folded NumberFeatures::fold(std::span<const double> weights,
                                            std::size_t width) const {
  const std::vector<Term> all = terms();
  require(weights.size() == all.size() * width);
  const std::size_t count = sources.size();
  std::vector<double> intercepts(count * kSegments * width), slopes(intercepts.size());
  Folded out{.bias = std::vector<double>(width),
             .knots = std::vector(count * kKnots, std::numeric_limits<float>::infinity()),
             .intercepts = {},
             .slopes = {},
             .missing = std::vector<float>(count * width)};
  for (std::size_t k = 0; k < all.size(); ++k) {
    const auto [j, step, role, low, size] = all[k];
    // Adds this feature's weights, times a factor, to some segments of its number.
    const auto add = [&, first = j * kSegments](auto& lines, std::size_t begin, std::size_t end,
                                                double factor) {
      for (std::size_t line = first + begin; line < first + end; ++line) {
        for (std::size_t d = 0; d < width; ++d)
          lines[line * width + d] += factor * weights[k * width + d];
      }
    };
    if (role == Role::kLinear) add(slopes, 0, kSegments, size);
    if (role == Role::kRamp) {
      add(slopes, step + 1, step + 2, 1.0 / size);
      add(intercepts, step + 1, step + 2, -double{low} / size);
      add(intercepts, step + 2, kSegments, 1);
      std::copy_n(&edges[j * kKnots + step], 2, &out.knots[j * kKnots + step]);
    }
    for (std::size_t d = 0; d < width; ++d) {
      out.bias[d] -= means[k] * weights[k * width + d];
      if (role == Role::kMark)
        out.missing[j * width + d] = static_cast<float>(size * weights[k * width + d]);
    }
  }
  // Each number's value at its center moves to the bias, so that a number there adds nothing.
  for (std::size_t j = 0; j < count; ++j) {
    const auto knots = std::span(out.knots).subspan(j * kKnots, kKnots);
    const auto below = std::ranges::count_if(knots, [](float knot) { return knot <= 0; });
    const std::size_t center = (j * kSegments + static_cast<std::size_t>(below)) * width;
    for (std::size_t d = 0; d < width; ++d) out.bias[d] += intercepts[center + d];
    for (std::size_t at = j * kSegments * width; at < (j + 1) * kSegments * width; ++at) {
      out.intercepts.push_back(
          static_cast<float>(intercepts[at] - intercepts[center + at % width]));
      out.slopes.push_back(static_cast<float>(slopes[at]));
    }
  }
  return out;
}

}  // namespace hedgerow::views
