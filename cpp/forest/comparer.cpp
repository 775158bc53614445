#include "forest/comparer.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

namespace hedgerow {
namespace {

constexpr std::size_t kFewSurvivors = 4;

// Whether the first few columns of two float rows differ by so much that no square underflows.
bool differ_plainly(const Layout& layout, const std::byte* a, const std::byte* b) {
  const auto differ = [&]<class T>(const T* first, const T* second) {
    T total = 0;
    for (std::size_t k = 0; k < 16 / sizeof(T); ++k) total += std::abs(first[k] - second[k]);
    return total > 1e-12;
  };
  return layout.dtype == Dtype::kFloat32
             ? differ(reinterpret_cast<const float*>(a), reinterpret_cast<const float*>(b))
             : differ(reinterpret_cast<const double*>(a), reinterpret_cast<const double*>(b));
}

double byte_cosine(double squared_distance, double a_squared, double b_squared) {
  if (a_squared == 0 || b_squared == 0) return a_squared == b_squared ? 0 : 1;
  const double dot = (a_squared + b_squared - squared_distance) / 2;
  return std::max(0.0, 1 - dot / std::sqrt(a_squared * b_squared));
}

}  // namespace

void Comparer::nearest(Indices queries, Indices candidates, std::uint32_t* choices) {
  pairs_ += queries.size() * candidates.size();
  if (queries_.screen() != nullptr) {
    screen(queries, candidates, nullptr, choices);
  } else {
    choose_exactly(queries, candidates, choices);
  }
}

std::span<const Comparer::Hit> Comparer::nearest_and_hits(Indices queries, Indices candidates,
                                                          const double* limits,
                                                          std::uint32_t* choices) {
  pairs_ += queries.size() * candidates.size();
  hits_.clear();
  if (queries_.screen() != nullptr) {
    screen(queries, candidates, limits, choices);
  } else {
    collect_exactly(queries, candidates, limits, choices);
  }
  return hits_;
}

void Comparer::nearest_in_runs(Indices queries, const kernels::Run* runs, std::uint32_t* choices) {
  for (std::size_t i = 0; i < queries.size(); ++i) pairs_ += runs[i].count;
  queries_.layout().kernel->nearest_in_runs(block(queries, {}), runs, choices);
}

bool Comparer::is_narrow() const {
  return row_bytes() <= kernels::Kernel::kMaxRunBytes && is_direct() &&
         queries_.screen() == nullptr &&
         queries_.layout().dtype == queries_.points().layout().dtype;
}

const RowTable& Comparer::first_read() const {
  return queries_.screen() != nullptr ? queries_.screen()->codes() : queries_.points().rows();
}

void Comparer::prefetch(Indices candidates) const {
  constexpr std::size_t kMostRows = 64;
  const Indices some = candidates.first(std::min(candidates.size(), kMostRows));
  prefetch_norms(some);
  prefetch_rows(some);
}

void Comparer::prefetch_norms(Indices candidates) const {
  if (queries_.screen() == nullptr && !queries_.layout().uses_norms()) return;
  const RowTable& table = first_read();
  for (const Slot slot : candidates) table.prefetch_norm(slot);
}

void Comparer::prefetch_rows(Indices candidates) const {
  const RowTable& table = first_read();
  for (const Slot slot : candidates) table.prefetch(slot);
}

const double* Comparer::scores(Query query, Indices candidates) {
  std::uint32_t choice = 0;
  score_exactly({&query, 1}, candidates, &choice);
  return scores_.data();
}

bool Comparer::coincides(Query query, Slot slot) {
  const Layout& layout = queries_.layout();
  if (!is_bytes(layout.dtype) && is_narrow() && !layout.compares_directions() &&
      differ_plainly(layout, queries_.rows().row(query), queries_.points().rows().row(slot))) {
    return false;
  }
  if (const Screen* grid = queries_.screen()) {
    const double errors = queries_.codes().error_bound(query) + grid->codes().error_bound(slot);
    if (*score_codes(query, {&slot, 1}) > grid->reach(1, errors)) return false;
  }
  return score(query, slot) == 0;
}

// Whether the kernel's scores are the metric's.
bool Comparer::is_direct() const {
  const Layout& layout = queries_.layout();
  return layout.metric.kind != Metric::Kind::kCustom && !layout.is_byte_cosine();
}

kernels::Block Comparer::block(Indices queries, Indices candidates) {
  const Points& points = queries_.points();
  const Layout& layout = queries_.layout();
  if (layout.dtype == points.layout().dtype) {
    return {queries_.rows().side(queries), points.rows().side(candidates), layout.width,
            std::exchange(ahead_, {})};
  }
  if (!widened_) widened_.emplace(layout);
  widened_->grow(candidates.size());
  widened_slots_.resize(candidates.size());
  for (Slot c = 0; c < candidates.size(); ++c) {
    widened_->copy(c, points, candidates[c]);
    widened_slots_[c] = c;
  }
  return {queries_.rows().side(queries), widened_->rows().side(widened_slots_), layout.width};
}

void Comparer::choose_exactly(Indices queries, Indices candidates, std::uint32_t* choices) {
  if (is_direct()) {
    grow_to(lowest_, queries.size());
    queries_.layout().kernel->nearest(block(queries, candidates), choices, lowest_.data());
  } else {
    score_exactly(queries, candidates, choices);
  }
}

void Comparer::score_exactly(Indices queries, Indices candidates, std::uint32_t* choices) {
  const Layout& layout = queries_.layout();
  const std::size_t count = queries.size();
  grow_to(scores_, count * candidates.size());
  grow_to(lowest_, count);
  if (layout.metric.kind == Metric::Kind::kCustom) {
    score_custom(queries, candidates);
  } else {
    layout.kernel->scores(block(queries, candidates), choices, lowest_.data(), scores_.data());
    if (is_direct()) return;
    turn_into_cosines(queries, candidates);
  }
  for (std::size_t q = 0; q < count; ++q) {
    std::uint32_t best = 0;
    for (std::uint32_t c = 1; c < candidates.size(); ++c) {
      if (scores_[c * count + q] < scores_[best * count + q]) best = c;
    }
    choices[q] = best;
    lowest_[q].first = scores_[best * count + q];
  }
}

void Comparer::score_custom(Indices queries, Indices candidates) {
  const Points& points = queries_.points();
  const Layout& layout = queries_.layout();
  std::vector<double> query(layout.columns);
  std::vector<double> stored(layout.columns);
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    points.layout().decode_doubles(points.rows().row(candidates[c]), stored.data());
    for (std::size_t q = 0; q < queries.size(); ++q) {
      layout.decode_doubles(queries_.rows().row(queries[q]), query.data());
      const double score = query == stored ? 0 : layout.metric.function(query, stored);
      if (!std::isfinite(score) || score < 0) {
        throw std::invalid_argument("metric must return a finite number of at least 0, got " +
                                    std::to_string(score));
      }
      scores_[c * queries.size() + q] = score;
    }
  }
}

void Comparer::turn_into_cosines(Indices queries, Indices candidates) {
  double* score = scores_.data();
  for (const Slot slot : candidates) {
    const double length = queries_.points().rows().squared_length(slot);
    for (const Query query : queries) {
      *score = byte_cosine(*score, queries_.rows().squared_length(query), length);
      ++score;
    }
  }
}

void Comparer::collect_exactly(Indices queries, Indices candidates, const double* limits,
                               std::uint32_t* choices) {
  score_exactly(queries, candidates, choices);
  const std::size_t count = queries.size();
  for (std::size_t q = 0; q < count; ++q) {
    const double limit = limits[queries[q]];
    if (scores_[choices[q] * count + q] > limit) continue;
    for (std::uint32_t c = 0; c < candidates.size(); ++c) {
      const double score = scores_[c * count + q];
      if (score <= limit) hits_.push_back({queries[q], c, score});
    }
  }
}

kernels::Block Comparer::code_block(Indices queries, Indices candidates) {
  const Screen& grid = *queries_.screen();
  return {queries_.codes().side(queries), grid.codes().side(candidates), grid.width(),
          std::exchange(ahead_, {})};
}

const double* Comparer::score_codes(Query query, Indices candidates) {
  grow_to(code_scores_, candidates.size());
  std::uint32_t choice = 0;
  kernels::Lowest lowest{};
  queries_.screen()->kernel().scores(code_block({&query, 1}, candidates), &choice, &lowest,
                                     code_scores_.data());
  return code_scores_.data();
}

// Compares the codes, then computes exactly only what they leave open. `limits` may be null.
void Comparer::screen(Indices queries, Indices candidates, const double* limits,
                      std::uint32_t* choices) {
  const kernels::Kernel& kernel = queries_.screen()->kernel();
  grow_to(code_lowest_, queries.size());
  // With limits, most queries need the scores of all their candidates. Without, few do.
  if (limits != nullptr) {
    grow_to(code_scores_, queries.size() * candidates.size());
    kernel.scores(code_block(queries, candidates), choices, code_lowest_.data(),
                  code_scores_.data());
  } else {
    kernel.nearest(code_block(queries, candidates), choices, code_lowest_.data());
  }
  find_doubts(queries, candidates, limits, choices);
  const auto decide = [&](Indices some, Indices among, std::uint32_t* out) {
    limits != nullptr ? collect_exactly(some, among, limits, out)
                      : choose_exactly(some, among, out);
  };
  hard_.clear();
  hard_queries_.clear();
  for (std::size_t i = 0; i < doubts_.size(); ++i) {
    const auto [q, first, count] = doubts_[i];
    if (limits != nullptr && i + 1 < doubts_.size())
      queries_.rows().prefetch(queries[doubts_[i + 1].query]);
    if (count > kFewSurvivors + candidates.size() / 3) {
      hard_.push_back(q);  // Full tiles are faster than so many single pairs.
      hard_queries_.push_back(queries[q]);
      continue;
    }
    const Indices positions = Indices(survivors_).subspan(first, count);
    for (std::size_t s = 0; s < count; ++s) survivor_slots_[s] = candidates[positions[s]];
    const std::size_t earlier_hits = hits_.size();
    decide(queries.subspan(q, 1), Indices(survivor_slots_).first(count), &choices[q]);
    choices[q] = positions[choices[q]];
    for (Hit& hit : std::span(hits_).subspan(earlier_hits)) hit.position = positions[hit.position];
  }
  if (hard_.empty()) return;
  hard_choices_.resize(hard_.size());
  decide(hard_queries_, candidates, hard_choices_.data());
  for (std::size_t i = 0; i < hard_.size(); ++i) choices[hard_[i]] = hard_choices_[i];
}

void Comparer::find_doubts(Indices queries, Indices candidates, const double* limits,
                           const std::uint32_t* choices) {
  const Screen& grid = *queries_.screen();
  const std::size_t count = queries.size();
  grow_to(bounds_, count);
  grow_to(error_bounds_, candidates.size());
  grow_to(survivors_, count * candidates.size() + 1);
  grow_to(survivor_slots_, candidates.size());
  double loosest = 0;
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    error_bounds_[c] = grid.codes().error_bound(candidates[c]);
    loosest = std::max(loosest, error_bounds_[c]);
  }
  doubts_.clear();
  std::uint32_t end = 0;
  for (std::uint32_t q = 0; q < count; ++q) {
    const Query query = queries[q];
    const kernels::Lowest lowest = code_lowest_[q];
    const double own = queries_.codes().error_bound(query);
    const double nearest = std::sqrt(lowest.first);
    bounds_[q] = grid.bounds(nearest, own + loosest);
    const double best = nearest + own + error_bounds_[choices[q]];
    const double wanted = limits != nullptr ? std::sqrt(limits[query]) * grid.gain() : 0;
    const bool may_hit = limits != nullptr && lowest.first <= grid.reach(wanted, own + loosest);
    if (!may_hit && lowest.second > grid.reach(best, own + loosest)) continue;

    const double steps = std::max(best, wanted);
    const double* scores = limits != nullptr ? &code_scores_[q] : score_codes(query, candidates);
    const std::size_t pitch = limits != nullptr ? count : 1;
    const std::uint32_t first = end;
    for (std::uint32_t c = 0; c < candidates.size(); ++c) {
      survivors_[end] = c;
      end += scores[c * pitch] > grid.reach(steps, own + error_bounds_[c]) ? 0 : 1;
    }
    if (!may_hit && end - first <= 1) continue;
    doubts_.push_back({q, first, end - first});
    if (limits != nullptr || end - first > kFewSurvivors) continue;
    queries_.rows().prefetch(query);
    for (const std::uint32_t c : Indices(survivors_).subspan(first, end - first))
      queries_.points().rows().prefetch(candidates[c]);
  }
}

}  // namespace hedgerow
