#pragma once

#include "networks/linkage.hpp"

namespace hedgerow::networks {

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
  using Group = Linkage::Group;

  void descend(std::size_t begin, std::size_t count, float* gradient, float factor, float rate,
               float decay);
  void shrink(std::size_t row, float amount);
  void update_group(std::size_t index, float* gradient, float rate);
  void hold_sign(const Group& group);
  void build_group(std::size_t index);
  void finish_weights();

  Shape shape_;
  const Linkage* linkage_;
  AdamSettings settings_;
  std::vector<float> shares_;
  Floats parameters_, means_, squares_, weights_;
  Floats center_, products_;                  // a row each
  float first_power_ = 1, second_power_ = 1;  // of the decays, to correct the moments' bias
};

}  // namespace hedgerow::networks
