#include "forest/novelty.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace hedgerow {

double novelty(Indices answers, std::span<const double> distances, double fraction) {
  using Entry = std::pair<double, Slot>;
  std::array<Entry, 3> nearest;
  nearest.fill({HUGE_VAL, kNoSlot});
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const Entry entry{distances[i], answers[i]};
    if (entry >= nearest.back() || std::ranges::find(nearest, entry) != nearest.end()) continue;
    nearest.back() = entry;
    std::ranges::sort(nearest);
  }
  const double least = nearest[0].first;
  double count = 0, closeness = 0;
  for (const auto& [distance, slot] : nearest) {
    if (slot == kNoSlot) break;
    ++count;
    closeness += distance == least ? 1 : least / distance;
  }
  return least * (count / closeness) / std::sqrt(std::sqrt(fraction));
}

}  // namespace hedgerow
