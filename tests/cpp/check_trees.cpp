// Grows trees, and compares them node for node with plain loops.
#include <cmath>
#include <iostream>

#include "checks.hpp"
#include "forest/asking.hpp"
#include "kernels/dispatch.hpp"

namespace hedgerow::checks {
namespace {

using Kind = Metric::Kind;

constexpr std::size_t kMaxChildren = 9;

struct Table {
  std::vector<double> cells;
  std::size_t columns;

  double distance(std::size_t a, std::size_t b, Kind kind) const {
    double sum = 0, dot = 0, aa = 0, bb = 0;
    for (std::size_t k = 0; k < columns; ++k) {
      const double x = cells[a * columns + k], y = cells[b * columns + k];
      sum += kind == Kind::kManhattan ? std::abs(x - y) : (x - y) * (x - y);
      dot += x * y;
      aa += x * x;
      bb += y * y;
    }
    if (kind == Kind::kCosine) return 1 - dot / std::sqrt(aa * bb);
    return kind == Kind::kManhattan ? sum : std::sqrt(sum);
  }
};

struct PlainTree {
  std::vector<std::size_t> rows{0};
  std::vector<Node> parents{kNoNode};

  Node descend(const Table& table, std::size_t row, Kind kind) const {
    for (Node node = 0;;) {
      std::vector<Node> candidates{node};
      for (Node child = 0; child < rows.size(); ++child) {
        if (parents[child] == node) candidates.push_back(child);
      }
      if (candidates.size() > kMaxChildren) candidates.erase(candidates.begin());
      const Node best = std::ranges::min(
          candidates, {}, [&](Node c) { return table.distance(row, rows[c], kind); });
      if (best == node) return node;
      node = best;
    }
  }
};

// Small whole numbers keep the Euclidean and Manhattan sums exact in every type.
template <class T>
bool agrees(Dtype dtype, Kind kind, std::size_t count, std::size_t columns) {
  Random random(columns);
  const int low = std::is_unsigned_v<T> ? 0 : -128;
  std::vector<T> cells(count * columns);
  std::vector<std::int64_t> labels(count);
  for (T& cell : cells) cell = static_cast<T>(low + static_cast<int>(random.below(256)));
  for (std::int64_t& label : labels) label = static_cast<std::int64_t>(random.below(4));
  const Table table{{cells.begin(), cells.end()}, columns};
  PlainTree plain;
  for (std::size_t row = 1; row < count; ++row) {
    const Node node = plain.descend(table, row, kind);
    if (labels[plain.rows[node]] == labels[row]) continue;
    plain.rows.push_back(row);
    plain.parents.push_back(node);
  }

  Job job;
  const Rows rows{dtype, cells.data(), count, columns};
  Forest forest({.trees = 1, .max_children = kMaxChildren}, dtype, columns, {kind});
  forest.learn({rows, {labels}}, job);
  const Shape& shape = forest.shape(0);
  bool same = shape.size() == plain.rows.size();
  for (Node node = 0; same && node < shape.size(); ++node) {
    const auto row = static_cast<std::size_t>(forest.store().ids()[shape.example(node)].key);
    same = shape.parent(node) == plain.parents[node] && row == plain.rows[node];
  }
  std::vector<std::int64_t> nodes(count);
  std::vector<double> distances(count);
  query_tree(forest, 0, rows, job, nodes, distances);
  for (std::size_t row = 0; same && row < count; ++row) {
    const Node node = plain.descend(table, row, kind);
    const double error = std::abs(distances[row] - table.distance(row, plain.rows[node], kind));
    // A cosine of float32 rows is rounded a few times at 6e-8.
    same = nodes[row] == node && error <= (kind == Kind::kCosine ? 1e-6 : 0);
  }
  if (!same) {
    std::cerr << kernels::active().name << " differs: type " << static_cast<int>(dtype)
              << ", metric " << static_cast<int>(kind) << ", " << columns << " columns\n";
  }
  return same;
}

}  // namespace

bool trees_agree() {
  bool same = true;
  for (const Kind kind : {Kind::kEuclidean, Kind::kManhattan, Kind::kCosine}) {
    for (const std::size_t columns : {7, 16, 33, 65}) {
      // Enough wide rows to switch the byte screen on.
      const std::size_t count = columns > 64 ? 400 : 90;
      same &= agrees<std::uint8_t>(Dtype::kUint8, kind, 90, columns);
      same &= agrees<std::int8_t>(Dtype::kInt8, kind, 90, columns);
      same &= agrees<float>(Dtype::kFloat32, kind, count, columns);
      same &= agrees<double>(Dtype::kFloat64, kind, count, columns);
    }
    // Too wide for a sum of 32 bits.
    same &= agrees<std::uint8_t>(Dtype::kUint8, kind, 6, 300'000);
  }
  return same;
}

}  // namespace hedgerow::checks
