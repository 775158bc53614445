#include "networks/problem.hpp"

#include <limits>

#include "support/parallel.hpp"
#include "support/prefetch.hpp"

namespace hedgerow::networks {

Problem::Problem(FeatureArrays features, const Shape& shape, const Loss& loss, const Inputs& inputs,
                 const Rows& rows, std::size_t views, Job& job)
    : features_(std::move(features), shape.table_rows),
      shape_(shape),
      loss_(loss),
      rows_(rows),
      views_(views),
      listed_(inputs.rows) {
  constexpr std::size_t kRowsAtOnce = 1024;
  const std::size_t count = inputs.rows, all = views * count;
  features_.check(inputs);
  require(all > 0 && count <= std::numeric_limits<std::uint32_t>::max() &&
              rows.weights.size() == count && rows.folds.size() == count &&
              rows.targets.size() == count * loss.targets(shape.outputs) &&
              rows.late.size() % all == 0 && rows.late.size() / all <= features_.curves().size() &&
              (rows.offsets.empty() || rows.offsets.size() == all * shape.outputs),
          "training rows");
  late_curves_ = rows.late.size() / all;
  const auto early = features_.curves().first(features_.curves().size() - late_curves_);
  blocks_.resize((count + kRowsAtOnce - 1) / kRowsAtOnce);
  parallel_for(job, blocks_.size(), [&](std::size_t block, int) {
    const std::size_t begin = block * kRowsAtOnce, end = std::min(count, begin + kRowsAtOnce);
    std::vector<double> values(features_.values());
    std::vector<Term> terms((end - begin) * most_terms());
    std::vector<std::size_t> starts{0};
    Term* out = terms.data();
    for (std::size_t row = begin; row < end; ++row) {
      features_.read(inputs, row, 1, nullptr, values.data());
      out = features_.list_marks(inputs, row, out);
      for (const Curve& curve : early) out = features_.list(curve, values[curve.source], out);
      starts.push_back(static_cast<std::size_t>(out - terms.data()));
    }
    blocks_[block].assign(terms.data(), out);
    for (std::size_t i = 0; i < end - begin; ++i) {
      listed_[begin + i] = std::span(blocks_[block]).subspan(starts[i], starts[i + 1] - starts[i]);
    }
  });
}

void Problem::prefetch(std::size_t network, std::size_t row) const {
  prefetch_all(listed_[row].data(), listed_[row].size());
  prefetch_all(late_values(network, row), late_curves_);
  prefetch_all(rows_.targets.data() + row * loss_.targets(shape_.outputs));
  prefetch_all(rows_.weights.data() + row);
}

kernels::SparseRows Problem::list(std::size_t network, std::span<const std::uint32_t> rows,
                                  std::uint64_t blanked, Listing& listing) const {
  const auto late = features_.curves().last(late_curves_);
  listing.terms.resize(kBlockRows * most_terms());
  listing.places.resize(kBlockRows * late.size());
  // A curve at a time, so that the rows' searches among its knots overlap.
  for (std::size_t c = 0; c < late.size(); ++c) {
    const double first = features_.arrays().knots[late[c].first_knot];
    const std::uint64_t missing = late[c].is_fine ? blanked : 0;
    std::array<double, kBlockRows> x{};
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::array shifts{first, kMissing};
      x[i] = late_values(network, rows[i])[c] + shifts[missing >> i & 1U];
    }
    const std::span<const double> values(x.data(), rows.size());
    features_.place(late[c], values, listing.places.data() + c * kBlockRows);
  }
  Term* out = listing.terms.data();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    out = std::ranges::copy(listed_[rows[i]], out).out;
    for (std::size_t c = 0; c < late.size(); ++c) {
      out = Features::list(late[c], listing.places[c * kBlockRows + i], out);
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
