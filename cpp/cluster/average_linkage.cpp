#include "cluster/average_linkage.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "forest/asking.hpp"
#include "support/column.hpp"

namespace hedgerow::cluster {
namespace {

// The distance of each pair of rows, stored once.
class PairTable {
 public:
  PairTable(const Points& points, const Rows& table, Job& job)
      : rows_(table.count), values_(Column<double>::uninitialized(rows_ * (rows_ - 1) / 2)) {
    constexpr std::size_t kTile = 64;
    std::vector<Slot> slots(rows_);
    std::iota(slots.begin(), slots.end(), 0);
    const auto fill = [&](const QueryBlock& block) {
      Comparer comparer(block.queries);
      for (std::size_t begin = 0; begin < rows_; begin += kTile) {
        job.checkpoint();
        const std::size_t end = std::min(begin + kTile, rows_);
        for (const Query query : block.all) {
          const std::size_t row = block.which[query];
          const std::size_t first = std::max(begin, row + 1);
          if (first >= end) continue;
          const double* scores = comparer.scores(query, Indices(slots).subspan(first, end - first));
          for (std::size_t other = first; other < end; ++other) {
            (*this)(row, other) = comparer.distance(scores[other - first]);
          }
        }
      }
    };
    for_each_block(points, table, 1 + rows_ / 128, job, fill, kTile);
  }

  double& operator()(std::size_t a, std::size_t b) {
    const auto [low, high] = std::minmax(a, b);
    return values_[low * rows_ - low * (low + 1) / 2 + high - low - 1];
  }

 private:
  std::size_t rows_;
  Column<double> values_;
};

}  // namespace

// Follows nearest neighbors until two clusters are each other's. Average linkage may merge those
// at once, whatever happens elsewhere. A cluster lives in the slot of its last point.
void average_linkage(const Points& points, const Rows& table, std::span<Index> children,
                     std::span<double> heights, Job& job) {
  const std::size_t n = heights.size() + 1;
  PairTable between(points, table, job);
  std::vector<std::size_t> alive(n), chain;
  std::vector<Index> node(n);
  std::vector<double> size(n, 1), height(n, 0);
  std::iota(alive.begin(), alive.end(), 0);
  std::iota(node.begin(), node.end(), 0);
  for (std::size_t made = 0; made < heights.size();) {
    job.checkpoint();
    if (chain.empty()) chain.push_back(alive.front());
    const std::size_t last = chain.back();
    // The previous link wins a tie, or the chain could go round forever.
    const std::size_t previous = chain.size() > 1 ? chain[chain.size() - 2] : n;
    std::size_t nearest = previous < n ? previous : alive[alive[0] == last ? 1 : 0];
    double least = between(last, nearest);
    for (const std::size_t other : alive) {
      if (other == last || between(last, other) >= least) continue;
      least = between(last, other);
      nearest = other;
    }
    if (nearest != previous) {
      chain.push_back(nearest);
      continue;
    }
    chain.resize(chain.size() - 2);
    const auto [gone, kept] = std::minmax(last, nearest);
    std::erase(alive, gone);
    for (const std::size_t other : alive) {
      if (other == kept) continue;
      double& mean = between(kept, other);
      mean = (size[gone] * between(gone, other) + size[kept] * mean) / (size[gone] + size[kept]);
    }
    children[2 * made] = node[gone];
    children[2 * made + 1] = node[kept];
    heights[made] = height[kept] = std::max({least, height[gone], height[kept]});
    node[kept] = static_cast<Index>(n + made++);
    size[kept] += size[gone];
    job.advance(1);
  }
}

}  // namespace hedgerow::cluster
