#pragma once

#include "networks/problem.hpp"

namespace hedgerow::networks {

// Networks that answer the problem's rows nearly as the mean of these does, with less work. The
// units of their second layers are much alike, so a last layer that is fitted afresh needs only
// some of them, and at times only those of the first networks. The others get weights of zero.
//
// `weights` are those of each network in turn, and come back as they are unless they have two
// hidden layers and few outputs. `blanking` is the share of rows that lose their fine curves.
std::vector<float> pruned(const Problem& problem, std::span<const float> weights, float blanking,
                          Job& job);

}  // namespace hedgerow::networks
