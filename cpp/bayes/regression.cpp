#include "bayes/regression.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>

#include "bayes/clades.hpp"
#include "support/minimize.hpp"

namespace hedgerow::bayes {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// A gain in the log-likelihood that may be rounding, and how closely a signal is placed.
constexpr double kNoise = 1e-10, kSignalWidth = 3e-8;

// At the best root and rate. A root at distance 0 from a measurement is taken as given.
double log_likelihood(const Contrasts& found) {
  if (found.count == 0) {
    throw std::invalid_argument(
        "values must measure two nodes that lie apart, so that the rate can be estimated");
  }
  if (found.squares == 0) return kInfinity;
  const bool is_free = found.root_variance > 0;
  const auto count = static_cast<double>(found.count + (is_free ? 1 : 0));
  const double log_variances = found.log_variances + (is_free ? std::log(found.root_variance) : 0);
  const double per_contrast = std::log(2 * std::numbers::pi * found.squares / count) + 1;
  return -(count * per_contrast + log_variances) / 2;
}

double likeliest_signal(const RootedTree& tree, Measurements known, Job& job) {
  const Contrasts full = comparable_contrasts(tree, known, 1, job);
  // Close relatives put sharp peaks just below 1. That comes first, so that it wins a tie.
  std::vector<Point> grid{{1, log_likelihood(full)}};
  if (grid[0].value == kInfinity) return 1;
  const auto at = [&](double signal) {
    const Contrasts found = comparable_contrasts(tree, known, signal, job);
    // Two measured inner nodes coincide at a signal of 0.
    return Point{signal, found.count == full.count ? log_likelihood(found) : -kInfinity};
  };
  for (int i = 0; i <= 5; ++i) grid.push_back(at(1 - 1e-6 * std::pow(0.03 / 1e-6, i / 5.0)));
  for (int tenths = 9; tenths >= 0; --tenths) grid.push_back(at(tenths / 10.0));
  const double highest = std::ranges::max(grid, {}, &Point::value).value;
  std::size_t best = 0;
  while (grid[best].value < highest - kNoise) ++best;
  const Point low = grid[std::min(best + 1, grid.size() - 1)], high = grid[best > 0 ? best - 1 : 0];
  const Point peak = refine_peak(at, low, grid[best], high, kSignalWidth);
  return peak.value > grid[best].value + kNoise ? peak.x : grid[best].x;
}

BrownianFit fit(const RootedTree& tree, Measurements known, std::optional<double> given,
                const BrownianOutput& output, Job& job) {
  const double signal = given ? *given : likeliest_signal(tree, known, job);
  const Contrasts found = brownian(tree, known, signal, output, job);
  const double rate = found.squares / static_cast<double>(std::max<std::size_t>(found.count, 1));
  for (double& variance : output.variance) variance *= rate;
  for (double& variance : output.left_out_variance) variance *= rate;
  return {rate, signal, log_likelihood(found), found.conflicts};
}

// Adds a normal distribution to a mixture, of which it then makes up `share`.
void mix(double& mean, double& variance, double share, double other_mean, double other_variance) {
  const double gap = other_mean - mean;
  mean += share * gap;
  variance = (1 - share) * (variance + share * gap * gap) + share * other_variance;
}

}  // namespace

std::vector<BrownianFit> regress(const TreeSet& trees, std::span<const std::vector<NodeId>> nodes,
                                 std::span<const double> values, std::optional<double> signal,
                                 const BrownianOutput& output, std::span<double> support,
                                 Job& job) {
  const RootedTree& first = trees.tree(0);
  if (nodes.size() != trees.size() || (trees.size() > 1 && support.size() != first.size())) {
    throw std::invalid_argument("each tree needs its measured nodes, and each node its support");
  }
  std::vector fits{fit(first, {nodes[0], values}, signal, output, job)};
  if (trees.size() == 1) return fits;

  const CladeIndex clades(first, first.leaves(), job);
  double total = trees.weight(0);
  std::ranges::fill(support, total);
  for (std::size_t index = 1; index < trees.size(); ++index) {
    const RootedTree& tree = trees.tree(index);
    std::vector<double> mean(tree.size()), variance(tree.size());
    std::vector<double> left_mean(values.size()), left_variance(values.size());
    const BrownianOutput own{mean, variance, left_mean, left_variance};
    fits.push_back(fit(tree, {nodes[index], values}, signal, own, job));
    const double weight = trees.weight(index);
    if (weight == 0) continue;
    const std::vector<NodeId> matches = clades.match(tree, trees.leaves(index), job);
    for (std::size_t node = 0; node < first.size(); ++node) {
      const NodeId match = matches[node];
      if (match == kNoNode) continue;
      support[node] += weight;
      mix(output.mean[node], output.variance[node], weight / support[node], mean[match],
          variance[match]);
    }
    total += weight;
    for (std::size_t i = 0; i < values.size(); ++i) {
      mix(output.left_out_mean[i], output.left_out_variance[i], weight / total, left_mean[i],
          left_variance[i]);
    }
  }
  return fits;
}

}  // namespace hedgerow::bayes
