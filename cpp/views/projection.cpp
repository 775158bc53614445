#include "views/projection.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>

#include "kernels/widest.hpp"
#include "views/vector_math.hpp"

namespace hedgerow::views {
namespace {

constexpr std::size_t kKnots = Weights::kKnots, kSegments = kKnots + 1;
// A missing number takes one more line, as if it were 1.
constexpr std::size_t kLines = kSegments + 1;
constexpr std::size_t kRowsAtOnce = 48;
constexpr std::size_t kNarrow = 48;  // three views of 16, the usual ones beside networks
// So many numbers are mostly flags or counts, which are mostly at their usual value.
constexpr std::size_t kManyNumbers = 32;

void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

Weights checked(const Weights& weights) {
  const std::size_t numbers = weights.sources.size(), size = weights.bias.size();
  require(size > 0 && size % kLanes == 0 && weights.centers.size() == numbers &&
              weights.spreads.size() == numbers && weights.knots.size() == numbers * kKnots &&
              weights.intercepts.size() == numbers * kSegments * size &&
              weights.slopes.size() == numbers * kSegments * size &&
              weights.missing.size() == numbers * size && weights.categories.size() % size == 0 &&
              weights.dense.size() % size == 0 && weights.sparse.size() % size == 0,
          "the weights of the views have shapes that disagree");
  return weights;
}

// Rows that straddle cache lines take a quarter longer to add. Large arrays are not worth a copy.
std::span<const float> on_lines(std::span<const float> rows, AlignedVector<float>& copy) {
  constexpr std::size_t kMostBytes = std::size_t{8} << 20U;
  if (rows.size_bytes() > kMostBytes) return rows;
  copy.assign(rows.begin(), rows.end());
  return copy;
}

// Moves the numbers that add something to the front, with no branch. Returns how many they are.
std::size_t drop_zeros(float* t, std::uint32_t* places, std::size_t count) {
  std::size_t kept = 0;
  for (std::size_t j = 0; j < count; ++j) {
    const std::uint32_t place = places[j];
    t[kept] = t[j];
    places[kept] = place;
    kept += place % 4 != 0 ? 1 : 0;
  }
  return kept;
}

void round_to_bytes(const float* sums, std::size_t count, std::int8_t* out) {
  for (std::size_t k = 0; k < count; ++k) {
    float value = sums[k] + 128.5F;
    value = value > 1.0F ? value : 1.0F;  // Overflow can make NaN, which ends here.
    value = value < 255.0F ? value : 255.0F;
    out[k] = static_cast<std::int8_t>(static_cast<std::int32_t>(value) - 128);
  }
}

}  // namespace

Projection::Projection(const Weights& weights)
    : weights_(checked(weights)),
      matrix_(&kernels::active().matrix),
      dense_(weights.dense, width()) {
  const std::size_t numbers = weights.sources.size();
  for (std::size_t j = 0; j < numbers; ++j) {
    require(weights.sources[j] >= 0 && weights.spreads[j] > 0, "a number has no column or spread");
    least_columns_ = std::max(least_columns_, static_cast<std::size_t>(weights.sources[j]) + 1);
    are_in_order_ &= static_cast<std::size_t>(weights.sources[j]) == j;
  }
  lay_out_numbers();
  lay_out_period();
  weights_.categories = on_lines(weights.categories, categories_);
  weights_.sparse = on_lines(weights.sparse, sparse_);
  is_narrow_ = width() == kNarrow && weights.dense.empty() && weights.sparse.empty();
}

void Projection::lay_out_numbers() {
  const std::size_t size = width();
  lines_.resize(weights_.sources.size() * kLines * 2 * size);
  require(lines_.size() < std::size_t{1} << 30U, "the views have too many weights");
  intercept_bits_.resize(weights_.sources.size());
  float* out = lines_.data();
  for (std::size_t j = 0; j < weights_.sources.size(); ++j) {
    for (std::size_t line = j * kSegments; line < (j + 1) * kSegments; ++line) {
      const auto intercept = weights_.intercepts.subspan(line * size, size);
      out = std::ranges::copy(weights_.slopes.subspan(line * size, size), out).out;
      out = std::ranges::copy(intercept, out).out;
      const bool has_intercept = std::ranges::any_of(intercept, [](float x) { return x != 0; });
      intercept_bits_[j] |= std::uint32_t{has_intercept} << (line % kSegments);
    }
    out = std::ranges::copy(weights_.missing.subspan(j * size, size), out).out + size;
  }
}

// Padding would waste much of a short row's vectors, and a long row's period would crowd the cache.
void Projection::lay_out_period() {
  const std::size_t numbers = weights_.sources.size();
  stride_ = numbers < 2 * kLanes ? numbers : padded(numbers);
  period_ = std::lcm(stride_, kLanes);
  knots_.resize(kKnots * period_);
  intercept_bits_.resize(period_);
  for (std::size_t i = 0; i < period_; ++i) {
    const std::size_t j = std::min(i % stride_, numbers - 1);
    centers_.push_back(weights_.centers[j]);
    gains_.push_back(1 / weights_.spreads[j]);
    first_places_.push_back(static_cast<std::uint32_t>(j * kLines * 2 * width()));
    intercept_bits_[i] = intercept_bits_[j];
    for (std::size_t k = 0; k < kKnots; ++k)
      knots_[k * period_ + i] = weights_.knots[j * kKnots + k];
  }
}

void Projection::check(const Inputs& inputs) const {
  require(inputs.numbers.columns >= least_columns_ &&
              inputs.dense.columns * width() == weights_.dense.size(),
          "the rows are not ones that the views were made for");
  require(inputs.has_sparse_within(weights_.sparse.size() / width()),
          "the sparse rows are malformed, or not ones that the views were made for");
}

// Finds the factor and the place of each number of some rows. Each step takes all the rows, since
// one row's steps wait for each other.
template <class Number>
void Projection::bend_numbers(const Number* cells, std::size_t columns, std::size_t count,
                              Scratch& scratch) const {
  const std::size_t numbers = weights_.sources.size(), stride = stride_, period = period_;
  const std::size_t total = padded(count * stride);
  const std::int32_t* sources = weights_.sources.data();
  const double *centers = centers_.data(), *gains = gains_.data();
  float* __restrict t = scratch.bent.data();
  std::uint32_t* __restrict places = scratch.places.data();
  std::fill_n(t, total, 0.0F);
  const auto standardize = [&](const Number* from, std::size_t size, float* to,
                               const auto& source_of) {
    for (std::size_t j = 0; j < size; ++j) {
      to[j] = static_cast<float>((from[source_of(j)] - centers[j]) * gains[j]);
    }
  };
  const auto same = [](std::size_t j) { return j; };
  if (are_in_order_ && columns == stride) {
    for (std::size_t first = 0; first < count * stride; first += period) {
      standardize(cells + first, std::min(period, count * stride - first), t + first, same);
    }
  } else {
    const auto listed = [&](std::size_t j) { return static_cast<std::size_t>(sources[j]); };
    for (std::size_t i = 0; i < count; ++i) {
      are_in_order_ ? standardize(cells + i * columns, numbers, t + i * stride, same)
                    : standardize(cells + i * columns, numbers, t + i * stride, listed);
    }
  }
  for (std::size_t k = 0; k < total; ++k) {
    const float x = t[k], bent = asinh(std::max(std::min(x, 1e18F), -1e18F));
    t[k] = std::isnan(x) ? x : bent;
  }
  const float* knots = knots_.data();
  const std::uint32_t *intercept_bits = intercept_bits_.data(),
                      *first_places = first_places_.data();
  const auto line_size = static_cast<std::uint32_t>(2 * width());
  for (std::size_t first = 0; first < total; first += period) {
    for (std::size_t j = 0, size = std::min(period, total - first); j < size; ++j) {
      const float x = t[first + j];
      std::uint32_t segment = 0;
      for (std::size_t k = 0; k < kKnots; ++k) segment += knots[k * period + j] <= x;
      segment = std::isnan(x) ? std::uint32_t{kSegments} : segment;
      const std::uint32_t terms = x != 0 ? 1 + (intercept_bits[j] >> segment & 1U) : 0;
      places[first + j] = first_places[j] + segment * line_size + terms;
      t[first + j] = std::isnan(x) ? 1 : x;
    }
  }
}

// Where a row's sums fit in a few registers, adding every term is faster than listing those that
// count.
template <std::size_t Width>
void Projection::add_narrow(const Inputs& inputs, std::size_t begin, std::size_t count,
                            Scratch& scratch) const {
  const std::size_t numbers = weights_.sources.size(), stride = stride_;
  const std::size_t columns = inputs.code_columns;
  const std::span<const float> categories = weights_.categories;
  const float *lines = lines_.data(), *bias = weights_.bias.data();
  static constexpr std::array<float, Width> kZeros{};
  for (std::size_t i = 0; i < count; ++i) {
    float* t = scratch.bent.data() + i * stride;
    std::uint32_t* places = scratch.places.data() + i * stride;
    const std::size_t kept = numbers < kManyNumbers ? numbers : drop_zeros(t, places, numbers);
    float sums[Width];
    std::copy_n(bias, Width, sums);
    for (std::size_t j = 0; j < kept; ++j) {
      const float *slope = lines + (places[j] & ~3U), factor = t[j];
      for (std::size_t k = 0; k < Width; ++k) sums[k] += factor * slope[k] + slope[Width + k];
    }
    for (const std::int32_t code : std::span(inputs.codes + (begin + i) * columns, columns)) {
      const std::size_t start = static_cast<std::uint32_t>(code) * Width;
      const float* row = start < categories.size() ? categories.data() + start : kZeros.data();
      for (std::size_t k = 0; k < Width; ++k) sums[k] += row[k];
    }
    std::copy_n(sums, Width, scratch.sums.data() + i * Width);
  }
}

// Lists the rows of weights that the numbers of the row at this place in the block add, with their
// factors. Returns how many.
std::size_t Projection::list_numbers(std::size_t place, Strip strip, Scratch& scratch) const {
  const std::size_t numbers = weights_.sources.size(), size = width();
  const float *t = scratch.bent.data() + place * stride_,
              *lines = lines_.data() + (numbers > 0 ? strip.first : 0);
  const std::uint32_t* places = scratch.places.data() + place * stride_;
  const float** terms = scratch.terms.data();
  float* factors = scratch.factors.data();
  std::size_t count = 0;
  for (std::size_t j = 0; j < numbers; ++j) {
    // Each term is written, and kept only if it adds something: a branch would be mispredicted.
    const std::uint32_t own = places[j] % 4;
    const float* slope = lines + (places[j] - own);
    terms[count] = slope;
    terms[count + 1] = slope + size;
    factors[count] = t[j];
    factors[count + 1] = 1;
    count += own;
  }
  return count;
}

void Projection::add_others(const Inputs& inputs, std::size_t begin, std::size_t place, Strip strip,
                            Scratch& scratch) const {
  const std::size_t row = begin + place, size = width(), columns = inputs.code_columns;
  const auto first = static_cast<std::size_t>(inputs.starts.empty() ? 0 : inputs.starts[row]);
  const auto last = static_cast<std::size_t>(inputs.starts.empty() ? 0 : inputs.starts[row + 1]);
  const std::size_t most = 2 * weights_.sources.size() + columns + last - first;
  if (scratch.terms.size() < most) {
    scratch.factors.resize(most);
    scratch.terms.resize(most);
  }
  std::size_t count = list_numbers(place, strip, scratch);
  const float** terms = scratch.terms.data();
  float* factors = scratch.factors.data();
  const std::span<const float> categories = weights_.categories;
  for (const std::int32_t code : std::span(inputs.codes + row * columns, columns)) {
    const std::size_t start = static_cast<std::uint32_t>(code) * size;
    const bool is_known = start < categories.size();
    terms[count] = categories.data() + (is_known ? start + strip.first : 0);
    factors[count] = 1;
    count += is_known ? 1 : 0;
  }
  for (std::size_t i = first; i < last; ++i) {
    terms[count] =
        weights_.sparse.data() + static_cast<std::size_t>(inputs.indices[i]) * size + strip.first;
    factors[count++] = inputs.values[i];
  }
  if (count > 0)
    matrix_->add_rows(terms, factors, count, strip.size, scratch.sums.data() + place * strip.size);
}

void Projection::apply(const Inputs& inputs, std::size_t begin, std::size_t count, Strip strip,
                       std::int8_t* out, Scratch& scratch) const {
  const std::size_t size = strip.size;
  const bool is_narrow = is_narrow_ && size == kNarrow;
  const std::size_t most = std::min(count, kRowsAtOnce);
  scratch.sums.resize(most * size);
  scratch.bent.resize(padded(most * stride_));
  scratch.places.resize(padded(most * stride_));
  kernels::with_widest_vectors([&](auto) {
    const auto& [floats, doubles, columns] = inputs.numbers;
    for (std::size_t first = begin; first < begin + count; first += kRowsAtOnce) {
      const std::size_t some = std::min(kRowsAtOnce, begin + count - first);
      float* sums = scratch.sums.data();
      const float* bias = weights_.bias.data() + strip.first;
      for (std::size_t i = 0; i < some && !is_narrow; ++i) {
        for (std::size_t k = 0, end = size; k < end; k += kLanes) {
          std::copy_n(bias + k, kLanes, sums + i * end + k);
        }
      }
      if (inputs.dense.columns > 0)
        dense_.add(inputs.dense, first, some, strip, sums, scratch.dense);
      if (floats != nullptr) bend_numbers(floats + first * columns, columns, some, scratch);
      if (doubles != nullptr) bend_numbers(doubles + first * columns, columns, some, scratch);
      if (is_narrow) add_narrow<kNarrow>(inputs, first, some, scratch);
      for (std::size_t i = 0; i < some && !is_narrow; ++i)
        add_others(inputs, first, i, strip, scratch);
      round_to_bytes(sums, some * size, out + (first - begin) * size);
    }
  });
}

}  // namespace hedgerow::views
