#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace hedgerow::bayes {

// The rates of change between classes: rows are "from". It never changes.
class RateMatrix {
 public:
  // `rates` is size by size, and its diagonal is ignored. Throws std::invalid_argument unless the
  // rest is finite and not negative.
  RateMatrix(std::size_t size, std::vector<double> rates);

  std::size_t size() const { return exits_.size(); }
  // 0 on the diagonal.
  double operator()(std::size_t from, std::size_t to) const { return rates_[from * size() + to]; }
  std::span<const double> values() const { return rates_; }
  // The total rate of leaving each class.
  std::span<const double> exits() const { return exits_; }
  double total() const { return total_; }

 private:
  std::vector<double> rates_;
  std::vector<double> exits_;
  double total_ = 0;
};

}  // namespace hedgerow::bayes
