#include "learned/final_trees.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "forest/asking.hpp"
#include "forest/joining.hpp"

namespace hedgerow::learned {
namespace {

// A copy of some rows.
class Subset {
 public:
  Subset(const LabeledPoints& all, std::span<const std::int64_t> rows)
      : rows_(rows), width_(all.width) {
    for (const std::int64_t row : rows) {
      const auto at = static_cast<std::size_t>(row);
      if (at >= all.size()) throw std::invalid_argument("a sample must hold rows of the pool");
      points_.insert(points_.end(), all.row(at).begin(), all.row(at).end());
      labels_.push_back(all.labels[at]);
    }
  }

  LabeledPoints view() const { return {points_, labels_, width_}; }

  // A tree over these rows, as one over all.
  TreeNodes lifted(TreeNodes tree) const {
    for (std::int64_t& row : tree.rows) row = rows_[static_cast<std::size_t>(row)];
    return tree;
  }

 private:
  std::span<const std::int64_t> rows_;
  std::size_t width_;
  std::vector<float> points_;
  std::vector<std::int64_t> labels_;
};

Rows rows_of(const LabeledPoints& sample) {
  if (sample.points.size() != sample.size() * sample.width) {
    throw std::invalid_argument("points must have one row for each label");
  }
  return {Dtype::kFloat32, sample.points.data(), sample.size(), sample.width};
}

TreeNodes over_first_rows(std::span<const std::int64_t> parent) {
  TreeNodes tree{std::vector<std::int64_t>(parent.size()), {parent.begin(), parent.end()}};
  std::iota(tree.rows.begin(), tree.rows.end(), 0);
  return tree;
}

std::vector<TreeNodes> cheapest(const LabeledPoints& pool, std::vector<TreeNodes> trees,
                                std::size_t count, double min_gain, Job& job) {
  std::multimap<double, TreeNodes> ranked;
  for (TreeNodes& tree : trees) {
    const double error = tree_error(pool, Subset(pool, tree.rows).view(), tree.parent, job);
    const double cost = error + min_gain * static_cast<double>(tree.rows.size());
    ranked.emplace(cost, std::move(tree));
  }
  trees.clear();
  for (auto& [cost, tree] : ranked) {
    if (trees.size() < count) trees.push_back(std::move(tree));
  }
  return trees;
}

}  // namespace

std::vector<TreeNodes> final_trees(const LabeledPoints& pool, std::span<const std::int64_t> trained,
                                   std::span<const std::vector<std::int64_t>> samples,
                                   const FinalRules& rules, Job& job) {
  if (rows_of(pool).count == 0) throw std::invalid_argument("the pool must have a row");
  std::vector<TreeNodes> trees;
  if (rules.is_inserted) {
    for (const auto& rows : samples) {
      const Subset some(pool, rows);
      trees.push_back(some.lifted(insert(some.view(), rules.max_nodes, rows.size(), job)));
    }
    return cheapest(pool, std::move(trees), rules.trees, rules.min_gain, job);
  }
  const auto grown = [&](TreeNodes start) {
    return select(pool, std::move(start), rules.max_nodes, rules.min_gain, job);
  };
  if (!trained.empty()) trees.push_back(grown(over_first_rows(trained)));
  trees.push_back(grown({}));
  trees = cheapest(pool, std::move(trees), 1, rules.min_gain, job);
  // The others start from the central rows of small samples, so that they differ.
  for (const auto& rows : samples) {
    const Subset some(pool, rows);
    trees.push_back(grown(some.lifted(central_rows(some.view(), job))));
  }
  return trees;
}

double tree_error(const LabeledPoints& sample, const LabeledPoints& nodes,
                  std::span<const std::int64_t> parent, Job& job) {
  const TreeNodes tree = over_first_rows(parent);
  const Forest forest = forest_of({.trees = 1, .max_children = 0}, 0,
                                  {rows_of(nodes), {nodes.labels}, {tree.rows}}, {&tree, 1}, job);
  std::vector<std::int64_t> reached(sample.size());
  query_tree(forest, 0, rows_of(sample), job, reached, {});
  double wrong = 0;
  for (std::size_t row = 0; row < sample.size(); ++row) {
    wrong += nodes.labels[static_cast<std::size_t>(reached[row])] != sample.labels[row] ? 1 : 0;
  }
  return wrong / static_cast<double>(sample.size());
}

std::vector<Slot> number_examples(std::span<TreeNodes> trees) {
  std::vector<Slot> rows;
  std::map<std::int64_t, std::int64_t> numbers;
  for (TreeNodes& tree : trees) {
    for (std::int64_t& row : tree.rows) {
      const auto [entry, is_new] = numbers.try_emplace(row, std::ssize(rows));
      if (is_new) rows.push_back(static_cast<Slot>(row));
      row = entry->second;
    }
  }
  return rows;
}

Forest forest_of(const Settings& settings, std::size_t classes, const ExampleViews& examples,
                 std::span<const TreeNodes> trees, Job& job) {
  Forest empty(settings, Dtype::kFloat32, examples.rows.columns);
  if (classes != 0) empty.renumber_classes({}, classes);
  if (trees.empty()) return empty;
  std::vector<GivenTree> given;
  for (const TreeNodes& tree : trees) given.push_back({tree.rows, tree.parent});
  return with_given_trees(empty, examples, given, job);
}

}  // namespace hedgerow::learned
