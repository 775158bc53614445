// Prints, for each x86 instruction set and element type, the multiply-adds a second of the distance
// kernel on rows in cache, and of a loop of nothing but that set's multiply-add instruction.
// Usage: kernel_peak COLUMNS QUERIES CANDIDATES
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

#include "forest/layout.hpp"
#include "forest/row_table.hpp"
#include "kernels/dispatch.hpp"

namespace {

using hedgerow::RowTable;
using hedgerow::kernels::Kernel;

constexpr int kRounds = 20'000;
constexpr int kChains = 12;  // independent sums: enough to hide any latency

template <class Action>
double best_seconds(const Action& action) {
  double best = 1e9;
  for (int trial = 0; trial < 200; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    action();
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

// The instruction, once into each of twelve registers.
#define HEDGEROW_PEAK(instruction, reg, lanes)                                                \
  (static_cast<double>(kRounds) * kChains * (lanes) / best_seconds([] {                       \
     __asm__ volatile("vzeroall");                                                            \
     for (int i = 0; i < kRounds; ++i) {                                                      \
       __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction " %" reg "14, %" reg \
                        "15, %" reg "\\n\n.endr");                                            \
     }                                                                                        \
     __asm__ volatile("vzeroupper");                                                          \
   }))

double peak(const std::string& set, const std::string& type) {
  const bool wide = set != "avx2";
  if (type == "float32")
    return wide ? HEDGEROW_PEAK("vfmadd231ps", "zmm", 16) : HEDGEROW_PEAK("vfmadd231ps", "ymm", 8);
  if (type == "float64")
    return wide ? HEDGEROW_PEAK("vfmadd231pd", "zmm", 8) : HEDGEROW_PEAK("vfmadd231pd", "ymm", 4);
  if (set == "avx512_vnni") return HEDGEROW_PEAK("vpdpbusd", "zmm", 64);
  return wide ? HEDGEROW_PEAK("vpmaddwd", "zmm", 32) : HEDGEROW_PEAK("vpmaddwd", "ymm", 16);
}

struct Table {
  Table(std::size_t count, std::size_t stride) : rows(stride, false), all(count) {
    rows.grow(count);
    std::memset(rows.row(0), 0x3c, count * stride);
    std::iota(all.begin(), all.end(), 0);
  }

  RowTable rows;
  std::vector<std::uint32_t> all;
};

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) return 2;
  const std::size_t columns = std::stoul(arguments[1]);
  const std::size_t queries = std::stoul(arguments[2]);
  const std::size_t candidates = std::stoul(arguments[3]);
  for (const auto* set : hedgerow::kernels::supported()) {
    if (std::string(set->name) == "baseline") continue;
    const auto report = [&](const char* type, const Kernel& kernel, std::size_t query_size,
                            std::size_t size) {
      const std::size_t width = hedgerow::round_up(columns, kernel.step);
      const Table left(queries, width * query_size), right(candidates, width * size);
      std::vector<std::uint32_t> choices(queries);
      std::vector<hedgerow::kernels::Lowest> lowest(queries);
      const std::size_t repeats = 1 + 20'000'000 / (queries * candidates * columns);
      const double seconds = best_seconds([&] {
        for (std::size_t i = 0; i < repeats; ++i) {
          kernel.nearest({left.rows.side(left.all), right.rows.side(right.all), width},
                         choices.data(), lowest.data());
        }
      });
      const auto products = static_cast<double>(repeats * queries * candidates * columns);
      std::printf("%s %s %.4g %.4g\n", set->name, type, products / seconds, peak(set->name, type));
    };
    report("bytes", set->bytes.squared, set->bytes.query_size, 1);
    report("float32", set->float32.squared, 4, 4);
    report("float64", set->float64.squared, 8, 8);
  }
}
