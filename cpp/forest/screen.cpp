#include "forest/screen.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace hedgerow {
namespace {

// Narrower rows cost less to compare than to screen.
constexpr std::size_t kFewestColumns = 64;
// Within these gains, squares of steps neither underflow nor overflow a float.
constexpr double kLargestGain = 1e12;
// Rounding may move a row by this share of the distance to its nearest among a node's children.
constexpr double kCoarsest = 0.04;
constexpr std::size_t kTrialRows = 48;

template <class T>
void widen_ranges(const std::byte* placed, std::vector<double>& low, std::vector<double>& high) {
  const auto* values = reinterpret_cast<const T*>(placed);
  for (std::size_t k = 0; k < high.size(); ++k) {
    low[k] = std::min<double>(low[k], values[k]);
    high[k] = std::max<double>(high[k], values[k]);
  }
}

}  // namespace

bool Screen::suits(const Layout& layout) {
  const Metric::Kind kind = layout.metric.kind;
  return !is_bytes(layout.dtype) && layout.columns >= kFewestColumns &&
         (kind == Metric::Kind::kEuclidean || kind == Metric::Kind::kCosine);
}

Screen::Screen(const Layout& layout, std::vector<double> offsets, double gain)
    : kernels_(&layout.isa->bytes),
      doubles_(layout.dtype == Dtype::kFloat64),
      width_(round_up(offsets.size(), kernels_->squared.step)),
      offsets_(std::move(offsets)),
      float_offsets_(offsets_.size()),
      gain_(static_cast<float>(gain)),
      slack_(1 + static_cast<double>(layout.columns + 32) * std::numeric_limits<float>::epsilon()),
      codes_(width_, true) {
  if (!doubles_)
    std::ranges::transform(offsets_, float_offsets_.begin(),
                           [](double x) { return static_cast<float>(x); });
}

std::optional<Screen> Screen::fit(const Layout& layout, const RowTable& rows, Indices sample) {
  std::vector<double> low(layout.columns, HUGE_VAL);
  std::vector<double> high(layout.columns, -HUGE_VAL);
  Buffer placed;
  placed.reserve(layout.stride);
  for (const std::uint32_t slot : sample) {
    layout.place(rows.row(slot), rows.norm(slot), placed.data());
    (layout.dtype == Dtype::kFloat32 ? widen_ranges<float> : widen_ranges<double>)(placed.data(),
                                                                                   low, high);
  }
  double range = 0;
  for (std::size_t k = 0; k < high.size(); ++k) range = std::max(range, high[k] - low[k]);
  if (!(range > 255 / kLargestGain && range < 255 * kLargestGain)) return std::nullopt;
  if (layout.compares_directions()) low.push_back(0);
  Screen screen(layout, std::move(low), 255 / range);
  if (!screen.is_fine_enough(layout, rows, sample)) return std::nullopt;
  return screen;
}

bool Screen::is_fine_enough(const Layout& layout, const RowTable& rows, Indices sample) {
  const std::size_t count = std::min(kTrialRows, sample.size());
  std::vector<std::uint8_t> codes(count * width_);
  Buffer placed;
  placed.reserve(layout.stride);
  double moved = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t slot = sample[i * sample.size() / count];
    layout.place(rows.row(slot), rows.norm(slot), placed.data());
    moved += quantize(placed.data(), &codes[i * width_]);
  }
  double apart = 0;
  for (std::size_t i = 0; i < count; ++i) {
    std::int64_t nearest = std::numeric_limits<std::int64_t>::max();
    for (std::size_t j = 0; j < count; ++j) {
      std::int64_t score = 0;
      for (std::size_t k = 0; k < width_; ++k) {
        const int difference = codes[i * width_ + k] - codes[j * width_ + k];
        score += static_cast<std::int64_t>(difference * difference);
      }
      if (j != i) nearest = std::min(nearest, score);
    }
    apart += std::sqrt(static_cast<double>(nearest));
  }
  return moved < kCoarsest * apart;
}

double Screen::quantize(const std::byte* placed, std::uint8_t* code) const {
  const std::size_t count = offsets_.size();
  double lost = 0;
  if (doubles_) {
    const auto* values = reinterpret_cast<const double*>(placed);
    std::array<float, 256> steps;
    for (std::size_t begin = 0; begin < count; begin += steps.size()) {
      const std::size_t run = std::min(steps.size(), count - begin);
      for (std::size_t k = 0; k < run; ++k) {
        const double exact = (values[begin + k] - offsets_[begin + k]) * gain_;
        // The square of the limit overflows a float, which makes the bound infinite.
        steps[k] = static_cast<float>(std::clamp(exact, -1e30, 1e30));
      }
      lost += kernels_->quantize(steps.data(), float_offsets_.data(), 1, run, code + begin);
    }
  } else {
    lost = kernels_->quantize(reinterpret_cast<const float*>(placed), float_offsets_.data(),
                              static_cast<float>(gain_), count, code);
  }
  std::fill(code + count, code + width_, std::uint8_t{0});
  // Floats of up to 256 steps are themselves rounded, by less than 1e-4 each.
  return std::sqrt(lost) * slack_ + 1e-4 * std::sqrt(static_cast<double>(count));
}

void Screen::write(std::size_t slot, const std::byte* placed) {
  auto* code = reinterpret_cast<std::uint8_t*>(codes_.row(slot));
  codes_.error_bound(slot) = quantize(placed, code);
  codes_.norm(slot) = kernels_->candidate_norm(code, width_);
}

}  // namespace hedgerow
