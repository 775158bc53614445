#include "cluster/smoothing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "cluster/vectors.hpp"
#include "kernels/widest.hpp"
#include "support/column.hpp"
#include "support/pacer.hpp"
#include "support/parallel.hpp"

namespace hedgerow::cluster {
namespace {

constexpr std::size_t kBlock = 8192;
constexpr int kSteps = 5;

// Smooths some of the classes, few enough to stay in registers. Values are differences from the
// uniform distribution, so that single precision keeps faint evidence.
template <std::size_t Width>
void smooth_panel(const Graph& graph, const std::vector<std::uint8_t>& pinned,
                  std::size_t first_class, std::size_t n_classes, std::span<double> proba,
                  Job& job) {
  using Row = std::array<float, Width>;
  const std::size_t rows = graph.size();
  const std::size_t used = std::min(Width, n_classes - first_class);
  const double uniform = 1 / static_cast<double>(n_classes);
  auto now = Column<Row>::uninitialized(rows);
  auto next = Column<Row>::uninitialized(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    now[row] = {};
    for (std::size_t k = 0; k < used; ++k) {
      now[row][k] = static_cast<float>(proba[row * n_classes + first_class + k] - uniform);
    }
  }
  const auto advance = [&](std::size_t block, int /*worker*/) {
    kernels::with_widest_vectors([&](auto lanes) {
      for (std::size_t row = block * kBlock; row < std::min(rows, (block + 1) * kBlock); ++row) {
        if (pinned[row] != 0) {
          next[row] = now[row];
        } else {
          mean_of_neighbors<lanes()>(graph, row, now.data(), next[row]);
        }
      }
    });
  };
  for (int step = 0; step < kSteps; ++step) {
    job.checkpoint();
    parallel_for(job, (rows + kBlock - 1) / kBlock, advance);
    std::swap(now, next);
  }
  for (std::size_t row = 0; row < rows; ++row) {
    if (pinned[row] != 0) continue;
    for (std::size_t k = 0; k < used; ++k) {
      proba[row * n_classes + first_class + k] = std::max(uniform + now[row][k], 0.0);
    }
  }
}

// What all classes share in a row, which is no evidence, and the sum of the rest.
struct Split {
  double floor, evidence;
};

Split split(std::span<const double> row) {
  Split parts{*std::ranges::min_element(row), 0};
  for (const double value : row) parts.evidence += value - parts.floor;
  return parts;
}

}  // namespace

void smooth(const Graph& graph, std::span<const Index> pinned, std::size_t n_classes,
            std::span<double> proba, Job& job) {
  std::vector<std::uint8_t> is_pinned(graph.size());
  for (const Index row : pinned) is_pinned[row] = 1;
  for (std::size_t first = 0; first < n_classes; first += 32) {
    const std::size_t left = n_classes - first;
    if (left <= 4) {
      smooth_panel<4>(graph, is_pinned, first, n_classes, proba, job);
    } else if (left <= 16) {
      smooth_panel<16>(graph, is_pinned, first, n_classes, proba, job);
    } else {
      smooth_panel<32>(graph, is_pinned, first, n_classes, proba, job);
    }
  }
}

void even_out(std::span<const Index> pinned, std::size_t n_classes, std::span<double> proba,
              Job& job) {
  const std::size_t rows = proba.size() / n_classes;
  const auto row_at = [&](std::size_t row) { return proba.subspan(row * n_classes, n_classes); };
  Pacer pacer(job);
  std::vector<double> got(n_classes), labeled(n_classes), gains(n_classes);
  std::vector<bool> is_pinned(rows);
  for (const Index row : pinned) {
    is_pinned[row] = true;
    for (std::size_t k = 0; k < n_classes; ++k) labeled[k] += row_at(row)[k];
  }
  for (std::size_t row = 0; row < rows; ++row) {
    pacer.step(n_classes);
    const auto [floor, evidence] = split(row_at(row));
    const double scale = evidence > 0 ? 1 / evidence : 0;
    for (std::size_t k = 0; k < n_classes; ++k) got[k] += (row_at(row)[k] - floor) * scale;
  }
  const double total = std::accumulate(got.begin(), got.end(), 0.0);
  const double equal = total / static_cast<double>(n_classes);
  for (std::size_t k = 0; k < n_classes; ++k) {
    const double sampled = total * labeled[k] / static_cast<double>(pinned.size());
    const double expected = std::clamp(got[k], std::min(equal, sampled), std::max(equal, sampled));
    gains[k] = got[k] > 0 ? std::sqrt(expected / got[k]) : 1;
  }
  for (std::size_t row = 0; row < rows; ++row) {
    pacer.step(n_classes);
    if (is_pinned[row]) continue;
    const std::span<double> values = row_at(row);
    const double floor = *std::ranges::min_element(values);
    double sum = 0;
    for (std::size_t k = 0; k < n_classes; ++k) sum += values[k] = (values[k] - floor) * gains[k];
    // Taking the evidence from the floor also undoes the rounding of `smooth`.
    const double shared = std::min(floor, 1 / static_cast<double>(n_classes));
    const double evidence = std::max(1 - shared * static_cast<double>(n_classes), 0.0);
    const double scale = sum > 0 ? evidence / sum : 0;
    const double base = sum > 0 ? shared : 1 / static_cast<double>(n_classes);
    for (double& value : values) value = std::min(base + value * scale, 1.0);
  }
}

}  // namespace hedgerow::cluster
