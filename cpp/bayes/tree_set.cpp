#include "bayes/tree_set.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <unordered_set>

#include "bayes/clades.hpp"

namespace hedgerow::bayes {
namespace {

constexpr std::size_t kMostListed = 5;

[[noreturn]] void refuse(std::size_t tree, const std::string& cause) {
  throw std::invalid_argument("tree " + std::to_string(tree) + ": " + cause);
}

bool is_leaf(const RootedTree& tree, NodeId node) {
  return std::ranges::binary_search(tree.leaves(), node);
}

}  // namespace

TreeSet::TreeSet(std::vector<const RootedTree*> trees, std::vector<double> weights, Job& job)
    : trees_(std::move(trees)), weights_(std::move(weights)), leaves_(trees_.size()) {
  if (trees_.empty() || weights_.size() != size() || std::ranges::count(trees_, nullptr) > 0) {
    throw std::invalid_argument("there must be a tree, and a weight for each");
  }
  if (size() == 1) weights_[0] = 1;
  const double largest = std::ranges::max(weights_);
  if (!(largest > 0)) {
    throw std::invalid_argument("some tree must have a weight above 0, but every one has [&W 0]");
  }
  for (double& weight : weights_) weight /= largest;  // So that the sum is finite.
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  for (double& weight : weights_) weight /= total;
  const auto wanted = tree(0).leaves();
  for (std::size_t index = 1; index < size(); ++index) {
    if (const std::size_t count = tree(index).leaves().size(); count != wanted.size()) {
      refuse(index, "all trees must have the same leaves, but it has " + std::to_string(count) +
                        " and tree 0 has " + std::to_string(wanted.size()));
    }
    leaves_[index] = by_name(index, wanted, true, job);
  }
}

double TreeSet::mean(std::span<const double> values) const {
  double sum = 0;
  for (std::size_t i = 0; i < size(); ++i) sum += weights_[i] > 0 ? weights_[i] * values[i] : 0;
  return sum;
}

double TreeSet::median(std::span<const double> values) const {
  std::vector<std::size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
  const auto at = [&](double share) {
    std::size_t place = 0;
    while (place + 1 < size() && (share -= weights_[order[place]]) > 0) ++place;
    return values[order[place]];
  };
  const double low = at(0.5 - 1e-9), high = at(0.5 + 1e-9);
  return low == high ? low : (low + high) / 2;
}

std::vector<NodeId> TreeSet::by_name(std::size_t index, std::span<const NodeId> nodes,
                                     bool among_leaves, Job& job) const {
  job.checkpoint();
  const RootedTree &first = tree(0), &other = tree(index);
  std::vector<NodeId> found(nodes.begin(), nodes.end());
  if (!first.names().empty() || !other.names().empty()) {
    std::vector<std::string_view> names(nodes.size());
    std::ranges::transform(nodes, names.begin(), [&](NodeId node) { return first.names()[node]; });
    other.find(names, found);
  }
  std::vector<bool> is_allowed(other.size(), !among_leaves);
  for (const NodeId leaf : other.leaves()) is_allowed[leaf] = true;
  std::string absent;
  for (std::size_t i = 0, count = 0; i < found.size() && count <= kMostListed; ++i) {
    if (found[i] >= 0 && std::cmp_less(found[i], other.size()) && is_allowed[found[i]]) continue;
    absent += count == 0 ? "" : ", ";
    absent += count++ < kMostListed ? first.describe(nodes[i]) : "...";
  }
  if (absent.empty()) return found;
  const std::string rule = among_leaves ? "the same leaves" : "each labeled inner node, by name";
  refuse(index, "all trees must have " + rule + ", but it lacks " + absent);
}

std::vector<std::vector<NodeId>> TreeSet::find(std::span<const NodeId> nodes,
                                               std::span<const NodeId> placed,
                                               const NodeNames& names, Job& job) const {
  const RootedTree& first = tree(0);
  const std::unordered_set<NodeId> is_placed(placed.begin(), placed.end());
  // Places among `nodes`: of the leaves, and of the inner nodes with and without a name.
  std::vector<std::size_t> tips, named, unnamed;
  std::vector<NodeId> tip_places, named_nodes;
  std::vector<std::vector<NodeId>> clades;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const NodeId node = nodes[i];
    if (node < 0 || std::cmp_greater_equal(node, first.size())) {
      throw std::invalid_argument("labels must be for nodes of the tree");
    }
    if (is_leaf(first, node)) {
      tips.push_back(i);
      const auto place = std::ranges::lower_bound(first.leaves(), node) - first.leaves().begin();
      tip_places.push_back(static_cast<NodeId>(place));
      continue;
    }
    const std::string_view name = first.names()[node];
    NodeId meant = kNoNode;
    if (!is_placed.contains(node)) names.find({&name, 1}, {&meant, 1});
    (meant == node ? named : unnamed).push_back(i);
    if (meant == node) {
      named_nodes.push_back(node);
    } else {
      clades.push_back(leaves_below(first, node, job));
    }
  }

  std::vector found(size(), std::vector(nodes.begin(), nodes.end()));
  for (std::size_t index = 1; index < size(); ++index) {
    for (std::size_t i = 0; i < tips.size(); ++i) {
      found[index][tips[i]] = leaves(index)[tip_places[i]];
    }
    std::vector<NodeId> inner = by_name(index, named_nodes, false, job);
    for (std::size_t i = 0; i < named.size(); ++i) found[index][named[i]] = inner[i];
    for (std::size_t i = 0; i < unnamed.size(); ++i) {
      std::vector<NodeId> clade = clades[i];
      for (NodeId& place : clade) place = leaves(index)[place];
      const bool is_root = nodes[unnamed[i]] == first.root();
      inner.push_back(is_root ? tree(index).root() : common_ancestor(tree(index), clade, job));
      found[index][unnamed[i]] = inner.back();
    }
    std::ranges::sort(inner);
    if (std::ranges::adjacent_find(inner) != inner.end()) {
      refuse(index, "two labeled ancestors are one node in this tree");
    }
  }
  return found;
}

}  // namespace hedgerow::bayes
