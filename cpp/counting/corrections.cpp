#include "counting/corrections.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include "kernels/dispatch.hpp"
#include "support/buffer.hpp"
#include "support/hash.hpp"
#include "support/parallel.hpp"

namespace hedgerow::counting {
namespace {

using kernels::narrow::kMaxWalkers;
using kernels::narrow::Walker;

constexpr double kNoHorizon = std::numeric_limits<double>::infinity();
// A correction reaches this part of the way to its horizon.
constexpr double kReach = 0.3;
// Rounding to bytes can move a copy by up to 1 in each. This mean square is allowed for.
constexpr double kRounding = 0.1;
// The first corrections all hang from the root, so that the search among a few dozen is exact.
constexpr std::uint32_t kChildren = NarrowIndex::kMaxChildren;

double rounding(std::size_t stride) { return kRounding * static_cast<double>(stride); }

}  // namespace

double Corrections::reach(double horizon, std::size_t stride) {
  if (horizon <= 4 * rounding(stride)) return -1;
  return std::max(horizon == kNoHorizon ? 0 : kReach * kReach * horizon, rounding(stride));
}

Corrections::Corrections(const Examples& examples, std::span<const Slot> slots,
                         std::span<const double> horizons, Job& job) {
  if (std::ranges::adjacent_find(slots, std::greater_equal()) != slots.end() ||
      !std::ranges::all_of(slots, [&](Slot slot) { return examples.holds(slot); }) ||
      !std::ranges::all_of(horizons, [](double horizon) { return horizon >= 0; }) ||
      (!horizons.empty() && horizons.size() != slots.size())) {
    throw std::invalid_argument("the corrections do not fit the examples");
  }
  for (std::size_t i = 0; i < slots.size(); ++i) {
    push(examples, slots[i], horizons.empty() ? 0 : horizons[i]);
  }
  if (!horizons.empty()) return;
  parallel_for(job, slots.size(),
               [&](std::size_t i, int) { horizons_[i] = measure(examples, slots[i], {}); });
}

void Corrections::push(const Examples& examples, Slot slot, double horizon) {
  const kernels::narrow::Kernel& kernel = kernels::active().narrow;
  indexes_.resize(examples.views(), NarrowIndex(kChildren));
  places_.resize(examples.views());
  const auto place = static_cast<std::uint32_t>(slots_.size());
  const std::uint64_t hash = hash_bytes(examples.in_view(0)[slot], examples.stride());
  const std::uint32_t oldest = oldest_.try_emplace(hash, place).first->second;
  newest_.push_back(place);
  newest_[oldest] = place;
  for (std::size_t view = 0; view < examples.views(); ++view) {
    NarrowIndex& index = indexes_[view];
    const NarrowRows rows = examples.in_view(view);
    if (index.size() == 0 || !index.is_full(0)) {
      index.push(index.size() == 0 ? NarrowIndex::kNone : 0, slot, rows);
      places_[view].push_back(oldest);
      continue;
    }
    std::array<std::int8_t, kernels::narrow::kMaxWidth> query{};
    examples.copy_point(slot, view, rows.width, query.data());
    Walker walker = index.start(query.data(), kernel.query_norm(query.data(), rows.width), rows);
    kernel.walk(&walker, 1, rows.width, rows.stride);
    if (walker.distance == 0) continue;
    index.push(walker.link, slot, rows);
    places_[view].push_back(oldest);
  }
  slots_.push_back(slot);
  horizons_.push_back(horizon);
}

bool Corrections::opposes(const Examples& examples, Slot other, Slot slot) const {
  return examples.holds(other) && !examples.have_same_target(other, slot) &&
         !std::ranges::binary_search(slots_, other);
}

double Corrections::measure(const Examples& examples, Slot slot,
                            std::span<const Slot> removed) const {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  const NarrowRows rows = examples.in_view(0);
  for (Slot other = 0; other < examples.size() && least > 0; ++other) {
    // The first view alone rules out nearly all.
    if (squared_distance(rows[other], rows[slot], rows.width) >= least) continue;
    const std::int64_t distance = examples.squared_distance(other, slot);
    if (distance < least && opposes(examples, other, slot) &&
        !std::ranges::binary_search(removed, other)) {
      least = distance;
    }
  }
  return least == std::numeric_limits<std::int64_t>::max() ? kNoHorizon
                                                           : static_cast<double>(least);
}

void Corrections::update(const Examples& examples, std::span<const Slot> removed, Slot first,
                         std::span<const Slot> positions, Job& job) {
  if (slots_.empty() && positions.empty()) return;
  const auto is_removed = [&](Slot slot) { return std::ranges::binary_search(removed, slot); };
  const bool is_new_set = !positions.empty() || std::ranges::any_of(removed, [&](Slot slot) {
    return std::ranges::binary_search(slots_, slot);
  });
  Corrections next;
  if (is_new_set) {
    if (std::ranges::none_of(slots_, is_removed)) next = *this;
    for (std::size_t i = next.slots_.size(); i < slots_.size(); ++i) {
      if (!is_removed(slots_[i])) next.push(examples, slots_[i], horizons_[i]);
    }
    for (const Slot position : positions) {
      const Slot slot = first + position;
      if (!examples.holds(slot) || (!next.slots_.empty() && slot <= next.slots_.back())) {
        throw std::invalid_argument("the corrections do not fit the examples");
      }
      next.push(examples, slot, 0);
    }
  }
  const Corrections& now = is_new_set ? next : *this;
  std::vector<double> horizons = now.horizons_;
  for (std::size_t i = 0; i < horizons.size(); ++i) {
    const Slot slot = now.slots_[i];
    const auto distance = [&](Slot other) {
      return static_cast<double>(examples.squared_distance(other, slot));
    };
    if (slot >= first || std::ranges::any_of(removed, [&](Slot other) {
          return distance(other) <= horizons[i] && opposes(examples, other, slot);
        })) {
      horizons[i] = now.measure(examples, slot, removed);
      job.checkpoint();
      continue;
    }
    for (Slot other = first; other < examples.size(); ++other) {
      if (distance(other) < horizons[i] && now.opposes(examples, other, slot)) {
        horizons[i] = distance(other);
      }
    }
  }
  if (is_new_set) *this = std::move(next);
  horizons_ = std::move(horizons);
}

void Corrections::match(const Examples& examples, std::span<const std::int8_t> points,
                        std::span<Match> out) const {
  const kernels::narrow::Kernel& kernel = kernels::active().narrow;
  const std::size_t stride = examples.stride(), width = examples.width();
  const std::size_t most = std::min(kMaxWalkers, out.size());
  std::vector<std::uint8_t> stored(most * stride);
  std::vector<Walker> walkers(most * indexes_.size());
  std::ranges::fill(out, Match{});
  for (std::size_t begin = 0; begin < out.size() && !slots_.empty(); begin += most) {
    const std::size_t count = std::min(most, out.size() - begin);
    const auto block = points.subspan(begin * stride, count * stride);
    std::ranges::transform(block, stored.begin(),
                           [](std::int8_t byte) { return static_cast<std::uint8_t>(byte + 128); });
    for (std::size_t view = 0; view < indexes_.size(); ++view) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::int8_t* query = &block[i * stride + view * width];
        walkers[view * count + i] =
            indexes_[view].start(query, kernel.query_norm(query, width), examples.in_view(view));
      }
    }
    kernel.walk(walkers.data(), count * indexes_.size(), width, stride);
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint8_t* point = &stored[i * stride];
      std::pair nearest{std::numeric_limits<std::int64_t>::max(), std::uint32_t{}};
      for (std::size_t view = 0; view < indexes_.size(); ++view) {
        const std::uint32_t place = places_[view][walkers[view * count + i].link];
        nearest = std::min(nearest, {examples.squared_distance(point, slots_[place]), place});
      }
      if (const auto equal = oldest_.find(hash_bytes(point, stride)); equal != oldest_.end()) {
        nearest = {examples.squared_distance(point, slots_[equal->second]), equal->second};
      }
      const std::uint32_t place = newest_[nearest.second];
      const auto distance = static_cast<double>(nearest.first);
      out[begin + i] = {slots_[place], distance <= reach(horizons_[place], stride),
                        distance <= rounding(stride)};
    }
  }
}

std::vector<Slot> Corrections::opposing_copies(const Examples& examples, Slot slot) const {
  std::vector<Slot> copies;
  const auto place = std::ranges::lower_bound(slots_, slot);
  if (place == slots_.end() || *place != slot) throw std::invalid_argument("it is no correction");
  if (horizons_[static_cast<std::size_t>(place - slots_.begin())] > 0) return copies;
  for (Slot other = 0; other < examples.size(); ++other) {
    if (examples.squared_distance(other, slot) == 0 && opposes(examples, other, slot)) {
      copies.push_back(other);
    }
  }
  return copies;
}

std::size_t Corrections::memory() const {
  std::size_t bytes = bytes_of(slots_) + bytes_of(horizons_) + 4 * sizeof(void*) * oldest_.size() +
                      bytes_of(newest_);
  for (const auto& places : places_) bytes += bytes_of(places);
  for (const NarrowIndex& index : indexes_) bytes += index.memory();
  return bytes;
}

}  // namespace hedgerow::counting
