#include "cluster/linking.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <tuple>

#include "cluster/growing.hpp"
#include "cluster/neighbors.hpp"
#include "forest/others.hpp"
#include "support/pacer.hpp"

namespace hedgerow::cluster {
namespace {

constexpr std::size_t kTrees = 4;
// Shorter lists give the refinement too few paths to follow.
constexpr std::size_t kShortestList = 10;

template <class Number>
std::vector<Index> inverse(const std::vector<Number>& order) {
  std::vector<Index> places(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) places[order[i]] = static_cast<Index>(i);
  return places;
}

// The rows in the order of the first tree. Those that share a node with another come last.
std::vector<std::int64_t> depth_first(const Forest& forest, std::size_t rows) {
  const Shape& shape = forest.shape(0);
  std::vector<std::int64_t> order;
  std::vector<bool> is_listed(rows);
  const auto list = [&](std::int64_t row) {
    if (!is_listed[row]) order.push_back(row);
    is_listed[row] = true;
  };
  for (std::vector<Node> waiting{0}; !waiting.empty();) {
    const Node node = waiting.back();
    waiting.pop_back();
    list(forest.store().ids()[shape.example(node)].key);
    const Indices children = shape.children(node);
    waiting.insert(waiting.end(), children.rbegin(), children.rend());
  }
  for (std::int64_t row = 0; std::cmp_less(row, rows); ++row) list(row);
  return order;
}

Neighbors shortened(Neighbors lists, std::size_t count) {
  std::size_t size = 0;
  for (std::size_t i = 0; i < lists.slots.size(); ++i) {
    if (i % lists.count >= count) continue;
    lists.slots[size] = lists.slots[i];
    lists.distances[size++] = lists.distances[i];
  }
  lists.slots.resize(size);
  lists.distances.resize(size);
  lists.count = count;
  return lists;
}

}  // namespace

OrderedNeighbors nearest_others(const Rows& table, std::size_t count, const Metric& metric,
                                std::span<const std::int64_t> shuffle, std::uint64_t seed,
                                Job& job) {
  if (shuffle.empty()) {
    std::vector<std::int64_t> order(table.count);
    std::iota(order.begin(), order.end(), 0);
    return {std::move(order), without_self(exact_neighbors(table, metric, table, count + 1, job))};
  }
  Job uncounted(job.threads(), [&](std::size_t) { job.checkpoint(); });
  std::optional forest =
      index_rows(table, {.trees = kTrees, .seed = seed}, metric, shuffle, uncounted);
  std::vector<std::int64_t> order = depth_first(*forest, table.count);
  const RowCopy ordered(table, order);
  Neighbors found = find_rows(*forest, ordered.view(), std::max(count, kShortestList) + 1, job);
  forest.reset();
  const std::vector<Index> places = inverse(order);
  for (Slot& row : found.slots) row = static_cast<Slot>(places[row]);
  found = without_self(found);
  const std::vector<Index> guess(found.slots.begin(), found.slots.end());
  const Points points = make_points(ordered.view(), metric, uncounted);
  found = refine_neighbors(points, ordered.view(), guess, found.count, uncounted);
  return {std::move(order), shortened(std::move(found), count)};
}

GraphArrays build_local_graph(const NeighborLists& lists, std::vector<Index>& order, Job& job) {
  {
    const GraphArrays given = build_graph(lists, job);
    order = local_order({given.offsets, given.neighbors, given.weights}, job);
  }
  const std::vector<Index> places = inverse(order);
  std::vector<Index> neighbors(lists.neighbors.size());
  std::vector<double> distances(neighbors.size());
  for (std::size_t i = 0; i < neighbors.size(); ++i) {
    const std::size_t old = order[i / lists.count] * lists.count + i % lists.count;
    neighbors[i] = places[lists.neighbors[old]];
    distances[i] = lists.distances[old];
  }
  return build_graph({lists.rows, lists.count, neighbors, distances}, job);
}

Neighbors nearest_entries(const SparseDistances& table, std::size_t most, bool skips_self,
                          Job& job) {
  const std::span<const std::int64_t> offsets = table.offsets, columns = table.columns;
  const std::span<const double> values = table.values;
  if (offsets.empty() || offsets[0] != 0 || !std::ranges::is_sorted(offsets) ||
      std::cmp_greater(offsets.back(), std::min(columns.size(), values.size()))) {
    throw std::invalid_argument("the offsets must ascend, and stay within the entries");
  }
  const std::size_t rows = offsets.size() - 1;
  std::vector<std::pair<double, Slot>> entries;
  const auto gather = [&](std::size_t row) {
    entries.clear();
    for (std::int64_t i = offsets[row]; i < offsets[row + 1]; ++i) {
      if (skips_self && std::cmp_equal(columns[i], row)) continue;
      entries.emplace_back(values[i], static_cast<Slot>(columns[i]));
    }
    return std::min(entries.size(), most);
  };
  std::size_t count = 1;
  for (std::size_t row = 0; row < rows && count < most; ++row) count = std::max(count, gather(row));
  Neighbors found{count, std::vector<Slot>(rows * count), std::vector(rows * count, HUGE_VAL)};
  Pacer pacer(job);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t kept = gather(row);
    pacer.step(1 + entries.size());
    std::ranges::partial_sort(entries, entries.begin() + static_cast<std::ptrdiff_t>(kept));
    for (std::size_t i = 0; i < kept; ++i) {
      std::tie(found.distances[row * count + i], found.slots[row * count + i]) = entries[i];
    }
    if (!skips_self) continue;
    for (std::size_t i = kept; i < count; ++i) {
      found.distances[row * count + i] = kept > 0 ? entries[kept - 1].first : 0;
      found.slots[row * count + i] = static_cast<Slot>(row);
    }
  }
  return found;
}

}  // namespace hedgerow::cluster
