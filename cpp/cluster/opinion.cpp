#include "cluster/opinion.hpp"

#include <algorithm>
#include <array>

#include "support/parallel.hpp"

namespace hedgerow::cluster {
namespace {

// With many labels an opinion is as large as the result, so only a few are held at once.
constexpr std::size_t kAtOnce = 4;

void hand_down(std::span<const Index> parent, std::vector<Index>& row_of) {
  for (std::size_t node = row_of.size() - 1; node-- > 0;) {
    const Index above = row_of[parent[node]];
    row_of[node] = row_of[node] == Opinion::kNone ? above : row_of[node];
  }
}

}  // namespace

void average_opinions(const Ensemble& trees, const std::function<Opinion(std::size_t tree)>& ask,
                      std::span<double> shares, Job& job) {
  const std::size_t leaves = trees.leaves();
  const std::size_t classes = shares.size() / leaves;
  const std::size_t block = 1 + (std::size_t{1} << 16U) / classes;
  const std::vector<double> zeros(classes);
  std::array<Opinion, kAtOnce> opinions;
  for (std::size_t first = 0; first < trees.size(); first += kAtOnce) {
    job.checkpoint();
    const std::size_t count = std::min(kAtOnce, trees.size() - first);
    const auto form = [&](std::size_t i, int /*worker*/) {
      opinions[i] = ask(first + i);
      hand_down(trees.rooted(first + i).parent(), opinions[i].row_of);
    };
    const auto add = [&](std::size_t index, int /*worker*/) {
      const std::size_t end = std::min(leaves, (index + 1) * block);
      for (std::size_t leaf = index * block; leaf < end; ++leaf) {
        // Trees that the last group lacks add zeros, which keeps this loop fixed.
        std::array<const double*, kAtOnce> rows{};
        for (std::size_t i = 0; i < kAtOnce; ++i) {
          rows[i] =
              i < count ? &opinions[i].rows[opinions[i].row_of[leaf] * classes] : zeros.data();
        }
        double* __restrict sum = &shares[leaf * classes];
        for (std::size_t k = 0; k < classes; ++k) {
          double total = first > 0 ? sum[k] : 0;
          for (const double* row : rows) total += row[k];
          sum[k] = total;
        }
      }
    };
    parallel_for(job, count, form, trees.workers());
    parallel_for(job, (leaves + block - 1) / block, add);
  }
  for (double& share : shares) share = std::min(share / static_cast<double>(trees.size()), 1.0);
}

}  // namespace hedgerow::cluster
