#include "learned/selection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <stdexcept>
#include <utility>

#include "forest/forest.hpp"

namespace hedgerow::learned {
namespace {

using Positions = std::vector<std::size_t>;

// The row nearest the geometric median, which unlike the mean ignores a few far rows.
std::size_t central_row(const LabeledPoints& sample, const Positions& rows, Job& job) {
  constexpr int kRounds = 6;
  std::vector<float> center(sample.width);
  std::vector<double> gaps(rows.size(), 1);
  for (int round = 0; round < kRounds; ++round) {
    job.checkpoint();
    std::vector<double> sum(sample.width);
    double total = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto row = sample.row(rows[i]);
      const double weight = 1 / gaps[i];
      for (std::size_t k = 0; k < row.size(); ++k) sum[k] += weight * row[k];
      total += weight;
    }
    if (total == 0) break;  // every distance overflowed
    for (std::size_t k = 0; k < sum.size(); ++k) center[k] = static_cast<float>(sum[k] / total);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      gaps[i] = std::sqrt(squared_distance(sample.row(rows[i]), center));
    }
    if (std::ranges::min(gaps) == 0) break;
  }
  return rows[static_cast<std::size_t>(std::ranges::min_element(gaps) - gaps.begin())];
}

// A growing tree that remembers which rows pass through each node, so that the effect of a new
// child is known from one distance to each of them.
class Grower {
 public:
  Grower(const LabeledPoints& sample, TreeNodes& tree, Job& job)
      : sample_(sample),
        tree_(tree),
        job_(job),
        children_(tree.rows.size()),
        visits_(tree.rows.size()),
        reached_(sample.size()),
        is_node_(sample.size()) {
    for (const std::int64_t row : tree.rows) is_node_[static_cast<std::size_t>(row)] = true;
    for (std::size_t node = 1; node < tree.rows.size(); ++node) {
      children_[static_cast<std::size_t>(tree.parent[node])].push_back(node);
    }
    for (std::size_t row = 0; row < sample.size(); ++row) {
      if (row % 256 == 0) job.checkpoint();
      descend(row);
    }
  }

  bool is_wrong(std::size_t row) const {
    return sample_.labels[row] != sample_.labels[row_of(reached_[row])];
  }

  // A later node can divert an earlier node's own row, which must not be stored twice.
  bool is_candidate(std::size_t row) const { return is_wrong(row) && !is_node_[row]; }

  // How many more rows would be right with `row` attached to the node that it reaches.
  std::ptrdiff_t gain(std::size_t row) const {
    job_.checkpoint();
    std::ptrdiff_t total = 0;
    for (const Visit& visit : visits_[reached_[row]]) {
      const int change = static_cast<int>(sample_.labels[visit.row] == sample_.labels[row]) -
                         static_cast<int>(!is_wrong(visit.row));
      if (change != 0 && gap(visit.row, row) < visit.nearest) total += change;
    }
    return total;
  }

  void attach(std::size_t row) {
    const std::size_t parent = reached_[row];
    const std::size_t node = tree_.rows.size();
    tree_.rows.push_back(static_cast<std::int64_t>(row));
    tree_.parent.push_back(static_cast<std::int64_t>(parent));
    is_node_[row] = true;
    children_.emplace_back();
    visits_.emplace_back();
    for (Visit& visit : visits_[parent]) {
      const float distance = gap(visit.row, row);
      if (distance >= visit.nearest) continue;
      visit.nearest = distance;
      visits_[node].push_back({visit.row, distance});
      reached_[visit.row] = node;
    }
    // The rows that moved no longer pass through the older branches.
    for (Positions below = children_[parent]; !below.empty();) {
      const std::size_t other = below.back();
      below.pop_back();
      if (std::erase_if(visits_[other], [&](Visit v) { return reached_[v.row] == node; }) != 0) {
        below.insert(below.end(), children_[other].begin(), children_[other].end());
      }
    }
    children_[parent].push_back(node);
  }

 private:
  struct Visit {
    std::size_t row;
    float nearest;  // squared distance to the best of the node's neighborhood
  };

  std::size_t row_of(std::size_t node) const { return static_cast<std::size_t>(tree_.rows[node]); }
  float gap(std::size_t a, std::size_t b) const {
    return squared_distance(sample_.row(a), sample_.row(b));
  }

  void descend(std::size_t row) {
    float nearest = gap(row, row_of(0));
    for (std::size_t node = 0;; node = reached_[row]) {
      for (const std::size_t child : children_[node]) {
        const float distance = gap(row, row_of(child));
        if (distance < nearest) {
          nearest = distance;
          reached_[row] = child;
        }
      }
      visits_[node].push_back({row, nearest});
      if (reached_[row] == node) return;
    }
  }

  const LabeledPoints& sample_;
  TreeNodes& tree_;
  Job& job_;
  std::vector<Positions> children_;
  std::vector<std::vector<Visit>> visits_;
  Positions reached_;
  std::vector<bool> is_node_;
};

void check(const LabeledPoints& sample) {
  if (sample.size() == 0 || sample.points.size() != sample.size() * sample.width) {
    throw std::invalid_argument("points must have one row for each label, and at least one");
  }
  for (const std::int64_t label : sample.labels) {
    if (label < 0 || std::cmp_greater_equal(label, sample.size())) {
      throw std::invalid_argument("labels must be class indices below the number of rows");
    }
  }
}

void check(const TreeNodes& tree, std::size_t rows) {
  bool sound = !tree.rows.empty() && tree.rows.size() == tree.parent.size() && tree.parent[0] == -1;
  for (std::size_t node = 0; sound && node < tree.rows.size(); ++node) {
    sound = tree.rows[node] >= 0 && std::cmp_less(tree.rows[node], rows) &&
            (node == 0 || (tree.parent[node] >= 0 && std::cmp_less(tree.parent[node], node)));
  }
  if (!sound) throw std::invalid_argument("a tree must hold rows of the sample, parents first");
}

}  // namespace

// Separate sums let the compiler use vectors without reordering anything.
float squared_distance(std::span<const float> a, std::span<const float> b) {
  constexpr std::size_t kLanes = 4;
  std::array<float, kLanes> sums{};
  std::size_t k = 0;
  for (; k + kLanes <= a.size(); k += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const float gap = a[k + lane] - b[k + lane];
      sums[lane] += gap * gap;
    }
  }
  for (; k < a.size(); ++k) sums[0] += (a[k] - b[k]) * (a[k] - b[k]);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

TreeNodes central_rows(const LabeledPoints& sample, Job& job) {
  check(sample);
  std::vector<Positions> classes(static_cast<std::size_t>(std::ranges::max(sample.labels)) + 1);
  for (std::size_t row = 0; row < sample.size(); ++row) {
    classes[static_cast<std::size_t>(sample.labels[row])].push_back(row);
  }
  TreeNodes tree;
  for (const Positions& rows : classes) {
    if (rows.empty()) continue;
    tree.parent.push_back(tree.rows.empty() ? -1 : 0);
    tree.rows.push_back(static_cast<std::int64_t>(central_row(sample, rows, job)));
  }
  return tree;
}

void grow(const LabeledPoints& sample, TreeNodes& tree, Limits limits, Job& job) {
  // Bounds a round's cost, and is enough to meet any patch of errors that matters.
  constexpr std::size_t kTrials = 256;
  check(sample);
  check(tree, sample.size());
  Grower grower(sample, tree, job);
  const auto least = static_cast<std::ptrdiff_t>(std::max<std::size_t>(limits.min_gain, 1));

  // Each round ranks the next few wrong rows, and attaches those near the best. It ends the search
  // if none is worth a node.
  for (std::size_t next = 0; tree.rows.size() < limits.max_nodes;) {
    std::vector<std::pair<std::ptrdiff_t, std::size_t>> ranked;
    for (std::size_t seen = 0; seen < sample.size() && ranked.size() < kTrials; ++seen) {
      if (grower.is_candidate(next)) ranked.emplace_back(-grower.gain(next), next);
      next = (next + 1) % sample.size();
    }
    std::ranges::sort(ranked);
    if (ranked.empty() || -ranked[0].first < least) break;
    const std::ptrdiff_t bar = std::max(least, -ranked[0].first * 3 / 4);
    for (const auto& [loss, row] : ranked) {
      if (-loss < bar || tree.rows.size() == limits.max_nodes) break;
      if (grower.is_candidate(row) && grower.gain(row) >= bar) grower.attach(row);
    }
  }
}

TreeNodes select(const LabeledPoints& sample, TreeNodes start, std::size_t max_nodes,
                 double min_gain, Job& job) {
  constexpr double kLeastRows = 3;
  if (start.rows.empty()) start = central_rows(sample, job);
  const double least =
      std::max(kLeastRows, std::ceil(min_gain * static_cast<double>(sample.size())));
  grow(sample, start, {max_nodes == 0 ? sample.size() : max_nodes, static_cast<std::size_t>(least)},
       job);
  return start;
}

TreeNodes insert(const LabeledPoints& sample, std::size_t max_nodes, std::size_t count, Job& job) {
  check(sample);
  const Rows rows{Dtype::kFloat32, sample.points.data(), std::min(count, sample.size()),
                  sample.width};
  Forest forest({.trees = 1, .max_children = 0}, rows.dtype, rows.columns);
  forest.learn({rows, {sample.labels.first(rows.count)}}, job);
  std::map<std::int64_t, std::size_t> absent;  // each class's first row
  for (std::size_t row = 0; row < sample.size(); ++row) absent.try_emplace(sample.labels[row], row);
  TreeNodes tree = top_of(forest.shape(0), forest.shape(0).size());
  std::size_t size = 0;
  for (std::int64_t& row : tree.rows) {
    row = forest.store().ids()[static_cast<Slot>(row)].key;
    // Insertion stops where the rest of `max_nodes` is needed for the classes still absent.
    const bool is_spare = absent.erase(sample.labels[static_cast<std::size_t>(row)]) == 0;
    if (is_spare && max_nodes != 0 && size + absent.size() >= max_nodes) break;
    ++size;
  }
  tree.rows.resize(size);
  tree.parent.resize(size);
  for (const auto& [label, row] : absent) {
    tree.rows.push_back(static_cast<std::int64_t>(row));
    tree.parent.push_back(0);
  }
  return tree;
}

TreeNodes top_of(const Shape& shape, std::size_t size) {
  TreeNodes top;
  for (Node node = 0; node < size; ++node) {
    top.rows.push_back(shape.example(node));
    top.parent.push_back(node == 0 ? -1 : std::int64_t{shape.parent(node)});
  }
  return top;
}

}  // namespace hedgerow::learned
