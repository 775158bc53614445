#include "forest/screen.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace hedgerow {
namespace {

// Narrower rows cost less to compare than to screen.
constexpr std::size_t kFewestColumns = 64;
// Within these gains, squares of steps neither underflow nor overflow a float.
constexpr double kLargestGain = 1e12;
// Rounding may move a row by these shares of the distance to its nearest among a node's children.
// Past the first, the doubts that bytes leave cost more than words do.
constexpr double kCoarsestBytes = 0.004, kCoarsestWords = 0.02;
// Later rows may lie this much further from the center than any in the sample.
constexpr double kHeadroom = 1.25;
constexpr std::size_t kTrialRows = 48;

// Calls `action` with each row of the sample, as placed, in doubles.
template <class Action>
void for_each_placed(const Layout& layout, const RowTable& rows, Indices sample,
                     const Action& action) {
  Buffer placed;
  placed.reserve(layout.stride);
  std::vector<double> values(layout.columns);
  for (const std::uint32_t slot : sample) {
    layout.place(rows.row(slot), rows.norm(slot), placed.data());
    layout.decode_doubles(placed.data(), values.data());
    action(values, placed.data());
  }
}

double squared_distance(std::span<const double> a, std::span<const double> b) {
  double total = 0;
  for (std::size_t k = 0; k < a.size(); ++k) total += (a[k] - b[k]) * (a[k] - b[k]);
  return total;
}

}  // namespace

bool Screen::suits(const Layout& layout) {
  const Metric::Kind kind = layout.metric.kind;
  return !is_bytes(layout.dtype) && layout.columns >= kFewestColumns &&
         (kind == Metric::Kind::kEuclidean || kind == Metric::Kind::kCosine);
}

Screen::Screen(const Layout& layout, std::vector<double> offsets, double gain, bool words)
    : isa_(layout.isa),
      doubles_(layout.dtype == Dtype::kFloat64),
      words_(words),
      width_(round_up(layout.columns + (layout.compares_directions() ? 1 : 0), kernel().step)),
      offsets_(std::move(offsets)),
      gain_(static_cast<float>(gain)),
      slack_(1 + static_cast<double>(layout.columns + 32) * std::numeric_limits<float>::epsilon()),
      codes_(width_ * (words ? 2 : 1), true) {
  if (layout.compares_directions()) offsets_.push_back(0);
  float_offsets_.resize(offsets_.size());
  if (!doubles_)
    std::ranges::transform(offsets_, float_offsets_.begin(),
                           [](double x) { return static_cast<float>(x); });
}

std::optional<Screen> Screen::fit(const Layout& layout, const RowTable& rows, Indices sample) {
  std::vector<double> low(layout.columns, HUGE_VAL), high(layout.columns, -HUGE_VAL);
  std::vector<double> center(layout.columns);
  for_each_placed(layout, rows, sample, [&](std::span<const double> values, const std::byte*) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      low[k] = std::min(low[k], values[k]);
      high[k] = std::max(high[k], values[k]);
      center[k] += values[k] / static_cast<double>(sample.size());
    }
  });
  double range = 0;
  for (std::size_t k = 0; k < high.size(); ++k) range = std::max(range, high[k] - low[k]);
  if (!(range > 255 / kLargestGain && range < 255 * kLargestGain)) return std::nullopt;
  Screen bytes(layout, std::move(low), 255 / range, false);
  if (bytes.is_finer(kCoarsestBytes, layout, rows, sample)) return bytes;

  double farthest = 0;
  for_each_placed(layout, rows, sample, [&](std::span<const double> values, const std::byte*) {
    farthest = std::max(farthest, squared_distance(values, center));
  });
  const double gain = kernels::WordKernels::kLongest / (kHeadroom * std::sqrt(farthest));
  Screen words(layout, std::move(center), gain, true);
  if (words.is_finer(kCoarsestWords, layout, rows, sample)) return words;
  return std::nullopt;
}

bool Screen::is_finer(double share, const Layout& layout, const RowTable& rows, Indices sample) {
  const std::size_t count = std::min(kTrialRows, sample.size());
  std::vector<std::uint32_t> trial(count), numbers(count), choices(count);
  for (std::size_t i = 0; i < count; ++i) trial[i] = sample[i * sample.size() / count];
  std::iota(numbers.begin(), numbers.end(), 0);
  codes_.grow(count);
  RowTable queries(query_stride(), true);
  queries.grow(count);
  Buffer scratch;
  scratch.reserve(layout.stride);
  std::size_t index = 0;
  for_each_placed(layout, rows, trial, [&](std::span<const double>, const std::byte* placed) {
    write(index, placed);
    prepare(placed, scratch.data(), queries, index++);
  });
  // Each row is nearest to itself, so its second is the one that counts.
  std::vector<kernels::Lowest> lowest(count);
  kernel().nearest({queries.side(numbers), codes_.side(numbers), width_}, choices.data(),
                   lowest.data());
  double moved = 0, apart = 0;
  for (std::size_t i = 0; i < count; ++i) {
    moved += queries.error_bound(i);
    apart += std::sqrt(lowest[i].second);
  }
  codes_ = RowTable(codes_.bytes(0).size(), true);
  return moved < share * apart;
}

template <class Code, class Kernels>
double Screen::quantize(const Kernels& kernels, const std::byte* placed, Code* code) const {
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
      lost += kernels.quantize(steps.data(), float_offsets_.data(), 1, run, code + begin);
    }
  } else {
    lost = kernels.quantize(reinterpret_cast<const float*>(placed), float_offsets_.data(),
                            static_cast<float>(gain_), count, code);
  }
  std::fill(code + count, code + width_, Code{0});
  // The floats are themselves rounded: by less than 1e-4 each if they fit bytes, and by less than
  // 0.01 in all if they are within the longest row of words.
  return std::sqrt(lost) * slack_ + 0.01 + 1e-4 * std::sqrt(static_cast<double>(count));
}

void Screen::write_words(const std::byte* placed, RowTable& table, std::size_t index) const {
  auto* code = reinterpret_cast<std::int16_t*>(table.row(index));
  table.error_bound(index) = quantize(isa_->words, placed, code);
  table.norm(index) = isa_->words.norm(code, width_);
  const double length = std::sqrt(table.norm(index));
  if (length <= kernels::WordKernels::kLongest) return;
  // The center stands in for a row whose scores could overflow.
  std::fill_n(code, width_, std::int16_t{0});
  table.norm(index) = 0;
  table.error_bound(index) += length * slack_;
}

void Screen::write(std::size_t slot, const std::byte* placed) {
  if (words_) return write_words(placed, codes_, slot);
  auto* code = reinterpret_cast<std::uint8_t*>(codes_.row(slot));
  codes_.error_bound(slot) = quantize(isa_->bytes, placed, code);
  codes_.norm(slot) = isa_->bytes.candidate_norm(code, width_);
}

void Screen::prepare(const std::byte* placed, std::byte* scratch, RowTable& queries,
                     std::size_t query) const {
  if (words_) return write_words(placed, queries, query);
  auto* code = reinterpret_cast<std::uint8_t*>(scratch);
  queries.error_bound(query) = quantize(isa_->bytes, placed, code);
  queries.norm(query) = isa_->bytes.prepare_query(code, width_, queries.row(query));
}

}  // namespace hedgerow
