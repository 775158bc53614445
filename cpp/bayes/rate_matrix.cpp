#include "bayes/rate_matrix.hpp"

#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

#include "bayes/limits.hpp"

namespace hedgerow::bayes {

RateMatrix::RateMatrix(std::size_t size, std::vector<double> rates) : rates_(std::move(rates)) {
  if (size == 0 || size > kMaxMatrixClasses || rates_.size() != size * size) {
    throw std::invalid_argument("a rate matrix must be square, with 1 to " +
                                std::to_string(kMaxMatrixClasses) + " classes");
  }
  exits_.resize(size);
  for (std::size_t from = 0; from < size; ++from) {
    rates_[from * size + from] = 0;
    for (std::size_t to = 0; to < size; ++to) {
      const double rate = rates_[from * size + to];
      exits_[from] += rate;
      total_ += rate;
      if (rate < 0 || !std::isfinite(total_)) {
        throw std::invalid_argument("rates must not be negative, and must have a finite sum");
      }
    }
  }
}

}  // namespace hedgerow::bayes
