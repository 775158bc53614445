#pragma once

#include <mutex>
#include <optional>

#include "bayes/labels.hpp"
#include "cluster/ensemble.hpp"
#include "forest/retrieval.hpp"

namespace hedgerow::cluster {

// Rows of the table, ascending, and the class of each.
struct RowLabels {
  std::span<const std::int64_t> rows, classes;
  std::size_t n_classes;
};

// All that is built without looking at a label, and what it makes of labels. Row i of the table is
// leaf `leaf_of_row[i]` of each tree. It borrows its arguments and never changes, so any calls may
// overlap. Tables of probabilities hold leaves by classes.
class Clustering {
 public:
  // Average linkage has no `graph`. Precomputed distances have no `points`, one for each leaf.
  // Throws std::invalid_argument unless all have the same leaves, and each leaf has a row.
  Clustering(const Ensemble& trees, const Graph* graph, std::optional<Rows> points,
             const Metric& metric, std::span<const std::int64_t> leaf_of_row,
             std::size_t n_neighbors, Job& job);

  std::size_t leaves() const { return trees_.leaves(); }

  // The labeled leaves, each with the commonest class of its rows, or the lowest of those.
  // Throws std::invalid_argument if there is no label, or one is out of range.
  bayes::Labels leaf_labels(const RowLabels& labels) const;
  // Tree-Based Bayes, or without a rate Tree Nearest Neighbor. See also `lean_to_centers`.
  void solve(const RowLabels& labels, std::optional<double> rate, bool uses_centers,
             std::span<double> proba, Job& job) const;
  // For each labeled row, about the probability that the other labels give to its class.
  std::vector<double> support(const RowLabels& labels, double rate, Job& job) const;
  // Up to `count` unlabeled rows, the most worth labeling first.
  std::vector<std::int64_t> suggest(const RowLabels& labels, std::span<const double> proba,
                                    std::size_t count, Job& job) const;
  // The leaves nearest to new points.
  Neighbors neighbors(const Rows& queries, Job& job) const;

 private:
  void check(const RowLabels& labels) const;
  // The share of leaves that the graph holds no more firmly than each one. A walk from an outlier
  // ends all over its group, which puts it at the group's center in a tree. Yet its class is the
  // least likely to be the group's.
  std::span<const double> typicality() const;
  void borrow(std::span<const Index> labeled, std::size_t n_classes, std::span<double> proba,
              Job& job) const;

  const Ensemble& trees_;
  const Graph* graph_;
  std::optional<Rows> table_;
  std::optional<Points> points_;
  bool is_metric_slow_;
  std::span<const std::int64_t> leaf_of_row_;
  std::size_t n_neighbors_;
  std::vector<Index> component_;            // by leaf
  std::vector<std::int64_t> first_leaves_;  // by component
  std::vector<Slot> starts_;                // the leaves that a search begins with
  mutable std::once_flag has_typicality_;
  mutable std::vector<double> typicality_;
};

// Writes the mean of each query's nearest leaves in `proba`, weighted by 1/d². If any d is 0, only
// those count.
void blend(const Neighbors& near, std::span<const double> proba, std::size_t n_classes,
           std::span<double> means, Job& job);

}  // namespace hedgerow::cluster
