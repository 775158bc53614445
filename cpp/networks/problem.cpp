#include "networks/problem.hpp"

#include <limits>

#include "support/parallel.hpp"
#include "support/prefetch.hpp"

namespace hedgerow::networks {
namespace {

constexpr std::uint32_t kNoMark = ~std::uint32_t{0};
// A packed place has its knot in the high bits, and its fraction in these.
constexpr std::uint32_t kFractionBits = 24, kWhole = 1U << kFractionBits;

// Writes the packed place of each `x`, so many apart.
void pack(const Features& features, const Curve& curve, std::span<const double> x,
          std::uint32_t* out, std::size_t stride) {
  std::array<Features::Place, Features::kMostRows> places{};
  features.place(curve, x, places.data());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto fraction = static_cast<std::uint32_t>(places[i].fraction * kWhole);
    out[i * stride] = (places[i].row - curve.first_row) * kWhole + std::min(fraction, kWhole - 1);
  }
}

Features::Place unpack(const Curve& curve, std::uint32_t packed) {
  return {curve.first_row + packed / kWhole, static_cast<float>(packed % kWhole) / kWhole};
}

}  // namespace

Problem::Problem(FeatureArrays features, const Shape& shape, const Loss& loss, const Inputs& inputs,
                 const Rows& rows, std::vector<LateValues> late, std::size_t views, Job& job)
    : features_(std::move(features), shape.table_rows),
      shape_(shape),
      loss_(loss),
      rows_(rows),
      views_(views),
      late_curves_(late.size()) {
  constexpr std::size_t kRowsAtOnce = Features::kMostRows;
  const std::size_t count = inputs.rows, all = views * count;
  const auto is_whole = [&](const LateValues& values) {
    return (values.size() == 1 || values.size() == views) &&
           std::ranges::all_of(values, [&](const Series& own) { return own.size() == count; });
  };
  features_.check(inputs);
  require(all > 0 && count <= std::numeric_limits<std::uint32_t>::max() &&
              rows.weights.size() == count && rows.folds.size() == count &&
              rows.targets.size() == count * loss.targets(shape.outputs) &&
              late.size() <= features_.curves().size() && std::ranges::all_of(late, is_whole) &&
              (rows.offsets.empty() || rows.offsets.size() == all * shape.outputs),
          "training rows");
  for (const Curve& curve : features_.curves())
    require(curve.knots < 1U << (32 - kFractionBits), "knots");
  early_width_ = features_.code_columns() + features_.curves().size() - late_curves_;
  const auto for_blocks = [&](const auto& place) {
    parallel_for(job, (count + kRowsAtOnce - 1) / kRowsAtOnce, [&](std::size_t block, int) {
      place(block * kRowsAtOnce, std::min(kRowsAtOnce, count - block * kRowsAtOnce));
    });
  };
  // A view at a time, so that its values are freed before the next takes up memory.
  late_.reserve(all * late_curves_);
  for (std::size_t view = 0; view < views && !late.empty(); ++view) {
    late_.resize(late_.size() + count * late_curves_);
    for_blocks([&](std::size_t begin, std::size_t size) { place_late(late, view, begin, size); });
    for (LateValues& values : late) {
      if (values.size() == views) values[view] = Series();
    }
  }
  early_.resize(count * early_width_);
  for_blocks([&](std::size_t begin, std::size_t size) { place_early(inputs, begin, size); });
}

void Problem::place_early(const Inputs& inputs, std::size_t begin, std::size_t count) {
  const std::size_t codes = features_.code_columns();
  std::uint32_t* out = early_.data() + begin * early_width_;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < codes; ++j) {
      const std::int32_t code = inputs.codes[(begin + i) * codes + j];
      out[i * early_width_ + j] =
          code < 0 ? kNoMark
                   : static_cast<std::uint32_t>(
                         features_.arrays().marks[static_cast<std::size_t>(code)]);
    }
  }
  std::vector<double> values(count * features_.values());
  features_.read(inputs, begin, count, nullptr, values.data());
  for (std::size_t j = codes; j < early_width_; ++j) {
    const Curve& curve = features_.curves()[j - codes];
    pack(features_, curve, std::span(values).subspan(curve.source * count, count), out + j,
         early_width_);
  }
}

void Problem::place_late(const std::vector<LateValues>& late, std::size_t view, std::size_t begin,
                         std::size_t count) {
  std::array<double, Features::kMostRows> x{};
  for (std::size_t c = 0; c < late_curves_; ++c) {
    const Curve& curve = features_.curves().last(late_curves_)[c];
    const double first = features_.arrays().knots[curve.first_knot];
    const Series& values = late[c][view % late[c].size()];
    for (std::size_t i = 0; i < count; ++i) x[i] = values[begin + i] + first;
    pack(features_, curve, std::span(x).first(count), &late_[seen(view, begin) * late_curves_ + c],
         late_curves_);
  }
}

void Problem::prefetch(std::size_t network, std::size_t row) const {
  prefetch_all(early_of(row), early_width_);
  prefetch_all(late_of(network, row), late_curves_);
  prefetch_all(rows_.targets.data() + row * loss_.targets(shape_.outputs));
  prefetch_all(rows_.weights.data() + row);
}

kernels::SparseRows Problem::list(std::size_t network, std::span<const std::uint32_t> rows,
                                  std::uint64_t blanked, Listing& listing) const {
  const std::span curves = features_.curves(), late = curves.last(late_curves_);
  const std::span early = curves.first(curves.size() - late.size());
  const std::size_t codes = features_.code_columns();
  listing.terms.resize(kBlockRows * most_terms());
  Term* out = listing.terms.data();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint32_t* packed = early_of(rows[i]);
    for (std::size_t j = 0; j < codes; ++j, ++packed) {
      *out = {*packed, 1};
      out += *packed != kNoMark ? 1 : 0;
    }
    for (const Curve& curve : early) {
      out = Features::list(curve, unpack(curve, *packed++), out);
    }
    packed = late_of(network, rows[i]);
    for (const Curve& curve : late) {
      const std::array places{*packed++, curve.knots * kWhole};
      out =
          Features::list(curve, unpack(curve, places[blanked >> i & unsigned{curve.is_fine}]), out);
    }
    listing.starts[i + 1] = static_cast<std::uint32_t>(out - listing.terms.data());
  }
  return {listing.terms.data(), listing.starts.data(), rows.size()};
}

void Problem::add_offsets(std::size_t network, std::size_t row, float* raw) const {
  if (rows_.offsets.empty()) return;
  const float* offsets = rows_.offsets.data() + seen(network, row) * shape_.outputs;
  for (std::size_t k = 0; k < shape_.outputs; ++k) raw[k] += offsets[k];
}

}  // namespace hedgerow::networks
