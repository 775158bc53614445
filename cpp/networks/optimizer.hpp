#pragma once

#include "networks/layers.hpp"

namespace hedgerow::networks {

// How the table follows from its parameters, of which it has a row for each of its own. The rows
// come in groups, one for each curve or column of marks. A group's base row is zero, and the
// parameters in its place are the group's line. Any other row is its parent plus
//     the group's scale * (gain * its parameters + slope * the line).
// A curve's rows have their neighbor toward the base as their parent, so their parameters are the
// weights of ramps, which learn smoother curves than free rows would.
struct Linkage {
  // For each: where its rows end, its base row, and its sign. Unless that is 0, the group reaches
  // the outputs only directly; with 1 or -1 it only rises or only falls, and with 2 it is free.
  std::span<const std::int32_t> groups;
  std::span<const std::int32_t> parents;
  std::span<const float> gains, slopes;

  std::size_t group_count() const { return groups.size() / 3; }
  // Throws std::invalid_argument unless it suits the shape.
  void check(const Shape& shape) const;
};

struct AdamSettings {
  float first_decay, second_decay, epsilon;
  // As multiples of the learning rate.
  float table_rate, scale_rate;
  float table_decay, weight_decay, scale_decay;
  // After each step, a row of the table's parameters comes nearer to zero: its root mean square
  // falls by this times its rate. So a ramp, mark or line that only noise moves stays out.
  float table_lasso, line_lasso;
};

// AdamW on one network. Each step u becomes 3 u |u|, to favor the parameters
// whose gradients agree from batch to batch. The parameters are laid out as the weights are,
// followed by the groups' scales, which take plain steps. It borrows the linkage.
class Optimizer {
 public:
  // `shares` has each table row's mean factor over the training rows, by which the table is
  // centered.
  Optimizer(const Shape& shape, const Linkage& linkage, const AdamSettings& settings,
            std::span<const float> start, std::vector<float> shares);

  const Floats& parameters() const { return parameters_; }
  const Floats& weights() const { return weights_; }
  // Takes one step by the gradient of the weights, and sets that to zero.
  void update(Floats& gradient, float rate);

 private:
  struct Group {
    std::size_t index, begin, base, end;
    float sign;
  };

  Group group(std::size_t index) const;
  void descend(std::size_t begin, std::size_t count, float* gradient, float factor, float rate,
               float decay);
  void shrink(std::size_t row, float amount);
  void update_group(const Group& group, float* gradient, float rate);
  void hold_sign(const Group& group);
  void build_group(const Group& group);
  void finish_weights();

  Shape shape_;
  Linkage linkage_;
  AdamSettings settings_;
  std::vector<float> shares_;
  Floats parameters_, means_, squares_, weights_;
  Floats center_, products_;                  // a row each
  float first_power_ = 1, second_power_ = 1;  // of the decays, to correct the moments' bias
};

}  // namespace hedgerow::networks
