#pragma once

#include <functional>
#include <vector>

namespace hedgerow {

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

// A function of one number, at one place.
struct Point {
  double x, value;
};

// Where the parabola through three points turns.
double vertex(Point a, Point b, Point c);

// Narrows a bracket around a maximum to `width`, by parabolas, with a golden section whenever those
// stall. `top` may be one of the ends.
Point refine_peak(const std::function<Point(double)>& at, Point low, Point top, Point high,
                  double width);

}  // namespace hedgerow
