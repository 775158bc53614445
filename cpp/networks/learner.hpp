#pragma once

#include "networks/noise.hpp"
#include "networks/optimizer.hpp"
#include "networks/problem.hpp"
#include "support/random.hpp"

namespace hedgerow::networks {

struct Settings {
  std::size_t batch;
  float dropout;   // the share of hidden units that each row of a step loses
  float blanking;  // the share of a step's rows that lose their fine curves
  float window;    // the share of the steps so far over which the weights are averaged
  // The loss gains half this times the squared distance of a row's outputs from those at the start.
  float output_decay;
  float noise_share, noise_power;  // See `Noise`. With a share of 0, there is none.
  AdamSettings adam;
};

// Trains one network on the rows that are not in its fold. It borrows the problem and the linkage.
class Learner {
 public:
  // Throws std::invalid_argument unless `start` suits the problem and a row is left to train on.
  Learner(const Problem& problem, const Linkage& linkage, const Settings& settings,
          std::size_t network, std::span<const float> start, std::uint64_t seed);

  void step(float rate);
  const Floats& parameters() const { return optimizer_.parameters(); }
  // The average of the recent weights.
  const Floats& weights();
  // Writes the raw outputs of each of `rows` that is in this network's fold, at its place in `out`.
  // The folds that none of the `networks` holds out are dealt among them.
  void answer_held_out(std::span<const std::uint32_t> rows, std::size_t networks, float* out,
                       Job& job);

 private:
  std::vector<float> shares();
  std::span<const std::uint32_t> draw(std::size_t most);
  kernels::SparseRows list(std::span<const std::uint32_t> rows, float blanking);
  void transpose();
  void learn_block(std::span<const std::uint32_t> rows);
  void go_back(const kernels::SparseRows& rows);

  const Problem* problem_;
  Shape shape_;
  Settings settings_;
  std::size_t network_;
  std::size_t outputs_;  // with that of the noise
  Noise noise_;
  const kernels::MatrixKernels* matrix_;
  Random random_;
  std::vector<std::uint32_t> training_;
  Listing listing_;
  Optimizer optimizer_;
  Floats gradient_, average_;
  Floats transposed_;  // the matrices after the first, padded to `width` columns
  Floats by_output_;   // the gradient of the last matrix, transposed
  Floats masks_;       // each block takes a run of these factors
  Floats ones_;
  Floats prior_;  // the outputs at the start
  Units units_, by_unit_;
  std::size_t next_ = 0, steps_ = 0, averaged_steps_ = 0;
};

// A step of each learner for each rate. The job counts steps, and no result depends on its threads.
void learn(std::span<Learner> learners, std::span<const float> rates, Job& job);

}  // namespace hedgerow::networks
