#include "bayes/rate.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#include "support/minimize.hpp"

namespace hedgerow::bayes {

double Likelihood::operator()(double rate, Job& job) {
  const double speed = std::isinf(rate) ? rate : speed_of(rate, prior_.size());
  if (plain_) {
    const double value = plain_->run(speed, job, root_).log();
    if (std::isfinite(value)) return value;
    plain_.reset();
  }
  if (!extended_) extended_.emplace(skeleton_, prior_);
  return extended_->run(speed, job, root_).finite_log();
}

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNearLimit = 0.1;

// A point's x is the log of the mutations that the skeleton expects. In these units the search
// takes the same steps whatever the units of length.
class RateSearch {
 public:
  RateSearch(const Skeleton& skeleton, const Prior& prior, std::span<const double> root, Job& job)
      : skeleton_(skeleton),
        prior_(prior),
        job_(job),
        likelihood_(skeleton, prior, root),
        noise_(1e-12 * static_cast<double>(skeleton.nodes().size() + 100)) {
    Pacer pacer(job);
    for (const Skeleton::Node& node : skeleton.nodes()) total_ += node.up.length();
    for (const Skeleton::Node& node : skeleton.nodes()) {
      pacer.step();
      if (node.up.length() == 0) continue;
      const double share = std::max(node.up.length() / total_, 1e-300);
      const auto octave = static_cast<std::size_t>(-std::ilogb(share));
      if (octave >= octaves_.size()) octaves_.resize(octave + 1);
      ++octaves_[octave];
    }
  }

  RateFit run() {
    if (total_ == 0 || prior_.size() == 1) return fallback(RateKind::kFlat);
    limit_ = likelihood_(kInfinity, job_);
    scan();
    const Point peak = highest_peak();
    const double at_zero = grid_.front().value;
    if (peak.value > std::max(limit_, at_zero) + noise_) {
      return fit(polish(peak), RateKind::kMaximum);
    }
    if (at_zero > limit_ + noise_) return fallback(RateKind::kZero);
    return near_limit();
  }

  // Many labels give a sharp peak, far above the limit, which a few steps downhill can bracket.
  RateFit run_roughly() {
    constexpr double kClearMargin = 50;
    if (total_ == 0 || prior_.size() == 1 || skeleton_.labels().size() < 500) return run();
    Point high = at(std::log(static_cast<double>(skeleton_.nodes().size())));
    Point top = at(high.x - 1.5);
    for (Point low = at(top.x - 1.5); low.x > 0 && top.value > high.value; low = at(top.x - 1.5)) {
      if (low.value < top.value) {
        if (top.value < likelihood_(kInfinity, job_) + kClearMargin) break;
        return fit(vertex(low, top, high), RateKind::kMaximum);
      }
      high = std::exchange(top, low);
    }
    best_ = -kInfinity;
    return run();
  }

 private:
  static constexpr double kLowest = -7;

  double rate_at(double x) const {
    const double rate = std::exp(x) / total_ / static_cast<double>(prior_.size());
    return std::clamp(rate, 1e-300, 1e300);
  }
  Point at(double x) {
    const double value = likelihood_(rate_at(x), job_);
    best_ = std::max(best_, value);
    return {x, value};
  }
  RateFit fit(double x, RateKind kind) const { return {rate_at(x), kind}; }
  RateFit fallback(RateKind kind) const {
    const double length = skeleton_.tree().summary().total;
    const double rate = 1 / (length > 0 ? length : 1) / static_cast<double>(prior_.size());
    return {std::min(rate, 1e300), kind};
  }

  // No rate from x upward beats the limit by more than this: a branch multiplies the probability of
  // a class, against its prior, by at most 1 + keep * (1 / prior - 1).
  double max_gain(double x) const {
    double sum = 0;
    for (std::size_t octave = 0; octave < octaves_.size(); ++octave) {
      const double keep = std::exp(-std::ldexp(std::exp(x), -static_cast<int>(octave)));
      sum += octaves_[octave] * std::log1p(keep * (1 / prior_.smallest() - 1));
    }
    return sum;
  }

  // Grows the grid at each end until a bound shows that no better rate lies beyond.
  void scan() {
    // Few labels give the most uneven curves, and cost the least.
    const double step = std::numbers::ln2 / (skeleton_.nodes().size() < 256 ? 2 : 1);
    grid_.push_back(at(std::log(static_cast<double>(skeleton_.nodes().size()) / 2)));
    best_ = std::max(best_, limit_);
    // Lowering the rate gains at most the probability of no mutation, exp(expected mutations).
    while (grid_.front().x > kLowest && grid_.front().value + std::exp(grid_.front().x) >= best_) {
      grid_.push_front(at(grid_.front().x - step));
    }
    while (grid_.back().x < 700 && max_gain(grid_.back().x) > std::max(best_ - limit_, noise_)) {
      grid_.push_back(at(grid_.back().x + step));
    }
    // The best point may be at an end, and a peak needs a neighbor on each side.
    if (grid_.back().value >= best_) grid_.push_back(at(grid_.back().x + step));
  }

  Point highest_peak() {
    Point highest{0, -kInfinity};
    for (std::size_t i = 1; i + 1 < grid_.size(); ++i) {
      const double left = grid_[i].value - grid_[i - 1].value;
      const double right = grid_[i].value - grid_[i + 1].value;
      if (left < 0 || right < 0 || left + right < noise_) continue;
      // A parabola would rise by at most an eighth of this.
      if (grid_[i].value + left + right < best_) continue;
      const Point peak = refine_peak([this](double x) { return at(x); }, grid_[i - 1], grid_[i],
                                     grid_[i + 1], 1e-3);
      if (peak.value > highest.value) highest = peak;
    }
    return highest;
  }

  // Comparing values cannot place a peak closer than the root of their rounding error. One Newton
  // step from points that are still well apart can.
  double polish(Point top) {
    constexpr double kSpacing = 1e-3;
    const double x = vertex(at(top.x - kSpacing), top, at(top.x + kSpacing));
    return std::abs(x - top.x) < kSpacing ? x : top.x;
  }

  RateFit near_limit() {
    const auto is_below = [&](Point point) { return point.value < limit_ - kNearLimit; };
    while (!is_below(grid_.front()) && grid_.front().x > kLowest) {
      grid_.push_front(at(grid_.front().x - 1));
    }
    const auto below = std::find_if(grid_.rbegin(), grid_.rend(), is_below);
    if (below == grid_.rend()) return fallback(RateKind::kFlat);
    double low = below->x;
    double high = below == grid_.rbegin() ? low : std::prev(below)->x;
    while (high - low > 1e-2) {
      const double middle = (low + high) / 2;
      (is_below(at(middle)) ? low : high) = middle;
    }
    return fit(high, RateKind::kUnbounded);
  }

  const Skeleton& skeleton_;
  const Prior& prior_;
  Job& job_;
  Likelihood likelihood_;
  double noise_;                 // Differences below this may be rounding.
  double total_ = 0;             // The skeleton's length.
  std::vector<double> octaves_;  // Entry i counts branches of 2^-i to 2^(1-i) of the total.
  std::deque<Point> grid_;
  double limit_ = 0;
  double best_ = -kInfinity;
};

}  // namespace

RateFit fit_rate(const Skeleton& skeleton, const Prior& prior, Job& job,
                 std::span<const double> root) {
  return RateSearch(skeleton, prior, root, job).run();
}

RateFit fit_rate_roughly(const Skeleton& skeleton, const Prior& prior, Job& job,
                         std::span<const double> root) {
  return RateSearch(skeleton, prior, root, job).run_roughly();
}

}  // namespace hedgerow::bayes
