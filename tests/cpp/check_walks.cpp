// The walk kernel and the layout that NarrowIndex builds for it.
#include <algorithm>
#include <iostream>
#include <numeric>
#include <vector>

#include "checks.hpp"
#include "forest/narrow_index.hpp"
#include "support/random.hpp"

namespace hedgerow::checks {
namespace {

using Node = NarrowIndex::Node;

// Ties are common among few values, and sums are largest at the extremes.
enum class Values { kAny, kFew, kExtreme };

class Case {
 public:
  Case(const kernels::narrow::Kernel& kernel, std::size_t width, std::uint32_t max_children,
       Values values)
      : kernel_(kernel),
        max_children_(max_children),
        random_(width, max_children),
        cells_(kRows * (width + kGap)),
        table_{cells_.data(), width + kGap, width} {
    for (std::uint8_t& cell : cells_) {
      const auto any = static_cast<std::uint8_t>(random_.below(256));
      cell = values == Values::kAny ? any : values == Values::kFew ? 127 + any % 2 : any % 2 * 255;
    }
    if (values != Values::kExtreme) return;
    for (std::size_t row = 0; row < kRows; row += 3)
      std::fill_n(&cells_[row * table_.stride], width, row % 2 * 255);
  }

  bool passes() {
    NarrowIndex index(max_children_);
    bool same = true;
    // The root passes through every kind of record, and fills up.
    while (rows_.size() <= max_children_) {
      push(index, rows_.empty() ? NarrowIndex::kNone : 0);
      same &= agrees(index, 12);
    }
    grow(index);
    same &= agrees(index, kRows);
    same &= agrees(NarrowIndex(max_children_, parents_, rows_, table_), kRows);
    while (rows_.size() > 1) {
      pop(index);
      if (rows_.size() <= max_children_ + 1 || rows_.size() % 32 == 0) same &= agrees(index, 12);
    }
    grow(index);
    same &= agrees(index, kRows);
    while (!rows_.empty()) pop(index);
    push(index, NarrowIndex::kNone);
    return same && agrees(index, 12);
  }

 private:
  // More rows than one round of walkers, and bytes between them that the kernel must not count.
  static constexpr std::size_t kRows = kernels::narrow::kMaxWalkers + 44, kGap = 16;

  void push(NarrowIndex& index, Node parent) {
    if (parent != NarrowIndex::kNone) children_[parent].push_back(static_cast<Node>(rows_.size()));
    children_.emplace_back();
    parents_.push_back(parent);
    rows_.push_back(static_cast<std::uint32_t>(random_.below(kRows)));
    index.push(parent, rows_.back(), table_);
  }

  void pop(NarrowIndex& index) {
    if (rows_.size() > 1) children_[parents_.back()].pop_back();
    children_.pop_back();
    parents_.pop_back();
    rows_.pop_back();
    index.pop(table_);
  }

  // Old nodes get most of the children, so that small and large records lie below each other.
  void grow(NarrowIndex& index) {
    while (rows_.size() < 250) {
      auto parent = static_cast<Node>(random_.below(1 + random_.below(1 + rows_.size() / 8)));
      while (children_[parent].size() == max_children_) ++parent;
      push(index, parent);
    }
  }

  std::int32_t distance(std::size_t row, Node node) const {
    return std::inner_product(table_[row], table_[row] + table_.width, table_[rows_[node]], 0,
                              std::plus(), [](int a, int b) { return (a - b) * (a - b); });
  }

  Node descend(std::size_t row) const {
    for (Node node = 0;;) {
      Node best = children_[node].size() == max_children_ ? children_[node][0] : node;
      for (const Node child : children_[node]) {
        if (distance(row, child) < distance(row, best)) best = child;
      }
      if (best == node) return node;
      node = best;
    }
  }

  // The queries are the row of the newest node and those after it.
  bool agrees(const NarrowIndex& index, std::size_t count) const {
    const auto row_of = [&](std::size_t query) { return (rows_.back() + query) % kRows; };
    std::vector<std::int8_t> queries(count * table_.width);
    std::vector<kernels::narrow::Walker> walkers;
    for (std::size_t q = 0; q < count; ++q) {
      std::int8_t* query = &queries[q * table_.width];
      std::transform(table_[row_of(q)], table_[row_of(q)] + table_.width, query,
                     [](int byte) { return static_cast<std::int8_t>(byte - 128); });
      walkers.push_back(index.start(query, kernel_.query_norm(query, table_.width), table_));
    }
    // The first of them again as a crowd, from the last to the first.
    std::vector<std::uint32_t> rows(std::min(count, kernels::narrow::kMaxWalkers)),
        nodes(rows.size());
    std::iota(rows.rbegin(), rows.rend(), 0U);
    std::vector<std::int32_t> distances(rows.size());
    kernel_.walk_crowd(
        {walkers[0], rows.data(), rows.size(), table_.width, nodes.data(), distances.data()},
        table_.width, table_.stride);
    for (std::size_t i = 0; i < rows.size(); ++i) distances[i] += walkers[rows[i]].distance;
    kernel_.walk(walkers.data(), count, table_.width, table_.stride);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (nodes[i] != walkers[rows[i]].link || distances[i] != walkers[rows[i]].distance)
        return false;
    }
    for (std::size_t q = 0; q < count; ++q) {
      const Node node = descend(row_of(q));
      if (walkers[q].link != node || walkers[q].distance != distance(row_of(q), node)) return false;
    }
    return true;
  }

  const kernels::narrow::Kernel& kernel_;
  std::uint32_t max_children_;
  Random random_;
  std::vector<std::uint8_t> cells_;
  NarrowRows table_;
  std::vector<Node> parents_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::vector<Node>> children_;
};

}  // namespace

bool walks_agree(const kernels::InstructionSet& set) {
  bool same = true;
  for (const std::size_t width : {16, 32, 48, 64}) {
    for (const std::uint32_t max_children : {1U, 3U, 7U, 16U, NarrowIndex::kMaxChildren}) {
      for (const Values values : {Values::kAny, Values::kFew, Values::kExtreme}) {
        if (Case(set.narrow, width, max_children, values).passes()) continue;
        std::cerr << set.name << " walks differ: width " << width << ", " << max_children
                  << " children, values " << static_cast<int>(values) << '\n';
        same = false;
      }
    }
  }
  return same;
}

}  // namespace hedgerow::checks
