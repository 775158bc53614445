#include "networks/predictor.hpp"

#include "kernels/widest.hpp"

namespace hedgerow::networks {

Predictor::Predictor(Arrays arrays)
    : shape_(Shape::of(arrays.shape)),
      features_(std::move(arrays.features), shape_.table_rows),
      weights_(std::move(arrays.weights)),
      networks_(weights_.size() / shape_.size()),
      matrix_(&kernels::active().matrix) {
  require(weights_.size() % shape_.size() == 0 &&
              std::ranges::all_of(weights_, [](float weight) { return std::abs(weight) < 1e6F; }),
          "weights");
  require(features_.scores() >= outputs() || (features_.scores() == 0 && networks_ > 0), "scores");
  for (const Curve& curve : features_.curves()) signed_curves_ += curve.sign != 0 ? 1 : 0;
  if (signed_curves_ == 0) return;
  require(shape_.direct > 0 && networks_ > 0, "signs");
  direct_.resize((shape_.table_rows + 1) * outputs());
  for (std::size_t network = 0; network < networks_; ++network) {
    const float* table = weights_.data() + network * shape_.size() + shape_.inputs(1);
    for (std::size_t i = 0; i < shape_.table_rows * outputs(); ++i) {
      direct_[i] += table[i / outputs() * shape_.width + i % outputs()];
    }
  }
  for (double& sum : direct_) sum /= static_cast<double>(networks_);
}

void Predictor::list(const Inputs& inputs, std::size_t begin, std::size_t count,
                     Scratch& scratch) const {
  double* values = scratch.values.data();
  Term* out = scratch.terms.data();
  Features::Place* places = scratch.places.data();
  for (std::size_t i = 0; i < count; ++i) {
    const float* scores = scratch.scores.data() + i * features_.score_stride();
    const bool is_later = features_.read(inputs, begin + i, scores, values);
    out = features_.list_marks(inputs, begin + i, out);
    for (const Curve& curve : features_.curves()) {
      const double x = curve.is_fine && is_later ? kMissing : values[curve.source];
      if (curve.sign == 0) {
        out = features_.list(curve, x, out);
      } else {
        *places++ = features_.place(curve, x);
      }
    }
    scratch.starts[i + 1] = static_cast<std::uint32_t>(out - scratch.terms.data());
  }
}

void Predictor::apply_block(const Inputs& inputs, std::size_t begin, std::size_t count, double* out,
                            Scratch& scratch) const {
  const std::size_t size = outputs(), stride = shape_.columns(shape_.depth);
  features_.score(inputs, begin, count, *matrix_, scratch.scores.data(), scratch.floats,
                  scratch.lines);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < size; ++k) {
      const bool has_scores = features_.scores() > 0;
      out[i * size + k] = has_scores ? scratch.scores[i * features_.score_stride() + k] : 0;
    }
  }
  if (networks_ == 0) return;
  list(inputs, begin, count, scratch);
  const kernels::SparseRows rows{scratch.terms.data(), scratch.starts.data(), count};
  const double share = 1 / static_cast<double>(networks_);
  for (std::size_t network = 0; network < networks_; ++network) {
    const float* weights = weights_.data() + network * shape_.size();
    const float* answers = answer(shape_, weights, rows, *matrix_, scratch.units);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t k = 0; k < size; ++k) out[i * size + k] += share * answers[i * stride + k];
    }
  }
  for (std::size_t i = 0; i < count * signed_curves_; ++i) {
    const auto [row, fraction] = scratch.places[i];
    for (std::size_t k = 0; k < size; ++k) {
      out[i / signed_curves_ * size + k] +=
          std::lerp(direct_[row * size + k], direct_[(row + 1) * size + k], double{fraction});
    }
  }
}

void Predictor::apply(const Inputs& inputs, std::size_t begin, std::size_t count, double* out,
                      Scratch& scratch) const {
  const std::size_t most = std::min(count, kBlockRows);
  scratch.scores.resize(most * features_.score_stride());
  if (networks_ > 0) {
    scratch.units.fit(shape_);
    scratch.values.resize(features_.values());
    scratch.terms.resize(most * features_.most_terms());
    scratch.starts.resize(most + 1);
    scratch.places.resize(most * signed_curves_);
  }
  kernels::with_widest_vectors([&](auto) {
    for (std::size_t done = 0; done < count; done += kBlockRows) {
      const std::size_t some = std::min(kBlockRows, count - done);
      apply_block(inputs, begin + done, some, out + done * outputs(), scratch);
    }
  });
}

}  // namespace hedgerow::networks
