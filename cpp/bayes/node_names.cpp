#include "bayes/node_names.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>

#include "support/numbers.hpp"

namespace hedgerow::bayes {
namespace {

// Such as 95, 0.98, 70% or, from IQ-TREE, 80.5/95 and 80.5/NA.
bool is_support(std::string_view label) {
  bool has_number = false;
  for (std::size_t start = 0, end = 0; start < label.size(); start = end + 1) {
    end = std::min(label.find('/', start), label.size());
    std::string_view part = label.substr(start, end - start);
    if (part.empty() || (has_number && (part == "-" || part == "*" || part == "NA"))) continue;
    if (part.ends_with('%')) part.remove_suffix(1);
    double value = 0;
    if (!parse_number(part, value)) return false;
    has_number = true;
  }
  return has_number;
}

std::optional<std::uint64_t> whole_number(std::string_view text) {
  std::uint64_t value = 0;
  const char* first = text.data();
  const char* last = first + text.size();
  const auto [end, error] = std::from_chars(first, last, value);
  return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

// Some programs number all the inner nodes, without a gap.
bool numbers_inner_nodes(const RootedTree& tree, const std::vector<bool>& is_leaf, Job& job) {
  std::vector<std::uint64_t> numbers;
  Pacer pacer(job);
  for (NodeId node = 0; std::cmp_less(node, tree.size()); ++node) {
    pacer.step();
    if (is_leaf[node]) continue;
    const auto number = whole_number(tree.names()[node]);
    if (!number) return false;
    numbers.push_back(*number);
  }
  if (numbers.size() < 2) return false;
  const std::uint64_t first = std::ranges::min(numbers);
  std::vector<bool> seen(numbers.size());
  for (const std::uint64_t number : numbers) {
    if (number - first >= seen.size() || seen[number - first]) return false;
    seen[number - first] = true;
  }
  return true;
}

}  // namespace

NodeNames::NodeNames(const RootedTree& tree, bool from_text, Job& job)
    : tree_(tree), is_leaf_(tree.size()) {
  for (const NodeId leaf : tree.leaves()) is_leaf_[leaf] = true;
  has_supports_ = from_text && !numbers_inner_nodes(tree, is_leaf_, job);
}

std::string NodeNames::operator()(NodeId node, bool numbers) const {
  if (node < 0 || std::cmp_greater_equal(node, tree_.size())) {
    throw std::invalid_argument("the tree has no node " + std::to_string(node));
  }
  const bool is_bare = tree_.names().empty();
  std::string name = is_bare ? std::to_string(node) : std::string(tree_.names()[node]);
  if (!name.empty()) {
    if (is_leaf_[node]) return name;
    const bool is_refused = (!numbers || (has_supports_ && !is_bare)) && is_support(name);
    if (!is_refused && (is_bare || find_own(name) == node)) return name;
  }
  name = "node " + std::to_string(node);
  while (find_own(name) != kNoNode) name += '+';
  return name;
}

void NodeNames::find(std::span<const std::string_view> wanted, std::span<NodeId> nodes) const {
  tree_.find(wanted, nodes);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (nodes[i] == kNoNode) {
      nodes[i] = find_made(wanted[i]);
    } else if (has_supports_ && (nodes[i] < 0 || !is_leaf_[nodes[i]]) && is_support(wanted[i])) {
      nodes[i] = kNoNode;
    }
  }
}

NodeId NodeNames::find_own(std::string_view name) const {
  NodeId node = kNoNode;
  tree_.find({&name, 1}, {&node, 1});
  return node;
}

NodeId NodeNames::find_made(std::string_view name) const {
  if (name == "root") return tree_.root();
  const std::string_view digits = name.substr(name.starts_with("node ") ? 5 : 0);
  const auto number = whole_number(digits.substr(0, digits.find('+')));
  if (!number || *number >= tree_.size()) return kNoNode;
  const auto node = static_cast<NodeId>(*number);
  return name == (*this)(node, true) || name == (*this)(node, false) ? node : kNoNode;
}

}  // namespace hedgerow::bayes
