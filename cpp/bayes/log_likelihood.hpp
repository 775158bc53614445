#pragma once

#include <algorithm>
#include <limits>

#include "bayes/extended_float.hpp"

namespace hedgerow::bayes {

// The log of the probability of the labels. Where they force m changes onto branches of length 0,
// that probability tends to c * length^m. Then `finite` is log c, which still compares models.
struct LogLikelihood {
  LogLikelihood() = default;
  explicit LogLikelihood(ExtendedFloat probability)
      : finite(probability.finite_log()), forced_changes(probability.order()) {}

  double value() const {
    return forced_changes > 0 ? -std::numeric_limits<double>::infinity() : std::min(finite, 0.0);
  }

  double finite = 0;
  double forced_changes = 0;
};

}  // namespace hedgerow::bayes
