#include "forest/trail.hpp"

#include <algorithm>

namespace hedgerow {

void Trail::leave(const Probes& probes, Probe probe, std::span<const Node> reached) {
  if (is_unfinished_.exchange(true, std::memory_order_acquire)) return;
  const std::span<const std::byte> query = probes.rows().bytes(probe);
  if (query.size() != query_.size()) std::ranges::fill(query_, std::byte{0});
  dtype_ = probes.layout().dtype;
  query_.assign(query.begin(), query.end());
  reached_.assign(reached.begin(), reached.end());
  is_unfinished_.store(false, std::memory_order_release);
}

std::span<const Node> Trail::follow(const Probes& probes, Probe probe) const {
  if (is_unfinished_ || reached_.empty() || dtype_ != probes.layout().dtype) return {};
  return std::ranges::equal(query_, probes.rows().bytes(probe)) ? reached_
                                                                : std::span<const Node>();
}

void Trail::wipe() noexcept {
  std::ranges::fill(query_, std::byte{0});
  reached_.clear();
  is_unfinished_.store(false, std::memory_order_relaxed);
}

}  // namespace hedgerow
