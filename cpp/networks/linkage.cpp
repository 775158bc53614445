#include "networks/linkage.hpp"

#include <cmath>
#include <numbers>

namespace hedgerow::networks {
namespace {

// Box and Muller's method, which gives two at a time.
void fill_normal(std::span<float> values, double deviation, Random& random) {
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const auto radius =
        static_cast<float>(deviation * std::sqrt(-2 * std::log(1 - random.uniform())));
    const auto angle = static_cast<float>(2 * std::numbers::pi * random.uniform());
    values[i] = radius * std::cos(angle);
    if (i + 1 < values.size()) values[i + 1] = radius * std::sin(angle);
  }
}

}  // namespace

void Linkage::add_row(std::size_t parent, double gain, double slope) {
  parents.push_back(parent);
  gains.push_back(static_cast<float>(gain));
  slopes.push_back(static_cast<float>(slope));
}

void Linkage::add_curve(const Knots& knots, int sign, double ramp_gain) {
  const std::size_t first = rows(), count = knots.values.size(), base = knots.base;
  const double gain = knots.has_ramps ? ramp_gain / std::sqrt(count - 1) : 0;
  for (std::size_t k = 0; k < base; ++k) {
    add_row(first + k + 1, -gain, knots.line[k] - knots.line[k + 1]);
  }
  add_row(first + base, 0, 0);
  for (std::size_t k = base + 1; k < count; ++k) {
    // No rows could teach a ramp that lies past them.
    const bool is_past = knots.is_extended && k + 1 == count;
    add_row(first + k - 1, is_past ? 0 : gain, knots.line[k] - knots.line[k - 1]);
  }
  add_row(first + base, 1, 0);
  groups.push_back({first, first + base, rows(), sign, false});
}

void Linkage::add_marks(std::size_t count) {
  const std::size_t first = rows();
  for (std::size_t k = 0; k <= count; ++k) add_row(first, 1, 0);
  groups.push_back({first, first, rows(), 0, true});
}

std::vector<float> Linkage::start(const Shape& shape, std::span<const float> prior,
                                  Random& random) const {
  require(shape.table_rows == rows() && prior.size() == shape.outputs, "shape");
  std::vector<float> parameters(shape.size());
  const std::span weights(parameters);
  for (const Group& group : groups) {
    const std::size_t end = group.has_marks ? group.end : group.base + 1;
    for (std::size_t row = group.base; row < end; ++row) {
      fill_normal(weights.subspan(row * shape.width, shape.inputs(1)),
                  0.5 / std::sqrt(groups.size()), random);
    }
  }
  for (std::size_t layer = 1; layer < shape.depth; ++layer) {
    fill_normal(weights.subspan(shape.matrix(layer), shape.inputs(layer) * shape.width),
                0.6 / std::sqrt(shape.inputs(layer)), random);
  }
  std::ranges::copy(prior, weights.subspan(shape.bias(shape.depth)).begin());
  parameters.resize(shape.size() + groups.size(), 1);
  return parameters;
}

}  // namespace hedgerow::networks
