#include "cluster/clustering.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cluster/centers.hpp"
#include "cluster/inference.hpp"
#include "cluster/neighbors.hpp"
#include "cluster/smoothing.hpp"
#include "cluster/suggestion.hpp"
#include "forest/others.hpp"

namespace hedgerow::cluster {
namespace {

// With more leaves than this, a new row is compared with a sample, and then follows the graph.
constexpr std::size_t kMostSearched = 2000;
// The part of a neighbor's certainty that a component with no label takes over.
constexpr double kBorrowed = 0.25;
constexpr std::size_t kPairsForBorrowing = 20'000'000, kSlowPairsForBorrowing = 20'000;
constexpr std::size_t kFewestLenders = 1000;
// What a leaf with no doubt is worth to `suggest`, where one in full doubt is worth 1 more.
constexpr double kSureWorth = 0.05;
// The support that an outlier gets for any label, since the trees may have misplaced it.
constexpr double kOutlierSupport = 0.05;

void require(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(rule);
}

bool all_below(std::span<const std::int64_t> values, std::size_t end) {
  return std::ranges::all_of(values, [&](auto v) { return v >= 0 && std::cmp_less(v, end); });
}

std::vector<double> ranks_by_degree(const Graph& graph) {
  std::vector<std::pair<double, Index>> degrees(graph.size());
  for (std::size_t leaf = 0; leaf < graph.size(); ++leaf) {
    const float* weights = graph.weights.data();
    degrees[leaf] = {std::accumulate(weights + graph.begin(leaf), weights + graph.end(leaf), 0.0),
                     static_cast<Index>(leaf)};
  }
  std::ranges::sort(degrees);
  std::vector<double> shares(graph.size());
  for (std::size_t end = graph.size(), i = end; i-- > 0;) {
    if (degrees[i].first < degrees[end - 1].first) end = i + 1;
    shares[degrees[i].second] = static_cast<double>(end) / static_cast<double>(graph.size());
  }
  return shares;
}

// Each labeled row's leaf and class, sorted.
using Pair = std::pair<std::int64_t, std::int64_t>;
std::vector<Pair> sorted_pairs(const RowLabels& labels, std::span<const std::int64_t> leaf_of_row) {
  std::vector<Pair> pairs(labels.rows.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    pairs[i] = {leaf_of_row[labels.rows[i]], labels.classes[i]};
  }
  std::ranges::sort(pairs);
  return pairs;
}

// 1 less the margin between the two likeliest classes.
double doubt(std::span<const double> proba) {
  if (proba.size() < 2) return 1;
  double first = 0, second = 0;
  for (const double share : proba) {
    second = std::max(second, std::min(first, share));
    first = std::max(first, share);
  }
  return 1 - (first - second);
}

}  // namespace

Clustering::Clustering(const Ensemble& trees, const Graph* graph, std::optional<Rows> points,
                       const Metric& metric, std::span<const std::int64_t> leaf_of_row,
                       std::size_t n_neighbors, Job& job)
    : trees_(trees),
      graph_(graph),
      table_(points),
      is_metric_slow_(metric.kind == Metric::Kind::kCustom),
      leaf_of_row_(leaf_of_row),
      n_neighbors_(std::min(n_neighbors, leaves())) {
  require(n_neighbors > 0, "n_neighbors must be a positive integer");
  require((graph == nullptr || graph->size() == leaves()) && (!points || points->count == leaves()),
          "each leaf needs a point and its edges");
  constexpr const char* kCovered = "each row must have a leaf, and each leaf a row";
  require(all_below(leaf_of_row, leaves()), kCovered);
  std::vector<bool> has_row(leaves());
  for (const std::int64_t leaf : leaf_of_row) has_row[leaf] = true;
  require(std::ranges::all_of(has_row, std::identity()), kCovered);

  if (points) points_ = make_points(*points, metric, job);
  component_ = graph != nullptr ? find_components(*graph, job) : std::vector<Index>(leaves());
  std::size_t stride = 1;
  if (graph != nullptr && leaves() > kMostSearched) {
    const auto root = static_cast<std::size_t>(std::sqrt(static_cast<double>(leaves())));
    stride = leaves() / std::min(std::max(4 * root, 2 * n_neighbors_), leaves());
  }
  for (Slot leaf = 0; leaf < leaves(); ++leaf) {
    const bool is_first = std::cmp_equal(component_[leaf], first_leaves_.size());
    if (is_first) first_leaves_.push_back(leaf);
    if (is_first || leaf % stride == 0) starts_.push_back(leaf);
  }
}

std::span<const double> Clustering::typicality() const {
  std::call_once(has_typicality_, [&] {
    typicality_ = graph_ != nullptr ? ranks_by_degree(*graph_) : std::vector(leaves(), 1.0);
  });
  return typicality_;
}

void Clustering::check(const RowLabels& labels) const {
  require(labels.rows.size() == labels.classes.size() &&
              all_below(labels.rows, leaf_of_row_.size()) &&
              all_below(labels.classes, labels.n_classes),
          "each label needs a row and a class");
}

bayes::Labels Clustering::leaf_labels(const RowLabels& labels) const {
  check(labels);
  require(!labels.rows.empty(), "there must be a label");
  const std::vector<Pair> pairs = sorted_pairs(labels, leaf_of_row_);
  bayes::Labels result(labels.n_classes);
  Pair best;
  std::size_t most = 0;
  for (std::size_t i = 0, run = 0; i < pairs.size(); ++i) {
    run = i > 0 && pairs[i] == pairs[i - 1] ? run + 1 : 1;
    if (run > most) {
      best = pairs[i];
      most = run;
    }
    if (i + 1 < pairs.size() && pairs[i + 1].first == best.first) continue;
    result.add(static_cast<Index>(best.first), static_cast<bayes::ClassId>(best.second));
    most = 0;
  }
  return result;
}

void Clustering::solve(const RowLabels& labels, std::optional<double> rate, bool uses_centers,
                       std::span<double> proba, Job& job) const {
  const bayes::Labels known = leaf_labels(labels);
  if (rate) {
    average_posteriors(trees_, known, *rate, proba, job);
  } else {
    average_votes(trees_, known, proba, job);
  }
  if (graph_ == nullptr) return;
  smooth(*graph_, known.nodes(), labels.n_classes, proba, job);
  even_out(known.nodes(), labels.n_classes, proba, job);
  borrow(known.nodes(), labels.n_classes, proba, job);
  if (uses_centers && table_) lean_to_centers(*graph_, *table_, typicality(), known, proba, job);
}

// Gives each component with no label a faint copy of the nearest answer in one that has.
void Clustering::borrow(std::span<const Index> labeled, std::size_t n_classes,
                        std::span<double> proba, Job& job) const {
  std::vector<bool> has_label(first_leaves_.size());
  for (const Index leaf : labeled) has_label[component_[leaf]] = true;
  std::vector<std::int64_t> asking;
  std::vector<std::size_t> place(has_label.size());
  for (std::size_t component = 0; component < has_label.size(); ++component) {
    place[component] = asking.size();
    if (!has_label[component]) asking.push_back(first_leaves_[component]);
  }
  if (!table_ || !points_ || asking.empty()) return;

  std::vector<Slot> all, lenders;
  for (Slot leaf = 0; leaf < leaves(); ++leaf) {
    if (has_label[component_[leaf]]) all.push_back(leaf);
  }
  const std::size_t pairs = is_metric_slow_ ? kSlowPairsForBorrowing : kPairsForBorrowing;
  const std::size_t stride = 1 + all.size() / std::max(pairs / asking.size(), kFewestLenders);
  for (std::size_t i = 0; i < all.size(); i += stride) lenders.push_back(all[i]);
  const Neighbors nearest =
      search_graph(*points_, nullptr, lenders, RowCopy(*table_, asking).view(), 1, job);

  const double rest = (1 - kBorrowed) / static_cast<double>(n_classes);
  for (std::size_t leaf = 0; leaf < leaves(); ++leaf) {
    if (has_label[component_[leaf]]) continue;
    const std::size_t lender = nearest.slots[place[component_[leaf]]];
    for (std::size_t k = 0; k < n_classes; ++k) {
      proba[leaf * n_classes + k] = kBorrowed * proba[lender * n_classes + k] + rest;
    }
  }
}

std::vector<double> Clustering::support(const RowLabels& labels, double rate, Job& job) const {
  const bayes::Labels known = leaf_labels(labels);
  const std::vector<double> by_leaf = label_support(trees_, known, rate, job);
  const std::vector<Pair> pairs = sorted_pairs(labels, leaf_of_row_);
  std::vector<double> shares(labels.rows.size());
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const Pair own{leaf_of_row_[labels.rows[i]], labels.classes[i]};
    const auto place = static_cast<std::size_t>(std::ranges::lower_bound(known.nodes(), own.first) -
                                                known.nodes().begin());
    // Each labeled copy of the row has as much say as the rest of the tree, which was asked only
    // about the commonest class.
    const double heard = known.classes(place)[0] == own.second ? by_leaf[place] : 0;
    const std::size_t agreeing = std::ranges::equal_range(pairs, own).size() - 1;
    const std::size_t copies = std::ranges::equal_range(pairs, own.first, {}, &Pair::first).size();
    shares[i] = (heard + static_cast<double>(agreeing)) / static_cast<double>(copies) +
                kOutlierSupport * std::pow(1 - typicality()[own.first], 3);
  }
  return shares;
}

std::vector<std::int64_t> Clustering::suggest(const RowLabels& labels,
                                              std::span<const double> proba, std::size_t count,
                                              Job& job) const {
  check(labels);
  std::vector<double> weights(leaves());
  std::vector<std::int64_t> first_row(leaves());
  for (std::size_t row = leaf_of_row_.size(); row-- > 0;) {
    ++weights[leaf_of_row_[row]];
    first_row[leaf_of_row_[row]] = static_cast<std::int64_t>(row);
  }
  for (std::size_t leaf = 0; leaf < leaves(); ++leaf) {
    weights[leaf] *= kSureWorth + doubt(proba.subspan(leaf * labels.n_classes, labels.n_classes));
  }
  std::vector<Index> labeled;
  std::vector<bool> is_taken(leaf_of_row_.size());
  for (const std::int64_t row : labels.rows) {
    labeled.push_back(static_cast<Index>(leaf_of_row_[row]));
    is_taken[row] = true;
  }
  std::vector<std::int64_t> rows;
  for (const Index leaf : suggest_leaves(trees_, labeled, weights, typicality(), count, job)) {
    rows.push_back(first_row[leaf]);
    is_taken[rows.back()] = true;
  }
  // All that is left are copies of rows that are labeled or chosen.
  for (std::size_t row = 0; row < is_taken.size() && rows.size() < count; ++row) {
    if (!is_taken[row]) rows.push_back(static_cast<std::int64_t>(row));
  }
  return rows;
}

Neighbors Clustering::neighbors(const Rows& queries, Job& job) const {
  if (!points_) throw std::invalid_argument("there are no points to search");
  const Graph* graph = starts_.size() < leaves() ? graph_ : nullptr;
  return search_graph(*points_, graph, starts_, queries, n_neighbors_, job);
}

void blend(const Neighbors& near, std::span<const double> proba, std::size_t n_classes,
           std::span<double> means, Job& job) {
  Pacer pacer(job);
  for (std::size_t row = 0; row < means.size() / n_classes; ++row) {
    pacer.step(near.count * n_classes);
    const std::span<double> mean = means.subspan(row * n_classes, n_classes);
    std::ranges::fill(mean, 0);
    const std::size_t first = row * near.count;
    for (std::size_t i = first; i < first + near.count; ++i) {
      const double ratio = near.distances[i] > 0 ? near.distances[first] / near.distances[i] : 1;
      const double* leaf = &proba[near.slots[i] * n_classes];
      for (std::size_t k = 0; k < n_classes; ++k) mean[k] += ratio * ratio * leaf[k];
    }
    const double total = std::accumulate(mean.begin(), mean.end(), 0.0);
    for (double& share : mean) share /= total;
  }
}

}  // namespace hedgerow::cluster
