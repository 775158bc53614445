#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/kernels.hpp"

namespace hedgerow::views {

// A view of what is known of every row: a class, or `outputs` numbers. Weights are positive.
struct Targets {
  std::span<const std::int32_t> labels;
  std::span<const float> values;
  std::size_t outputs;
  std::span<const float> weights;
};

// Some rows, and where they lie in a view.
struct Embedded {
  std::span<const std::uint32_t> rows;
  const float* points;
};

// The loss of neighborhood components analysis: each query takes a candidate's target with the
// softmax of minus their distance, and never its own. For classes it is the mean of
// -log(0.02 + the probability of the right one), and for numbers the log of the mean squared
// error. It holds scratch space, so each thread needs its own.
class NeighborLoss {
 public:
  // `width` is a multiple of 16.
  NeighborLoss(Targets targets, std::size_t width);

  // The queries are the first of the batch. Writes the gradient of each point of the batch.
  double differentiate(Embedded batch, std::size_t queries, float* gradient);
  // The loss at the better of two temperatures, since trees do not care about a view's scale.
  double evaluate(Embedded queries, Embedded candidates);

 private:
  // One query's part: the loss before its mean is taken, and what its slopes are multiplied by.
  struct Term {
    float loss;
    float factor;
  };

  void set_candidates(Embedded candidates);
  void find_distances(Embedded queries, std::size_t begin, std::size_t count);
  Term weigh(std::uint32_t query, const float* distances, float sharpness);
  double mean(double total, double weight) const;

  Targets targets_;
  std::size_t width_;
  const kernels::MatrixKernels* matrix_;
  std::size_t count_ = 0, stride_ = 0;  // the padded candidates, and a row of `pairs_`
  // By candidate.
  std::vector<float> transposed_, norms_, weights_, values_, masses_, slopes_, column_sums_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::int32_t> labels_;
  // For a few queries at a time: dot products, then distances, then derivatives.
  std::vector<float> pairs_;
};

}  // namespace hedgerow::views
