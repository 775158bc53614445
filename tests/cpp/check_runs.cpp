// `nearest_in_runs` must choose as `nearest` does, which check_trees.cpp holds to plain loops.
// And `nearest` must give a query the same bits, however many others share its block.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <iostream>
#include <vector>

#include "checks.hpp"
#include "support/random.hpp"

namespace hedgerow::checks {
namespace {

constexpr std::size_t kRows = 24, kLongestRun = 21;

bool blocks_agree(const kernels::Kernel& kernel, const kernels::Block& block) {
  std::vector<std::uint32_t> choices(block.queries.count);
  std::vector<kernels::Lowest> lowest(block.queries.count);
  kernel.nearest(block, choices.data(), lowest.data());
  for (std::size_t q = 0; q < block.queries.count; ++q) {
    kernels::Block alone = block;
    alone.queries.rows += q;
    alone.queries.count = 1;
    std::uint32_t choice = 0;
    kernels::Lowest own{};
    kernel.nearest(alone, &choice, &own);
    if (choice != choices[q] || own.first != lowest[q].first || own.second != lowest[q].second)
      return false;
  }
  return true;
}

// `bytes` is given if the kernel takes prepared queries.
template <class T>
bool agrees(const kernels::Kernel& kernel, std::size_t steps,
            const kernels::ByteKernels* bytes = nullptr) {
  Random random(steps);
  const std::size_t width = steps * kernel.step, stride = width * sizeof(T);
  std::vector<T> cells(kRows * width);
  for (T& cell : cells) cell = static_cast<T>(random.uniform() * 256);
  // Rows with the same values in another order are equally far from a row of zeros, but for
  // rounding, and so test the order of the sums.
  std::fill_n(cells.begin(), width, T{});
  for (std::size_t row = 2; row < kRows / 2; ++row) {
    std::copy_n(&cells[width], width, &cells[row * width]);
    random.shuffle(std::span(cells).subspan(row * width, width));
  }
  const auto* table = reinterpret_cast<const std::byte*>(cells.data());
  const std::size_t query_stride = stride * (bytes != nullptr ? bytes->query_size : 1);
  std::vector<std::byte> queries(kRows * query_stride);
  std::vector<double> norms(kRows, 0.75), query_norms(kRows);
  for (std::size_t row = 0; row < kRows; ++row) {
    const auto* cell = reinterpret_cast<const std::uint8_t*>(table + row * stride);
    std::memcpy(&queries[row * query_stride], cell, stride);
    if (bytes == nullptr) continue;
    norms[row] = bytes->candidate_norm(cell, width);
    query_norms[row] = bytes->prepare_query(cell, width, &queries[row * query_stride]);
  }

  std::vector<std::uint32_t> asked, rows(4 * kLongestRun * kLongestRun);
  for (std::uint32_t& row : rows) row = static_cast<std::uint32_t>(1 + random.below(kRows - 1));
  std::vector<kernels::Run> runs;
  for (std::size_t i = 0; i < 4 * kLongestRun; ++i) {
    asked.push_back(static_cast<std::uint32_t>(i % 2 * random.below(kRows)));
    runs.push_back({&rows[i * kLongestRun], 1 + i / 4});
  }
  kernels::Block block{
      {queries.data(), query_stride, query_norms.data(), asked.data(), runs.size()},
      {table, stride, norms.data(), nullptr, 0},
      width};
  std::vector<std::uint32_t> choices(runs.size()), expected(runs.size());
  kernel.nearest_in_runs(block, runs.data(), choices.data());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    block.queries.rows = &asked[i];
    block.queries.count = 1;
    block.candidates.rows = runs[i].rows;
    block.candidates.count = runs[i].count;
    kernels::Lowest lowest{};
    kernel.nearest(block, &expected[i], &lowest);
    // Each length of a run meets several numbers of queries.
    block.queries.rows = asked.data();
    block.queries.count = 2 + i * 7 % 34;
    if (!blocks_agree(kernel, block)) return false;
  }
  return choices == expected;
}

bool words_are_exact(const kernels::WordKernels& words) {
  Random random(1);
  const std::size_t width = 3 * words.squared.step, count = 7;
  // Rows as long as they may be, in opposite pairs, so that scores come near the limit.
  const auto most =
      static_cast<int>(kernels::WordKernels::kLongest / std::sqrt(static_cast<double>(width)));
  std::vector<std::int16_t> cells(count * width);
  for (std::size_t k = 0; k < cells.size(); ++k) {
    const int value = k / width % 2 == 1 ? -cells[k - width] : random.below(2) == 0 ? most : -most;
    cells[k] = static_cast<std::int16_t>(value);
  }
  std::vector<double> norms(count), scores(count * count);
  std::vector<std::uint32_t> rows(count), choices(count);
  for (std::uint32_t row = 0; row < count; ++row) {
    rows[row] = row;
    norms[row] = words.norm(&cells[row * width], width);
  }
  const kernels::Side side{reinterpret_cast<const std::byte*>(cells.data()), 2 * width,
                           norms.data(), rows.data(), count};
  std::vector<kernels::Lowest> lowest(count);
  words.squared.scores({side, side, width}, choices.data(), lowest.data(), scores.data());
  for (std::size_t pair = 0; pair < scores.size(); ++pair) {
    double expected = 0;
    for (std::size_t k = 0; k < width; ++k) {
      const double difference = cells[pair / count * width + k] - cells[pair % count * width + k];
      expected += difference * difference;
    }
    if (scores[pair] != expected) return false;
  }
  return blocks_agree(words.squared, {side, side, width});
}

}  // namespace

bool runs_agree(const kernels::InstructionSet& set) {
  bool same = words_are_exact(set.words);
  for (const std::size_t steps : {1, 2, 3, 4, 7}) {
    same &= agrees<std::uint8_t>(set.bytes.squared, steps, &set.bytes);
    same &= agrees<std::uint8_t>(set.bytes.absolute, steps);
    for (const auto metric : {&kernels::FloatKernels::squared, &kernels::FloatKernels::absolute,
                              &kernels::FloatKernels::scaled_squared}) {
      same &= agrees<float>(set.float32.*metric, steps);
      same &= agrees<double>(set.float64.*metric, steps);
    }
  }
  if (!same) std::cerr << set.name << " chooses differently in runs\n";
  return same;
}

}  // namespace hedgerow::checks
