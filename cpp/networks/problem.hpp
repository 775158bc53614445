#pragma once

#include <array>

#include "networks/layers.hpp"
#include "networks/loss.hpp"
#include "networks/task.hpp"
#include "support/job.hpp"

namespace hedgerow::networks {

// Views of what is known of each training row, besides its inputs.
struct Rows {
  std::span<const float> targets, weights;
  std::span<const std::int32_t> folds;  // the network that holds the row out, or -1
  // For each network and row, what stands in for the scores that are added to the outputs. It may
  // be empty.
  std::span<const float> offsets;
};

struct Listing {
  std::vector<Term> terms;
  std::array<std::uint32_t, kBlockRows + 1> starts{};
};

// The training rows, as terms of the first layer's table. It borrows `rows`. Calls may overlap.
class Problem {
 public:
  // `rows` and `late` have what so many networks see, and any others see the same in turn. Throws
  // std::invalid_argument unless the parts agree.
  Problem(FeatureArrays features, const Shape& shape, const Loss& loss, const Inputs& inputs,
          const Rows& rows, std::vector<LateValues> late, std::size_t views, Job& job);

  const Features& features() const { return features_; }
  const Shape& shape() const { return shape_; }
  std::span<const std::int32_t> folds() const { return rows_.folds; }
  float weight(std::size_t row) const { return rows_.weights[row]; }
  std::size_t most_terms() const { return features_.most_terms(); }

  void prefetch(std::size_t network, std::size_t row) const;
  // Lists up to kBlockRows rows as one network sees them, in `listing`. Those whose bit is set in
  // `blanked` lose their fine curves.
  kernels::SparseRows list(std::size_t network, std::span<const std::uint32_t> rows,
                           std::uint64_t blanked, Listing& listing) const;
  void add_offsets(std::size_t network, std::size_t row, float* raw) const;
  // Replaces a row's outputs by the gradient of its loss, without its weight.
  void differentiate(std::size_t row, float* raw) const {
    const float* targets = rows_.targets.data() + row * loss_.targets(shape_.outputs);
    loss_.differentiate(raw, shape_.outputs, targets, 1.0F);
  }

 private:
  // The place of a row among those of all the views.
  std::size_t seen(std::size_t network, std::size_t row) const {
    return (network < views_ ? network : network % views_) * rows_.folds.size() + row;
  }
  const std::uint32_t* early_of(std::size_t row) const {
    return early_.data() + row * early_width_;
  }
  const std::uint32_t* late_of(std::size_t network, std::size_t row) const {
    return late_.data() + seen(network, row) * late_curves_;
  }
  void place_early(const Inputs& inputs, std::size_t begin, std::size_t count);
  void place_late(const std::vector<LateValues>& late, std::size_t view, std::size_t begin,
                  std::size_t count);

  Features features_;
  Shape shape_;
  Loss loss_;
  Rows rows_;
  std::size_t views_, late_curves_, early_width_ = 0;
  // For each row: the table's row for each of its codes, or -1, and its place on each curve but the
  // late ones. A place takes a quarter of the memory that its terms would.
  std::vector<std::uint32_t> early_;
  std::vector<std::uint32_t> late_;  // for each view and row, its place on each late curve
};

}  // namespace hedgerow::networks
