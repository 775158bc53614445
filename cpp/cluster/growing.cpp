#include "cluster/growing.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cluster/agglomeration.hpp"
#include "cluster/diffusion.hpp"
#include "cluster/ensemble.hpp"
#include "support/parallel.hpp"

namespace hedgerow::cluster {
namespace {

constexpr std::array kShortWalks{35, 50, 25, 70};
constexpr int kLongWalk = 400;
// Long walks cost the most and differ the least, so a round of trees shares two.
constexpr std::size_t kRound = 16;
constexpr std::size_t kLongWalksPerRound = 2;
// A tree takes about 700 bytes a row while it grows. This bounds the memory on many cores.
constexpr std::size_t kRowsAtOnce = 3'000'000;
constexpr std::size_t kRowsPerThread = 100;

}  // namespace

void grow_trees(const Graph& graph, std::size_t trees, std::uint64_t seed,
                std::span<Index> children, std::span<double> heights, Job& job) {
  const std::size_t rows = graph.size();
  const std::size_t merges = rows - 1;
  if (merges == 0) return;
  const auto embed = [&](int steps, std::uint64_t stream, int threads) {
    // On a few rows, a walk soon forgets where it began.
    steps = static_cast<int>(std::min<std::size_t>(steps, rows));
    return random_embedding(graph, steps, Random(seed, stream), threads, job);
  };
  const auto workers = static_cast<int>(
      std::min(std::max<std::size_t>(kRowsAtOnce / rows, 2), 1 + rows / kRowsPerThread));

  for (std::size_t first = 0; first < trees; first += kRound) {
    const std::size_t count = std::min(kRound, trees - first);
    std::array<Embedding, kLongWalksPerRound> wide;
    for (std::size_t i = 0; i < std::min(count, wide.size()); ++i) {
      wide[i] = embed(kLongWalk, 2 * (first + i) + 1, job.threads());
    }
    const auto grow = [&](std::size_t i, int /*worker*/) {
      const std::size_t tree = first + i;
      Embedding points = embed(kShortWalks[i / wide.size() % kShortWalks.size()], 2 * tree, 1);
      for (std::size_t row = 0; row < rows; ++row) {
        const Point added = wide[i % wide.size()][row];
        for (std::size_t c = 0; c < kColumns; ++c) points[row][c] += added[c];
      }
      const std::span<double> own = heights.subspan(tree * merges, merges);
      agglomerate(graph, std::move(points), children.subspan(2 * tree * merges, 2 * merges), own,
                  job);
      const double top = own.back();
      for (double& height : own) height = top > 0 ? 2 * height / top : 2;
      job.advance(1);
    };
    parallel_for(job, count, grow, workers);
  }
}

std::vector<Index> local_order(const Graph& graph, Job& job) {
  constexpr int kSteps = 20;
  const auto leaves = static_cast<Index>(graph.size());
  std::vector<Index> children(2 * (graph.size() - 1));
  std::vector<double> heights(graph.size() - 1);
  agglomerate(graph, random_embedding(graph, kSteps, Random(0), job.threads(), job), children,
              heights, job);
  const Dendrogram tree{children, heights};
  std::vector<Index> order;
  for (std::vector<Index> pending{2 * leaves - 2}; !pending.empty();) {
    const Index node = pending.back();
    pending.pop_back();
    if (node < leaves) {
      order.push_back(node);
    } else {
      for (const Index child : tree.below(node)) pending.push_back(child);
    }
  }
  return order;
}

}  // namespace hedgerow::cluster
