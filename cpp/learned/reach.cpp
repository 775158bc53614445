#include "learned/reach.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace hedgerow::learned {
namespace {

constexpr std::size_t kLatestRows = 1000;
// A caller may pass mostly errors, so the trees are taken to be right at least this often for one.
constexpr double kLeastOdds = 9;
// The least weight of a spoiled answer against a mended one, and the deviations that a gain needs.
constexpr double kLeastCost = 2, kDeviations = 2;

constexpr std::size_t kLimits = 60;
using ByLimit = std::array<double, kLimits>;

ByLimit candidate_limits() {
  constexpr double kLeast = 0.02, kMost = 0.95;
  ByLimit limits{};
  for (std::size_t k = 0; k < kLimits; ++k) {
    limits[k] = kLeast * std::pow(kMost / kLeast, static_cast<double>(k) / (kLimits - 1));
  }
  return limits;
}

}  // namespace

void Reach::note(const Trial& trial) {
  trials.push_back(trial);
  while (trials.size() > kLatestRows) trials.pop_front();
}

void Reach::revise() {
  static const ByLimit limits = candidate_limits();
  // The answers that each limit changes, and the one before it does not.
  ByLimit newly_mended{}, newly_spoiled{};
  double right = 0;
  for (const Trial& trial : trials) {
    right += trial.trees_were_right ? 1 : 0;
    if (trial.trees_were_right == trial.correction_was_right) continue;
    const auto first =
        static_cast<std::size_t>(std::ranges::upper_bound(limits, trial.ratio) - limits.begin());
    if (first < kLimits) ++(trial.trees_were_right ? newly_spoiled : newly_mended)[first];
  }
  if (right == 0) return;
  const double wrong = static_cast<double>(trials.size()) - right;
  const double cost = std::max(kLeastCost, kLeastOdds * wrong / right);
  double mended = 0, spoiled = 0, best = 0;
  for (std::size_t k = 0; k < kLimits; ++k) {
    mended += newly_mended[k];
    spoiled += newly_spoiled[k];
    const double gain =
        mended - cost * spoiled - kDeviations * std::sqrt(mended + cost * cost * (spoiled + 1));
    if (gain <= best) continue;
    best = gain;
    limit = std::max(limit, limits[k]);
  }
}

}  // namespace hedgerow::learned
