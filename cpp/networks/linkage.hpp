#pragma once

#include "networks/knots.hpp"
#include "networks/layers.hpp"
#include "support/random.hpp"

namespace hedgerow::networks {

// How the table follows from its parameters, of which it has a row for each of its own. The rows
// come in groups, one for each curve or column of marks. A group's base row is zero, and the
// parameters in its place are the group's line. Any other row is its parent plus
//     the group's scale * (gain * its parameters + slope * the line).
// A curve's rows have their neighbor toward the base as their parent, so their parameters are the
// weights of ramps, which learn smoother curves than free rows would.
struct Linkage {
  static constexpr int kAdditive = 2;

  struct Group {
    std::size_t begin, base, end;
    // Unless this is 0, the group reaches the outputs only directly. With 1 or -1 it only rises or
    // only falls, and with kAdditive it is free.
    int sign;
    bool has_marks;
  };

  std::vector<Group> groups;
  std::vector<std::size_t> parents;
  std::vector<float> gains, slopes;

  std::size_t rows() const { return parents.size(); }
  // Adds a row for each knot, and one for a missing value.
  void add_curve(const Knots& knots, int sign, double ramp_gain);
  // Adds a base, and then a row for each mark.
  void add_marks(std::size_t count);
  // One network's first parameters, whose outputs are the `prior`. The ramps, the direct path and
  // the last matrix start at 0.
  std::vector<float> start(const Shape& shape, std::span<const float> prior, Random& random) const;

 private:
  void add_row(std::size_t parent, double gain, double slope);
};

}  // namespace hedgerow::networks
