#include "model/class_map.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "kernels/widest.hpp"
#include "model/logarithms.hpp"
#include "support/minimize.hpp"

namespace hedgerow::model {
namespace {

// Gaussian priors keep a map that is fitted on few rows close to the fractions. These are their
// deviations: of the log of the floor, of the log of the common slope, and of a class's own slope.
constexpr double kFloorPrior = 2.0, kSlopePrior = 0.7, kOwnSlopePrior = 0.2;
constexpr double kCountedBiasPrior = 0.25;
// Factors on the priors of each class's slope and bias, among which cross-validation chooses.
constexpr double kSpreads[] = {0.05, 0.3, 1.0};
constexpr double kTolerance = 1e-6;
constexpr int kMostSearches = 5;

// The parameters are the logs of the floor, of a common slope and of its factor for each class,
// and then the biases.
using Parameters = std::vector<double>;

ClassMap unpacked(const Parameters& theta) {
  const auto classes = static_cast<std::ptrdiff_t>(theta.size() / 2 - 1);
  const auto factors = theta.begin() + 2, biases = factors + classes;
  ClassMap map{std::exp(theta[0]), {factors, biases}, {biases, theta.end()}};
  for (double& slope : map.slopes) slope = std::exp(theta[1] + slope);
  return map;
}

// Within its limits no exponential overflows, and no probability rounds to 0.
struct Prior {
  double mean, deviation, least, most;
};

class Likelihood {
 public:
  Likelihood(const HeldVotes& votes, std::span<const std::int64_t> rows) : sizes_(votes.classes) {
    const double mean_weight = std::accumulate(votes.weights.begin(), votes.weights.end(), 0.0) /
                               static_cast<double>(std::max<std::size_t>(votes.weights.size(), 1));
    for (const std::int64_t row : rows) {
      for (std::int64_t i = votes.starts[row]; i < votes.starts[row + 1]; ++i) {
        columns_.push_back(votes.columns[i]);
        fractions_.push_back(votes.fractions[i]);
      }
      rows_.push_back({columns_.size(), votes.truth[row], votes.weights[row] / mean_weight});
      sizes_[votes.truth[row]] += rows_.back().weight;
    }
    lifts_ = gains_ = drops_ = fractions_;
  }

  // The spread of the logs of the classes' sizes.
  double imbalance() const {
    double sum = 0, squares = 0;
    for (const double size : sizes_) {
      sum += std::log1p(size);
      squares += std::pow(std::log1p(size), 2);
    }
    const auto count = static_cast<double>(sizes_.size());
    return std::sqrt(std::max(squares / count - std::pow(sum / count, 2), 0.0));
  }

  // The negative log-likelihood, with its gradient and the diagonal of Fisher's information.
  Iterate at(const Parameters& theta) {
    const ClassMap map = unpacked(theta);
    const std::size_t classes = sizes_.size(), own = 2, bias = own + classes;
    lift(map);
    std::vector<double> bases(classes);
    std::ranges::transform(map.biases, bases.begin(), plain_exp);
    const double all_bases = std::accumulate(bases.begin(), bases.end(), 0.0);
    Iterate found{theta, 0, Parameters(theta.size()), Parameters(theta.size())};
    auto &gradient = found.gradient, &curvature = found.curvature;
    double shares = 0;
    std::size_t begin = 0;
    for (const auto& [end, truth, weight] : rows_) {
      // Every class has its base, and those with votes have more.
      double total = all_bases, mean_drop = 0, mean_lift = 0;
      for (std::size_t i = begin; i < end; ++i) total += bases[columns_[i]] * (gains_[i] - 1);
      const double inverse = 1 / total;
      for (std::size_t i = begin; i < end; ++i) {
        const auto k = static_cast<std::size_t>(columns_[i]);
        const double chance = bases[k] * gains_[i] * inverse, expected = weight * chance;
        const double right = columns_[i] == truth ? weight : 0, variance = expected * (1 - chance);
        found.value -= right * lifts_[i];
        gradient[0] -= (expected - right) * drops_[i];
        gradient[own + k] += (expected - right) * lifts_[i];
        gradient[bias + k] += expected - weight * bases[k] * inverse;
        curvature[0] += expected * drops_[i] * drops_[i];
        curvature[1] += expected * lifts_[i] * lifts_[i];
        curvature[own + k] += variance * lifts_[i] * lifts_[i];
        curvature[bias + k] += variance - weight * bases[k] * inverse;
        mean_drop += chance * drops_[i];
        mean_lift += chance * lifts_[i];
      }
      found.value += weight * std::log(total);
      curvature[0] -= weight * mean_drop * mean_drop;
      curvature[1] -= weight * mean_lift * mean_lift;
      shares += weight * inverse;
      begin = end;
    }
    for (std::size_t k = 0; k < classes; ++k) {
      found.value -= sizes_[k] * map.biases[k];
      gradient[1] += gradient[own + k];
      gradient[bias + k] += bases[k] * shares - sizes_[k];
      curvature[bias + k] += bases[k] * shares;
    }
    return found;
  }

  // The likeliest parameters under the priors. One whose deviation is 0 stays at its mean.
  Parameters best(double own_slope_prior, double bias_prior, Job& job) {
    const double floor = std::max(0.003 / static_cast<double>(sizes_.size()), 1e-8);
    std::vector<Prior> priors{{std::log(floor), kFloorPrior, -20, 0}, {0, kSlopePrior, -4, 1.5}};
    priors.insert(priors.end(), sizes_.size(), {0, own_slope_prior, -1, 1});
    priors.insert(priors.end(), sizes_.size(), {0, bias_prior, -10, 10});
    const auto clamped = [&](Parameters theta) {
      for (std::size_t i = 0; i < theta.size(); ++i) {
        theta[i] = std::clamp(theta[i], priors[i].least, priors[i].most);
      }
      return theta;
    };
    const auto objective = [&](Iterate& place) {
      job.checkpoint();
      Iterate found = at(clamped(place.x));
      for (std::size_t i = 0; i < priors.size(); ++i) {
        const bool is_fixed = priors[i].deviation == 0;
        const double precision = is_fixed ? 1 : std::pow(priors[i].deviation, -2);
        const double x = found.x[i], gap = x - priors[i].mean;
        double& slope = found.gradient[i];
        found.value += precision * gap * gap / 2;
        slope += precision * gap;
        const bool is_at_limit = x == (slope < 0 ? priors[i].most : priors[i].least);
        if (is_fixed || is_at_limit || x != place.x[i]) slope = 0;
        found.curvature[i] = std::max(found.curvature[i], 0.0) + precision;
      }
      found.x = std::move(place.x);
      place = std::move(found);
    };
    Parameters theta(priors.size());
    std::ranges::transform(priors, theta.begin(), &Prior::mean);
    // Beyond a limit the objective is flat, so a search that ends there starts again at the limit.
    for (int search = 0; search < kMostSearches; ++search) {
      const Parameters end = minimize(objective, theta, kTolerance).x;
      theta = clamped(end);
      if (theta == end) break;
    }
    return theta;
  }

 private:
  struct Row {
    std::size_t end;  // of its votes
    std::int64_t truth;
    double weight;
  };

  void lift(const ClassMap& map) {
    for (std::size_t i = 0; i < columns_.size(); ++i) lifts_[i] = map.slopes[columns_[i]];
    const double* fractions = fractions_.data();
    double *lifts = lifts_.data(), *gains = gains_.data(), *drops = drops_.data();
    kernels::with_widest_vectors([=, count = columns_.size(), floor = map.floor](auto) {
      for (std::size_t i = 0; i < count; ++i) {
        drops[i] = lifts[i] * fractions[i] / (fractions[i] + floor);
        lifts[i] *= plain_log(1 + fractions[i] / floor);
      }
      for (std::size_t i = 0; i < count; ++i) gains[i] = plain_exp(lifts[i]);
    });
  }

  std::vector<Row> rows_;
  std::vector<double> sizes_;
  std::vector<std::int32_t> columns_;
  std::vector<double> fractions_;
  // For each vote: what it adds to its class's score, the exponential of that, and how fast it
  // falls with the log of the floor.
  std::vector<double> lifts_, gains_, drops_;
};

template <class T>
bool are_below(std::span<const T> values, std::size_t limit) {
  return std::ranges::all_of(values, [&](T x) { return x >= 0 && std::cmp_less(x, limit); });
}

Likelihood of_all_rows(const HeldVotes& votes) {
  const std::size_t count = votes.truth.size();
  if (votes.classes == 0 || votes.starts.size() != count + 1 || votes.weights.size() != count ||
      votes.fractions.size() != votes.columns.size() ||
      !are_below(votes.starts, votes.columns.size() + 1) ||
      !are_below(votes.columns, votes.classes) || !are_below(votes.truth, votes.classes)) {
    throw std::invalid_argument("each held-out row needs votes, a class and a weight");
  }
  std::vector<std::int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return {votes, rows};
}

}  // namespace

ClassMap fit_class_map(const HeldVotes& votes, Job& job) {
  return unpacked(of_all_rows(votes).best(0, kCountedBiasPrior, job));
}

ClassMap fit_class_map(const HeldVotes& votes, std::span<const std::int64_t> order, Job& job) {
  Likelihood all = of_all_rows(votes);
  if (!are_below(order, votes.truth.size())) throw std::invalid_argument("a row is out of range");
  const std::size_t half = (order.size() + 1) / 2;
  Likelihood a(votes, order.first(half)), b(votes, order.subspan(half));
  const auto best = [&](Likelihood& rows, double spread) {
    return rows.best(kOwnSlopePrior * spread, std::clamp(rows.imbalance(), 0.3, 1.5) * spread, job);
  };
  std::vector<std::pair<double, double>> trials;
  for (const double spread : kSpreads) {
    trials.emplace_back(a.at(best(b, spread)).value + b.at(best(a, spread)).value, spread);
  }
  return unpacked(best(all, std::ranges::min(trials).second));
}

ClassMap fit_tag_map(std::size_t tags, std::span<const double> fractions,
                     std::span<const std::uint8_t> truth, std::span<const double> weights,
                     Job& job) {
  // The precisions of a prior that leaves the votes as they are.
  constexpr double kSlopePull = 4, kBiasPull = 2;
  if (fractions.size() != tags * weights.size() || truth.size() != fractions.size()) {
    throw std::invalid_argument("the votes, tags and weights have shapes that disagree");
  }
  ClassMap map{0.002, {}, {}};
  std::vector<double> logs(weights.size());
  for (std::size_t tag = 0; tag < tags; ++tag) {
    for (std::size_t row = 0; row < logs.size(); ++row) {
      const double fraction = fractions[row * tags + tag];
      logs[row] = std::log((fraction + map.floor) / (1 - std::min(fraction, 1.0) + map.floor));
    }
    double slope = 1, bias = 0, size = 1;
    for (int step = 0; step < 20 && size > 1e-12; ++step) {  // Newton's method
      double by_slope = kSlopePull * (slope - 1), by_bias = kBiasPull * bias;
      double slope_bend = kSlopePull, both_bend = 0, bias_bend = kBiasPull;
      for (std::size_t row = 0; row < logs.size(); ++row) {
        const double x = logs[row], p = 1 / (1 + std::exp(-slope * x - bias));
        const double error = weights[row] * (p - truth[row * tags + tag]);
        const double bend = weights[row] * p * (1 - p);
        by_slope += error * x;
        by_bias += error;
        slope_bend += bend * x * x;
        both_bend += bend * x;
        bias_bend += bend;
      }
      const double determinant = slope_bend * bias_bend - both_bend * both_bend;
      const double slope_step = (bias_bend * by_slope - both_bend * by_bias) / determinant;
      const double bias_step = (slope_bend * by_bias - both_bend * by_slope) / determinant;
      size = std::max(std::abs(slope_step), std::abs(bias_step));
      slope -= slope_step / std::max(1.0, 2 * size);
      bias -= bias_step / std::max(1.0, 2 * size);
    }
    map.slopes.push_back(std::clamp(slope, 0.1, 4.0));
    map.biases.push_back(std::clamp(bias, -10.0, 10.0));
    job.checkpoint();
  }
  return map;
}

}  // namespace hedgerow::model
