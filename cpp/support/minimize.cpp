#include "support/minimize.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>

namespace hedgerow {
namespace {

using Vector = std::vector<double>;

constexpr std::size_t kHistory = 40;
constexpr int kMaxSteps = 2000;
constexpr int kMaxTrials = 20;
// In any one coordinate. A longer step could land on a plateau, and never leave it.
constexpr double kLongestMove = 1;

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Vector plus(Vector a, double factor, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
  return a;
}

struct Step {
  Vector move, change;  // Of x, and of the gradient.
  double product;
};

// The two-loop recursion, from the objective's diagonal as scaled by the last step.
Vector direction_from(const Iterate& at, const std::deque<Step>& history) {
  Vector direction = plus(Vector(at.x.size()), -1, at.gradient);
  Vector factors(history.size());
  for (std::size_t i = history.size(); i-- > 0;) {
    factors[i] = dot(history[i].move, direction) / history[i].product;
    direction = plus(std::move(direction), -factors[i], history[i].change);
  }
  double scale = 1;
  if (!history.empty()) {
    const Step& last = history.back();
    double norm = 0;
    for (std::size_t i = 0; i < direction.size(); ++i) {
      norm += last.change[i] * last.change[i] / at.curvature[i];
    }
    scale = last.product / norm;
  }
  for (std::size_t i = 0; i < direction.size(); ++i) direction[i] *= scale / at.curvature[i];
  for (std::size_t i = 0; i < history.size(); ++i) {
    const double factor = factors[i] - dot(history[i].change, direction) / history[i].product;
    direction = plus(std::move(direction), factor, history[i].move);
  }
  return direction;
}

// Looks for a point that meets the weak Wolfe conditions, and settles for one that is lower.
std::optional<Iterate> search_line(const Objective& objective, const Iterate& from,
                                   const Vector& direction) {
  const double slope = dot(from.gradient, direction);
  double largest = 0;
  for (const double entry : direction) largest = std::max(largest, std::abs(entry));
  const double limit = kLongestMove / largest;
  double length = std::min(1.0, limit);
  std::optional<Iterate> best;
  for (int trial = 0; trial < kMaxTrials; ++trial) {
    Iterate next{plus(from.x, length, direction), 0, {}, {}};
    objective(next);
    if (next.is_last) return next;
    const double rise = next.value - from.value;
    if (rise <= 1e-4 * length * slope && (!best || next.value < best->value)) {
      if (dot(next.gradient, direction) >= 0.9 * slope || length == limit) return next;
      best = std::move(next);
      length = std::min(4 * length, limit);
    } else if (best) {
      break;
    } else {
      const double vertex = -slope * length / (2 * (rise - slope * length));
      length *= std::isfinite(vertex) ? std::clamp(vertex, 0.1, 0.5) : 0.1;
    }
  }
  return best;
}

}  // namespace

Iterate minimize(const Objective& objective, std::vector<double> start, double tolerance) {
  Iterate at{std::move(start), 0, {}, {}};
  objective(at);
  std::deque<Step> history;
  double last_gain = 0;
  for (int steps = 0; steps < kMaxSteps && !at.is_last; ++steps) {
    const Vector direction = direction_from(at, history);
    const double promised = -dot(at.gradient, direction);
    const double noise = 1e-14 * std::abs(at.value);
    if (!(promised > noise) || (promised < tolerance && last_gain < 100 * tolerance)) break;
    std::optional<Iterate> next = search_line(objective, at, direction);
    if (!next) {
      if (history.empty()) break;
      history.clear();
      continue;
    }
    Step step{plus(next->x, -1, at.x), plus(next->gradient, -1, at.gradient), 0};
    step.product = dot(step.move, step.change);
    if (step.product > 0) history.push_back(std::move(step));
    if (history.size() > kHistory) history.pop_front();
    last_gain = at.value - next->value;
    at = std::move(*next);
  }
  return at;
}

double vertex(Point a, Point b, Point c) {
  const double p = (b.x - a.x) * (b.value - c.value);
  const double q = (b.x - c.x) * (b.value - a.value);
  return b.x - ((b.x - a.x) * p - (b.x - c.x) * q) / (2 * (p - q));
}

Point refine_peak(const std::function<Point(double)>& at, Point low, Point top, Point high,
                  double width) {
  double last_span = std::numeric_limits<double>::infinity();
  double earlier_span = last_span;
  while (high.x - low.x > width) {
    const double span = high.x - low.x;
    const double far = high.x - top.x > top.x - low.x ? high.x - top.x : low.x - top.x;
    double x = vertex(low, top, high);
    if (!(x > low.x && x < high.x) || span > earlier_span / 2) {
      x = top.x + (2 - std::numbers::phi) * far;
    }
    if (std::abs(x - top.x) < width / 3) x = top.x + std::copysign(width / 3, far);
    earlier_span = std::exchange(last_span, span);
    const Point trial = at(x);
    if (trial.value > top.value) {
      (x > top.x ? low : high) = top;
      top = trial;
    } else {
      (x > top.x ? high : low) = trial;
    }
  }
  return top;
}

}  // namespace hedgerow
