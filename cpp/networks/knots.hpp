#pragma once

#include <cstddef>
#include <vector>

namespace hedgerow::networks {

struct Knots {
  std::vector<double> values;
  std::vector<double> line;  // the standardized value at each
  std::size_t base = 0;      // the commonest or the middle one, which costs nothing to look up
  bool has_ramps = false;
  bool is_extended = false;  // whether the last knot lies past all the values

  // Carries the line on for a `length`, at a `share` of its mean slope.
  void extend(double length, double share);
};

// The distinct values in a sample of one column, with their counts.
class Distribution {
 public:
  // NaN is a missing value. If all are missing, the one value is 0.
  explicit Distribution(std::vector<double> sample);

  const std::vector<double>& values() const { return values_; }
  std::size_t size() const { return values_.size(); }
  // The range of all but the lowest and the highest twentieth.
  double bulk() const { return quantile(0.95) - quantile(0.05); }
  // For up to about so many ramps, and more where the values thin out into a tail.
  Knots knots(std::size_t ramps) const;

 private:
  double share(std::size_t place) const { return counts_[place] / total_; }
  double quantile(double level) const;
  void standardize();
  std::vector<std::size_t> places_of_knots(std::size_t ramps) const;

  std::vector<double> values_, counts_, line_;
  double total_ = 0;
};

}  // namespace hedgerow::networks
