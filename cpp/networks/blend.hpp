// Fitting the weights that blend the networks with the vote.
#pragma once

#include <array>
#include <span>

#include "networks/loss.hpp"
#include "support/job.hpp"

namespace hedgerow::networks {

// Those of the networks and of the vote for a far row, and then for a near one.
using BlendWeights = std::array<double, 4>;

// Views of held-out rows. A row's raw outputs are `base + a * networks + b * vote`, where a and b
// go from the far weights to the near ones with its closeness.
struct BlendRows {
  std::span<const double> base, networks, vote;  // for each row and output
  std::span<const double> closeness, factors;    // a factor multiplies the row's loss
  std::span<const float> targets;
};

// The likeliest weights from `low` to `high`. A priori, the far ones are near `usual`, and the near
// ones are near those. Throws std::invalid_argument unless the parts agree.
BlendWeights fit_blend(const Loss& loss, const BlendRows& rows, const std::array<double, 2>& usual,
                       const BlendWeights& low, const BlendWeights& high, Job& job);

}  // namespace hedgerow::networks
