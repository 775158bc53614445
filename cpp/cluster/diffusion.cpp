#include "cluster/diffusion.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cluster/vectors.hpp"
#include "kernels/widest.hpp"
#include "support/parallel.hpp"

namespace hedgerow::cluster {
namespace {

constexpr std::size_t kBlock = 2048;
// Terms below this share of the first are dropped. All that they hold is faint noise.
constexpr double kSmallestTerm = 2e-4;

// ((1 + x) / 2)^t = Σ c_k T_k(x), with c_k proportional to the binomial C(2t, t + k).
std::vector<double> chebyshev_terms(int steps) {
  std::vector<double> terms{1.0};
  double binomial = 1.0;
  double total = 1.0;
  for (int k = 1; k <= steps; ++k) {
    binomial *= static_cast<double>(steps - k + 1) / (steps + k);
    if (binomial < kSmallestTerm) break;
    terms.push_back(2 * binomial);
    total += 2 * binomial;
  }
  for (double& term : terms) term /= total;
  return terms;
}

// One step of Clenshaw's recurrence: older ← term · start + gain · D⁻¹W newer − older.
void recur(const Graph& graph, const Embedding& start, float term, float gain,
           const Embedding& newer, Embedding& older, std::size_t first, std::size_t last) {
  kernels::with_widest_vectors([&](auto lanes) {
    for (std::size_t row = first; row < last; ++row) {
      Point mean;
      mean_of_neighbors<lanes()>(graph, row, newer.data(), mean);
      const Point& own = start[row];
      const Point& out = older[row];
      for (std::size_t c = 0; c < kColumns; ++c) mean[c] = term * own[c] + gain * mean[c] - out[c];
      older[row] = mean;
    }
  });
}

// Diffusion sums many draws, so their variance matters and their shape does not.
Embedding noise(const Graph& graph, Random random) {
  Embedding rows(graph.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    float degree = 0;
    for (std::size_t e = graph.begin(row); e < graph.end(row); ++e) degree += graph.weights[e];
    const float scale = degree > 0 ? 1 / std::sqrt(degree) : 1;
    for (float& value : rows[row]) value = scale * static_cast<float>(random.uniform() - 0.5);
  }
  return rows;
}

// Where a walk forgets its start, all that remains is the error of the expansion. Such rows stay
// short, so that they count for little.
void center_and_normalize(Embedding& rows) {
  constexpr auto kShortest = static_cast<float>(10 * kSmallestTerm);
  std::array<double, kColumns> mean{};
  for (const Point& row : rows) {
    for (std::size_t c = 0; c < kColumns; ++c) mean[c] += row[c];
  }
  for (double& value : mean) value /= static_cast<double>(rows.size());
  for (Point& row : rows) {
    float squares = 0;
    for (std::size_t c = 0; c < kColumns; ++c) {
      row[c] -= static_cast<float>(mean[c]);
      squares += row[c] * row[c];
    }
    const float scale = 1 / std::max(std::sqrt(squares), kShortest);
    for (float& value : row) value *= scale;
  }
}

}  // namespace

Embedding diffuse(const Graph& graph, const Embedding& start, int steps, int threads, Job& job) {
  const std::size_t rows = graph.size();
  const std::vector<double> terms = chebyshev_terms(steps);
  Embedding newer(rows);
  Embedding older(rows);
  for (std::size_t k = terms.size(); k-- > 0;) {
    job.checkpoint();
    parallel_for(
        job, (rows + kBlock - 1) / kBlock,
        [&](std::size_t block, int) {
          recur(graph, start, static_cast<float>(terms[k]), k == 0 ? 1.0F : 2.0F, newer, older,
                block * kBlock, std::min(rows, (block + 1) * kBlock));
        },
        rows > 4 * kBlock ? threads : 1);
    std::swap(newer, older);
  }
  return newer;
}

Embedding random_embedding(const Graph& graph, int steps, Random random, int threads, Job& job) {
  Embedding rows = diffuse(graph, noise(graph, random), steps, threads, job);
  center_and_normalize(rows);
  return rows;
}

}  // namespace hedgerow::cluster
