#pragma once

#include <span>

#include "forest/points.hpp"

namespace hedgerow {

// How far a query is from what a forest knows, given the example that each tree answered with, its
// distance, and the winning class's fraction of the vote.
//
// It is the harmonic mean distance of the three nearest distinct examples: steadier than the
// nearest alone, and still 0 on a stored example. That is divided by the fourth root of the
// fraction, because a row of an unknown class tends to fall between the known ones.
double novelty(Indices answers, std::span<const double> distances, double fraction);

}  // namespace hedgerow
