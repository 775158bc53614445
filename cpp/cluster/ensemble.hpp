#pragma once

#include <span>
#include <vector>

#include "bayes/tree.hpp"
#include "cluster/graph.hpp"

namespace hedgerow::cluster {

// One tree as a list of merges: see `agglomerate`. A node lies half its height above its leaves.
struct Dendrogram {
  std::span<const Index> children;
  std::span<const double> heights;

  Index leaves() const { return static_cast<Index>(heights.size()) + 1; }
  double height(Index node) const { return node < leaves() ? 0 : heights[node - leaves()]; }
  std::span<const Index> below(Index node) const {
    return children.subspan(2 * static_cast<std::size_t>(node - leaves()), 2);
  }
};

// Trees over the same leaves. It borrows the merges and never changes, so any calls may overlap.
class Ensemble {
 public:
  // Throws std::invalid_argument unless the arrays hold `trees` trees whose heights never fall.
  Ensemble(std::size_t trees, std::span<const Index> children, std::span<const double> heights,
           Job& job);

  std::size_t size() const { return rooted_.size(); }
  std::size_t leaves() const { return merges_ + 1; }
  // How many threads a pass over all the trees is worth.
  int workers() const { return leaves() < 2000 ? 1 : static_cast<int>(size()); }
  Dendrogram dendrogram(std::size_t tree) const {
    return {children_.subspan(2 * tree * merges_, 2 * merges_),
            heights_.subspan(tree * merges_, merges_)};
  }
  // The same nodes, with parents and branch lengths.
  const bayes::RootedTree& rooted(std::size_t tree) const { return rooted_[tree]; }

 private:
  std::size_t merges_;
  std::span<const Index> children_;
  std::span<const double> heights_;
  std::vector<bayes::RootedTree> rooted_;
};

}  // namespace hedgerow::cluster
