#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "bayes/scanner.hpp"
#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// A NEXUS table from the tokens at the leaves of a tree to their names.
class Translation {
 public:
  // A short file can use a long name many times, so lookups may return `budget` bytes in all.
  explicit Translation(std::size_t budget) : budget_(budget) {}

  void clear() { names_ = decltype(names_)(); }
  // Returns false if the token already has a name.
  bool add(std::string token, std::string_view name) {
    return names_.emplace(std::move(token), name).second;
  }
  bool empty() const { return names_.empty(); }
  // The token itself, if it has no name.
  std::string_view operator()(std::string_view token);

 private:
  std::unordered_map<std::string, std::string> names_;
  std::size_t budget_;
};

// What a file says of a tree that inference does not need.
struct TreeNotes {
  double weight = 1;
  std::optional<double> root_length;
  // For each comment at a node: the node's number, a zero byte, the text and a zero byte.
  std::string comments;
};

// Reads one tree and its ';', which the last tree may lack. Nodes are numbered in the order in
// which they begin, so the root is 0. Throws std::invalid_argument with the line and the column.
RootedTree read_newick(Scanner& scanner, Translation& translation, TreeNotes& notes, Job& job);

// Checks the syntax of one tree and returns the number of its nodes, without storing them.
std::size_t count_newick(Scanner& scanner);

// Children keep the order of their numbers, and lengths all their digits.
std::string write_newick(const RootedTree& tree, Job& job);

// Appends the brackets and commas. `append_node` appends all else that belongs to a node.
void append_newick(std::string& text, const RootedTree& tree, Job& job,
                   const std::function<void(NodeId)>& append_node);
void append_quoted(std::string& text, std::string_view name);

}  // namespace hedgerow::bayes
