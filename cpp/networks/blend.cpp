#include "networks/blend.hpp"

#include <vector>

#include "networks/floats.hpp"
#include "support/minimize.hpp"

namespace hedgerow::networks {
namespace {

constexpr double kPrecision = 1 / (0.15 * 0.15);  // of each weight's prior
constexpr double kTolerance = 1e-3;               // in the log of the likelihood

// Sets what an iterate says of some weights. The squared slopes of the rows stand in for curvature.
void judge(const Loss& loss, const BlendRows& rows, const std::array<double, 2>& usual,
           const BlendWeights& weights, Iterate& at) {
  const std::size_t count = rows.factors.size(), outputs = rows.networks.size() / count;
  at.value = 0;
  at.gradient.assign(weights.size(), 0);
  at.curvature.assign(weights.size(), kPrecision);
  for (const std::size_t far : {0, 1}) {
    const double off = weights[far] - usual[far], apart = weights[far + 2] - weights[far];
    at.value += kPrecision * (off * off + apart * apart) / 2;
    at.gradient[far] = kPrecision * (off - apart);
    at.gradient[far + 2] = kPrecision * apart;
  }
  std::vector<double> raw(outputs);
  for (std::size_t row = 0; row < count; ++row) {
    const double closeness = rows.closeness[row], *base = &rows.base[row * outputs];
    const double *networks = &rows.networks[row * outputs], *vote = &rows.vote[row * outputs];
    const float* targets = &rows.targets[row * loss.targets(outputs)];
    const double a = weights[0] + closeness * (weights[2] - weights[0]);
    const double b = weights[1] + closeness * (weights[3] - weights[1]);
    for (std::size_t k = 0; k < outputs; ++k) raw[k] = base[k] + a * networks[k] + b * vote[k];
    at.value += rows.factors[row] * loss.value(raw.data(), outputs, targets);
    loss.differentiate(raw.data(), outputs, targets, rows.factors[row]);
    double by_a = 0, by_b = 0;
    for (std::size_t k = 0; k < outputs; ++k) {
      by_a += raw[k] * networks[k];
      by_b += raw[k] * vote[k];
    }
    const BlendWeights slopes{(1 - closeness) * by_a, (1 - closeness) * by_b, closeness * by_a,
                              closeness * by_b};
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      at.gradient[i] += slopes[i];
      at.curvature[i] += slopes[i] * slopes[i];
    }
  }
}

}  // namespace

BlendWeights fit_blend(const Loss& loss, const BlendRows& rows, const std::array<double, 2>& usual,
                       const BlendWeights& low, const BlendWeights& high, Job& job) {
  const std::size_t count = rows.factors.size(), cells = rows.networks.size();
  require(count > 0 && cells > 0 && cells % count == 0 && rows.base.size() == cells &&
              rows.vote.size() == cells && rows.closeness.size() == count &&
              rows.targets.size() == count * loss.targets(cells / count),
          "rows to blend");
  // Each weight is the sine of a free angle, scaled to its bounds.
  const auto radius = [&](std::size_t i) { return (high[i] - low[i]) / 2; };
  const auto weights_at = [&](const std::vector<double>& angles) {
    BlendWeights weights{};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] = std::min(low[i] + radius(i) * (1 + std::sin(angles[i])), high[i]);
    }
    return weights;
  };
  const auto objective = [&](Iterate& at) {
    job.checkpoint();
    judge(loss, rows, usual, weights_at(at.x), at);
    for (std::size_t i = 0; i < at.x.size(); ++i) {
      const double speed = radius(i) * std::cos(at.x[i]), turn = radius(i) * std::sin(at.x[i]);
      at.curvature[i] = at.curvature[i] * speed * speed + std::abs(at.gradient[i] * turn) + 1e-9;
      at.gradient[i] *= speed;
    }
  };
  // At a bound, the angle would have no slope to leave by.
  std::vector<double> start(low.size());
  for (std::size_t i = 0; i < start.size(); ++i) {
    if (radius(i) > 0)
      start[i] = std::asin(std::clamp((usual[i % 2] - low[i]) / radius(i) - 1, -0.7, 0.7));
  }
  return weights_at(minimize(objective, std::move(start), kTolerance).x);
}

}  // namespace hedgerow::networks
