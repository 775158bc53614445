#include "networks/knots.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/sorting.hpp"

namespace hedgerow::networks {
namespace {

constexpr double kHuge = 1e300;
// 1,500 spreads out. A stand-in such as 1e30 must not set the scale of the rest.
constexpr double kWild = 8;

// The inverse hyperbolic sine, up to kWild.
double bend(double x) {
  const double size = std::min(std::abs(x), 1e4);
  return std::copysign(std::min(std::log(size + std::sqrt(size * size + 1)), kWild), x);
}

// To a power of 2 that is at most a sixteenth of the gap.
double rounded(double value, double gap) {
  const double step = std::exp2(std::max(std::floor(std::log2(gap) - 4), -1000.0));
  return std::clamp(std::nearbyint(value / step) * step, -kHuge, kHuge);
}

}  // namespace

void Knots::extend(double length, double share) {
  const double end = values.back() + length, span = values.back() - values.front();
  if (!(span > 0 && end > values.back() && end < kHuge)) return;
  line.push_back(line.back() + share * (line.back() - line.front()) * length / span);
  values.push_back(end);
  is_extended = true;
}

Distribution::Distribution(std::vector<double> sample) {
  std::erase_if(sample, [](double value) { return std::isnan(value); });
  if (sample.empty()) sample.push_back(0);
  for (double& value : sample) value = std::clamp(value, -kHuge, kHuge);
  sort_numbers(sample);
  for (const double value : sample) {
    if (values_.empty() || value != values_.back()) {
      values_.push_back(value);
      counts_.push_back(0);
    }
    ++counts_.back();
  }
  total_ = static_cast<double>(sample.size());
  standardize();
}

double Distribution::quantile(double level) const {
  std::size_t place = 0;
  for (double below = counts_[0]; below < level * total_;) below += counts_[++place];
  return values_[place];
}

void Distribution::standardize() {
  if (size() <= 2) {
    line_ = {0, 2};
    line_.resize(size());
    return;
  }
  const double median = quantile(0.5), range = bulk();
  double spread = 0, others = 0, mean = 0, variance = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    spread += share(i) * std::abs(values_[i] - median);
    others += values_[i] != median ? share(i) : 0;
  }
  spread = std::max(range > 0 ? std::min(spread, range) : spread / others, 1 / kHuge);
  for (const double value : values_) line_.push_back(bend((value - median) / spread));
  for (std::size_t i = 0; i < size(); ++i) mean += share(i) * line_[i];
  for (std::size_t i = 0; i < size(); ++i) variance += share(i) * std::pow(line_[i] - mean, 2);
  // Standardizing a column that is nearly always the same would blow up every small change.
  const double deviation = std::max(std::sqrt(variance), 0.3);
  for (double& bent : line_) bent /= deviation;
}

std::vector<std::size_t> Distribution::places_of_knots(std::size_t ramps) const {
  std::vector<std::size_t> places;
  if (size() <= ramps + 1) {
    places.resize(size());
    std::iota(places.begin(), places.end(), 0);
    return places;
  }
  // A value that many rows share needs one knot, and leaves the others to the rest. The masses are
  // whole numbers, so that no rounding moves a knot.
  const auto parts = static_cast<double>(ramps);
  const auto mass = [&](std::size_t i) { return std::min(counts_[i] * parts, total_); };
  const auto step = [&](std::size_t i) { return std::floor(std::clamp(line_[i], -kWild, kWild)); };
  double whole = 0, below = 0;
  std::size_t part = 1;
  for (std::size_t i = 0; i < size(); ++i) whole += mass(i);
  places = {0, size() - 1};
  for (std::size_t i = 0; i + 1 < size(); ++i) {
    below += mass(i);
    for (; part < ramps && below * parts >= static_cast<double>(part) * whole; ++part)
      places.push_back(i);
    if (step(i) == step(i + 1)) continue;
    const std::size_t tail = step(i + 1) > 0 ? i + 1 : i;
    if (std::abs(line_[tail]) > 1.5 || ramps < 6) places.push_back(tail);
  }
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

Knots Distribution::knots(std::size_t ramps) const {
  constexpr double kFar = std::numeric_limits<double>::infinity();
  const std::vector<std::size_t> places = places_of_knots(ramps);
  Knots knots;
  for (std::size_t k = 0; k < places.size(); ++k) {
    const double value = values_[places[k]];
    const double gap = std::min(k > 0 ? value - values_[places[k - 1]] : kFar,
                                k + 1 < places.size() ? values_[places[k + 1]] - value : kFar);
    // A value that only one row has is rounded, so that no copy of a model gives it away.
    knots.values.push_back(counts_[places[k]] == 1 && gap < kFar ? rounded(value, gap) : value);
    knots.line.push_back(line_[places[k]]);
  }
  const auto commonest = std::ranges::max_element(places, {}, [&](auto i) { return counts_[i]; });
  const auto middle =
      std::ranges::min_element(places, {}, [&](auto i) { return std::abs(line_[i]); });
  const auto base = share(*commonest) > 0.1 ? commonest : middle;
  knots.base = static_cast<std::size_t>(base - places.begin());
  knots.has_ramps = ramps > 1 && places.size() > 2;
  return knots;
}

}  // namespace hedgerow::networks
