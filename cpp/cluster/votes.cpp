#include <algorithm>
#include <utility>

#include "cluster/inference.hpp"
#include "cluster/opinion.hpp"
#include "support/pacer.hpp"

namespace hedgerow::cluster {
namespace {

// A row for each label, and for each fork between labels: the shares of the labels below it.
Opinion vote(const Dendrogram& tree, const bayes::Labels& labels, Job& job) {
  const std::size_t classes = labels.n_classes();
  const Index nodes = 2 * tree.leaves() - 1;
  Pacer pacer(job);
  Opinion opinion{std::vector<double>((2 * labels.size() - 1) * classes),
                  std::vector<Index>(nodes, Opinion::kNone)};
  auto& [rows, row_of] = opinion;
  std::vector<double> totals(labels.size(), 1);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    row_of[labels.nodes()[i]] = static_cast<Index>(i);
    rows[i * classes + labels.classes(i).front()] = 1;
  }
  for (Index node = tree.leaves(); node < nodes; ++node) {
    pacer.step();
    const Index a = row_of[tree.below(node)[0]];
    const Index b = row_of[tree.below(node)[1]];
    row_of[node] = std::max(a, b);
    if (a != Opinion::kNone && b != Opinion::kNone) {
      pacer.step(classes);
      for (std::size_t k = 0; k < classes; ++k) {
        rows[totals.size() * classes + k] = rows[a * classes + k] + rows[b * classes + k];
      }
      row_of[node] = static_cast<Index>(totals.size());
      totals.push_back(totals[a] + totals[b]);
    }
    // Labels at the same height are as near as a node's own.
    for (const Index child : tree.below(node)) {
      if (child >= tree.leaves() && tree.height(child) == tree.height(node)) {
        row_of[child] = Opinion::kNone;
      }
    }
  }
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] /= totals[i / classes];
  return opinion;
}

}  // namespace

void average_votes(const Ensemble& trees, const bayes::Labels& labels, std::span<double> shares,
                   Job& job) {
  const auto ask = [&](std::size_t tree) { return vote(trees.dendrogram(tree), labels, job); };
  average_opinions(trees, ask, shares, job);
}

}  // namespace hedgerow::cluster
