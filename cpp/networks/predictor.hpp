#pragma once

#include "networks/rounded.hpp"

namespace hedgerow::networks {

struct Arrays {
  FeatureArrays features;
  std::vector<std::int32_t> shape;  // see Shape::of
  Floats weights;                   // of each network in turn; there may be none

  // Calls `visit(name, array)` for each array.
  template <class Self, class Visit>
  static void each(Self& self, const Visit& visit) {
    FeatureArrays::each(self.features, visit);
    visit("shape", self.shape);
    visit("weights", self.weights);
  }
};

// The raw outputs of some networks: their mean, plus the first scores if there are any. A row's
// result does not depend on the rows around it. It owns its arrays. Calls may overlap if each has
// its own scratch space.
class Predictor {
 public:
  struct Scratch {
    RoundedNetworks::Scratch networks;
    Floats scores, floats;
    std::vector<const float*> lines;
    std::vector<double> values;
    Terms terms;
  };

  // Throws std::invalid_argument unless the arrays are sound.
  explicit Predictor(Arrays arrays);

  const Features& features() const { return features_; }
  std::size_t outputs() const { return shape_.outputs; }
  // Throws std::invalid_argument unless `apply` can take the inputs.
  void check(const Inputs& inputs) const { features_.check(inputs); }
  // Writes `outputs()` numbers for each row.
  void apply(const Inputs& inputs, std::size_t begin, std::size_t count, double* out,
             Scratch& scratch) const;

 private:
  void add_signed(const double* values, std::size_t count, double* out) const;
  void apply_block(const Inputs& inputs, std::size_t begin, std::size_t count, double* out,
                   Scratch& scratch) const;

  Shape shape_;
  Features features_;
  RoundedNetworks networks_;
  TermLister lister_;
  std::vector<Curve> signed_curves_;
  // The mean direct path of each row of the table. Curves with a sign are added from here, in
  // double precision and last, so that no rounding can turn them the wrong way.
  std::vector<double> direct_;
  const kernels::MatrixKernels* matrix_;
};

}  // namespace hedgerow::networks
