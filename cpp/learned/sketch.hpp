// Which rows are near copies of each other, judged before the encoder.
//
// An embedding cannot tell. Training flattens that of a noisy table to little more than a line, and
// may send a tenth of all rows to one point. A sketch scales the columns and adds them up into a
// few, which keeps distances roughly.
#pragma once

#include <span>
#include <vector>

#include "forest/rows.hpp"

namespace hedgerow::learned {

inline constexpr std::size_t kSketchWidth = 32;
// How many rows set the radius of near copies.
inline constexpr std::size_t kRadiusRows = 1000;

struct Sketcher {
  static Sketcher scaled_by(const Rows& sample, Job& job);

  // One sketch after another.
  std::vector<float> operator()(const Rows& rows, Job& job) const;

  std::vector<float> center, weights;  // by column
};

// From how closely the sketches of some training rows crowd each other.
double copy_radius(std::span<const float> sketches, Job& job);

// What that radius comes to among this many corrections.
double radius_among(double radius, std::size_t corrections);

}  // namespace hedgerow::learned
