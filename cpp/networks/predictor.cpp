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
  for (std::size_t c = 0; c < features_.curves().size(); ++c) {
    if (features_.curves()[c].sign != 0) signed_curves_.push_back(c);
  }
  if (signed_curves_.empty()) return;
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
  static_assert(kBlockRows <= Features::kMostRows);
  const std::size_t stride = features_.values();
  const std::span<const Curve> curves = features_.curves();
  const double* values = scratch.values.data();
  for (std::size_t i = 0; i < count; ++i) {
    features_.read(inputs, begin + i, scratch.scores.data() + i * features_.score_stride(),
                   scratch.values.data() + i * stride);
  }
  Features::Place* places = scratch.places.data();
  double column[kBlockRows];
  for (std::size_t c = 0; c < curves.size(); ++c) {
    for (std::size_t i = 0; i < count; ++i) column[i] = values[i * stride + curves[c].source];
    for (std::size_t i = 0; i < count && curves[c].is_fine; ++i) {
      if (features_.is_later(values + i * stride)) column[i] = kMissing;
    }
    if (count == 1) {  // Its loops then vanish.
      features_.place(curves[c], std::span<const double, 1>(column, 1), places + c);
    } else {
      features_.place(curves[c], std::span<const double>(column, count), places + c * count);
    }
  }
  Term* out = scratch.terms.data();
  for (std::size_t i = 0; i < count; ++i) {
    out = features_.list_marks(inputs, begin + i, out);
    for (std::size_t c = 0; c < curves.size(); ++c) {
      if (curves[c].sign == 0) out = Features::list(curves[c], places[c * count + i], out);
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
  for (const std::size_t c : signed_curves_) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto [row, fraction] = scratch.places[c * count + i];
      for (std::size_t k = 0; k < size; ++k) {
        out[i * size + k] +=
            std::lerp(direct_[row * size + k], direct_[(row + 1) * size + k], double{fraction});
      }
    }
  }
}

void Predictor::apply(const Inputs& inputs, std::size_t begin, std::size_t count, double* out,
                      Scratch& scratch) const {
  const std::size_t most = std::min(count, kBlockRows);
  scratch.scores.resize(most * features_.score_stride());
  if (networks_ > 0) {
    scratch.units.fit(shape_);
    scratch.values.resize(most * features_.values());
    scratch.terms.resize(most * features_.most_terms());
    scratch.starts.resize(most + 1);
    scratch.places.resize(most * features_.curves().size());
  }
  kernels::with_widest_vectors([&](auto) {
    for (std::size_t done = 0; done < count; done += kBlockRows) {
      const std::size_t some = std::min(kBlockRows, count - done);
      apply_block(inputs, begin + done, some, out + done * outputs(), scratch);
    }
  });
}

}  // namespace hedgerow::networks
