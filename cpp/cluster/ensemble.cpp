#include "cluster/ensemble.hpp"

#include <stdexcept>

namespace hedgerow::cluster {
namespace {

// Keeps a rate in units of the height, and sums of heights, finite.
constexpr double kTallest = 1e200;

bayes::RootedTree root(const Dendrogram& tree, Job& job) {
  const Index nodes = 2 * tree.leaves() - 1;
  std::vector<Index> parent(nodes, bayes::kNoNode);
  std::vector<double> lengths(nodes);
  for (Index node = tree.leaves(); node < nodes; ++node) {
    for (const Index child : tree.below(node)) {
      if (child < 0 || child >= node || parent[child] != bayes::kNoNode ||
          !(tree.height(child) <= tree.height(node) && tree.height(node) <= kTallest)) {
        throw std::invalid_argument("a merge must join two earlier clusters, above both");
      }
      parent[child] = node;
      lengths[child] = (tree.height(node) - tree.height(child)) / 2;
    }
  }
  return {parent, lengths, job};
}

}  // namespace

Ensemble::Ensemble(std::size_t trees, std::span<const Index> children,
                   std::span<const double> heights, Job& job)
    : merges_(trees > 0 ? heights.size() / trees : 0), children_(children), heights_(heights) {
  if (trees == 0 || heights.size() != trees * merges_ || children.size() != 2 * heights.size() ||
      merges_ >= bayes::kMaxNodes / 2) {
    throw std::invalid_argument("there must be a tree, and two children for each height");
  }
  for (std::size_t tree = 0; tree < trees; ++tree) {
    job.checkpoint();
    rooted_.push_back(root(dendrogram(tree), job));
  }
}

}  // namespace hedgerow::cluster
