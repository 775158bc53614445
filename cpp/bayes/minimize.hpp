#pragma once

#include <functional>
#include <vector>

namespace hedgerow::bayes {

// A place, and what the objective says of it.
struct Iterate {
  std::vector<double> x;
  double value = 0;
  std::vector<double> gradient;
  std::vector<double> curvature;  // A positive guess at the Hessian's diagonal.
  bool is_last = false;           // Ends the search here.
};

// Fills in the rest of an iterate from its `x`.
using Objective = std::function<void(Iterate&)>;

// L-BFGS from `start`, until a step promises less than `tolerance`. It is here, and not SciPy's,
// because a step can take microseconds, and many fits run at once without Python's lock.
Iterate minimize(const Objective& objective, std::vector<double> start, double tolerance);

}  // namespace hedgerow::bayes
