#include "networks/predictor.hpp"

#include "kernels/dispatch.hpp"

namespace hedgerow::networks {
namespace {

std::span<const float> checked(const Floats& weights, const Shape& shape) {
  require(weights.size() % shape.size() == 0 &&
              std::ranges::all_of(weights, [](float weight) { return std::abs(weight) < 1e6F; }),
          "weights");
  return weights;
}

}  // namespace

Predictor::Predictor(Arrays arrays)
    : shape_(Shape::of(arrays.shape)),
      features_(std::move(arrays.features), shape_.table_rows),
      networks_(shape_, features_, checked(arrays.weights, shape_)),
      lister_(features_, shape_.table_rows, networks_.stride()),
      matrix_(&kernels::active().matrix) {
  const std::size_t count = networks_.size();
  require(features_.scores() >= outputs() || (features_.scores() == 0 && count > 0), "scores");
  // With no levels, no array would back this count, and each row would still take its memory.
  require(static_cast<std::size_t>(features_.arrays().counts[2]) <= 16 * outputs(), "counts");
  for (const Curve& curve : features_.curves()) {
    if (curve.sign != 0) signed_curves_.push_back(curve);
  }
  if (signed_curves_.empty()) return;
  require(shape_.direct > 0 && count > 0, "signs");
  direct_.resize((shape_.table_rows + 1) * outputs());
  for (std::size_t network = 0; network < count; ++network) {
    const float* table = arrays.weights.data() + network * shape_.size() + shape_.inputs(1);
    for (std::size_t i = 0; i < shape_.table_rows * outputs(); ++i) {
      direct_[i] += table[i / outputs() * shape_.width + i % outputs()];
    }
  }
  for (double& sum : direct_) sum /= static_cast<double>(count);
}

void Predictor::add_signed(const double* values, std::size_t count, double* out) const {
  const std::size_t size = outputs();
  for (const Curve& curve : signed_curves_) {
    Features::Place places[Features::kMostRows];
    features_.place(curve, std::span(values + curve.source * count, count), places);
    for (std::size_t i = 0; i < count; ++i) {
      const auto [row, fraction] = places[i];
      for (std::size_t k = 0; k < size; ++k) {
        out[i * size + k] +=
            std::lerp(direct_[row * size + k], direct_[(row + 1) * size + k], double{fraction});
      }
    }
  }
}

void Predictor::apply_block(const Inputs& inputs, std::size_t begin, std::size_t count, double* out,
                            Scratch& scratch) const {
  const std::size_t size = outputs();
  features_.score(inputs, begin, count, *matrix_, scratch.scores.data(), scratch.floats,
                  scratch.lines);
  std::fill_n(out, count * size, 0.0);
  for (std::size_t i = 0; i < count && features_.scores() > 0; ++i) {
    std::copy_n(&scratch.scores[i * features_.score_stride()], size, out + i * size);
  }
  if (networks_.size() == 0) return;
  features_.read(inputs, begin, count, scratch.scores.data(), scratch.values.data());
  lister_.list(features_, inputs, begin, count, scratch.values.data(), scratch.terms);
  networks_.add_mean(scratch.terms, out, scratch.networks);
  add_signed(scratch.values.data(), count, out);
}

void Predictor::apply(const Inputs& inputs, std::size_t begin, std::size_t count, double* out,
                      Scratch& scratch) const {
  constexpr std::size_t kRows = Features::kMostRows;
  const std::size_t most = std::min(count, kRows);
  scratch.scores.resize(most * features_.score_stride());
  if (networks_.size() > 0) scratch.values.resize(most * features_.values());
  for (std::size_t done = 0; done < count; done += kRows) {
    apply_block(inputs, begin + done, std::min(kRows, count - done), out + done * outputs(),
                scratch);
  }
}

}  // namespace hedgerow::networks
