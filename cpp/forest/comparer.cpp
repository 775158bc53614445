#include "forest/comparer.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace hedgerow {
namespace {

double byte_cosine(double squared_distance, double a_squared, double b_squared) {
  if (a_squared == 0 || b_squared == 0) return a_squared == b_squared ? 0 : 1;
  const double dot = (a_squared + b_squared - squared_distance) / 2;
  return std::max(0.0, 1 - dot / std::sqrt(a_squared * b_squared));
}

}  // namespace

void Comparer::nearest(Indices queries, Indices candidates, std::uint32_t* choices) {
  pairs_ += queries.size() * candidates.size();
  if (probes_.screen() != nullptr) {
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
  if (probes_.screen() != nullptr) {
    screen(queries, candidates, limits, choices);
  } else {
    collect_exactly(queries, candidates, limits, choices);
  }
  return hits_;
}

const double* Comparer::scores(Probe probe, Indices candidates) {
  std::uint32_t choice = 0;
  score_exactly({&probe, 1}, candidates, &choice);
  return scores_.data();
}

bool Comparer::coincides(Probe probe, Slot slot) {
  if (const Screen* grid = probes_.screen()) {
    std::uint32_t choice = 0;
    score_codes({&probe, 1}, {&slot, 1}, &choice);
    const double notes = probes_.codes().note(probe) + grid->codes().note(slot);
    if (code_scores_[0] > grid->reach(1, notes)) return false;
  }
  return score(probe, slot) == 0;
}

// Whether the kernel's scores are the metric's.
bool Comparer::is_direct() const {
  const Layout& layout = probes_.layout();
  return layout.metric.kind != Metric::Kind::kCustom && !layout.is_byte_cosine();
}

kernels::Block Comparer::block(Indices queries, Indices candidates) {
  const Points& points = probes_.points();
  const Layout& layout = probes_.layout();
  if (layout.dtype == points.layout().dtype) {
    return {probes_.rows().side(queries), points.rows().side(candidates), layout.width};
  }
  if (!widened_) widened_.emplace(layout);
  widened_->grow(candidates.size());
  widened_slots_.resize(candidates.size());
  for (Slot c = 0; c < candidates.size(); ++c) {
    widened_->copy(c, points, candidates[c]);
    widened_slots_[c] = c;
  }
  return {probes_.rows().side(queries), widened_->rows().side(widened_slots_), layout.width};
}

void Comparer::choose_exactly(Indices queries, Indices candidates, std::uint32_t* choices) {
  if (is_direct()) {
    probes_.layout().kernel->nearest(block(queries, candidates), choices);
  } else {
    score_exactly(queries, candidates, choices);
  }
}

void Comparer::score_exactly(Indices queries, Indices candidates, std::uint32_t* choices) {
  const Layout& layout = probes_.layout();
  const std::size_t count = queries.size();
  grow_to(scores_, count * candidates.size());
  if (layout.metric.kind == Metric::Kind::kCustom) {
    score_custom(queries, candidates);
  } else {
    grow_to(lowest_, count);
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
  }
}

void Comparer::score_custom(Indices queries, Indices candidates) {
  const Points& points = probes_.points();
  const Layout& layout = probes_.layout();
  std::vector<double> query(layout.columns);
  std::vector<double> stored(layout.columns);
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    points.layout().decode_doubles(points.rows().row(candidates[c]), stored.data());
    for (std::size_t q = 0; q < queries.size(); ++q) {
      layout.decode_doubles(probes_.rows().row(queries[q]), query.data());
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
    const double length = probes_.points().rows().note(slot);
    for (const Probe probe : queries) {
      *score = byte_cosine(*score, probes_.rows().note(probe), length);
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

void Comparer::score_codes(Indices queries, Indices candidates, std::uint32_t* choices) {
  const Screen& grid = *probes_.screen();
  grow_to(code_scores_, queries.size() * candidates.size());
  grow_to(code_lowest_, queries.size());
  probes_.layout().isa->bytes.squared.scores(
      {probes_.codes().side(queries), grid.codes().side(candidates), grid.width()}, choices,
      code_lowest_.data(), code_scores_.data());
}

// Compares the codes, then computes exactly only what they leave open. `limits` may be null.
void Comparer::screen(Indices queries, Indices candidates, const double* limits,
                      std::uint32_t* choices) {
  const Screen& grid = *probes_.screen();
  const RowTable& codes = grid.codes();
  const std::size_t count = queries.size();
  score_codes(queries, candidates, choices);
  double loosest = 0;
  for (const Slot slot : candidates) loosest = std::max(loosest, codes.note(slot));

  const auto decide = [&](Indices some, Indices among, std::uint32_t* out) {
    limits != nullptr ? collect_exactly(some, among, limits, out)
                      : choose_exactly(some, among, out);
  };
  hard_.clear();
  hard_probes_.clear();
  for (std::uint32_t q = 0; q < count; ++q) {
    const Probe probe = queries[q];
    const kernels::Lowest lowest = code_lowest_[q];
    const double own = probes_.codes().note(probe);
    const double best = std::sqrt(lowest.first) + own + codes.note(candidates[choices[q]]);
    const double wanted = limits != nullptr ? std::sqrt(limits[probe]) * grid.gain() : 0;
    const bool may_hit = limits != nullptr && lowest.first <= grid.reach(wanted, own + loosest);
    if (!may_hit && lowest.second > grid.reach(best, own + loosest)) continue;

    const double steps = std::max(best, wanted);
    const double cut = grid.reach(steps, own + loosest);
    survivors_.clear();
    survivor_slots_.clear();
    for (std::uint32_t c = 0; c < candidates.size(); ++c) {
      const double score = code_scores_[c * count + q];
      if (score > cut || score > grid.reach(steps, own + codes.note(candidates[c]))) continue;
      survivors_.push_back(c);
      survivor_slots_.push_back(candidates[c]);
    }
    if (!may_hit && survivors_.size() == 1) continue;
    if (survivors_.size() > 4 + candidates.size() / 3) {
      hard_.push_back(q);  // Full tiles are faster than so many single pairs.
      hard_probes_.push_back(probe);
      continue;
    }
    const std::size_t earlier_hits = hits_.size();
    decide({&probe, 1}, survivor_slots_, &choices[q]);
    choices[q] = survivors_[choices[q]];
    for (Hit& hit : std::span(hits_).subspan(earlier_hits)) hit.position = survivors_[hit.position];
  }
  if (hard_.empty()) return;
  hard_choices_.resize(hard_.size());
  decide(hard_probes_, candidates, hard_choices_.data());
  for (std::size_t i = 0; i < hard_.size(); ++i) choices[hard_[i]] = hard_choices_[i];
}

}  // namespace hedgerow
