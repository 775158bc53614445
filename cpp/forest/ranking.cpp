#include "forest/ranking.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>
#include <vector>

#include "support/pacer.hpp"
#include "support/random.hpp"

namespace hedgerow {

void rank_examples(const TreeAnswers& answers, std::size_t count, std::span<std::int64_t> trees,
                   std::span<double> totals, Job& job) {
  struct Entry {
    double weight, distance;
    std::int64_t example, tree;
  };
  const auto is_better = [](const Entry& a, const Entry& b) {
    return std::tie(b.weight, a.distance, a.example) < std::tie(a.weight, b.distance, b.example);
  };
  std::vector<Entry> entries;
  // Each example's place in `entries` plus 1, by open addressing.
  std::vector<std::uint32_t> places(std::bit_ceil(4 * answers.trees + 1));
  const std::size_t mask = places.size() - 1;
  Pacer pacer(job);
  for (std::size_t row = 0; row < trees.size() / count; ++row) {
    pacer.step(answers.trees + count);
    entries.clear();
    std::ranges::fill(places, 0);
    for (std::size_t tree = 0; tree < answers.trees; ++tree) {
      const std::size_t i = row * answers.trees + tree;
      if (!std::isfinite(answers.distances[i])) continue;
      const std::int64_t example = answers.examples[i];
      std::size_t at = mix_bits(static_cast<std::uint64_t>(example)) & mask;
      while (places[at] != 0 && entries[places[at] - 1].example != example) at = (at + 1) & mask;
      if (places[at] == 0) {
        entries.push_back({0, answers.distances[i], example, static_cast<std::int64_t>(tree)});
        places[at] = static_cast<std::uint32_t>(entries.size());
      }
      entries[places[at] - 1].weight += answers.weights[i];
    }
    const std::size_t found = std::min(count, entries.size());
    std::ranges::partial_sort(entries, entries.begin() + static_cast<std::ptrdiff_t>(found),
                              is_better);
    for (std::size_t k = 0; k < count; ++k) {
      trees[row * count + k] = k < found ? entries[k].tree : -1;
      totals[row * count + k] = k < found ? entries[k].weight : 0;
    }
  }
}

}  // namespace hedgerow
