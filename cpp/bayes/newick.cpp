#include "bayes/newick.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <stdexcept>
#include <unordered_set>
#include <utility>
#include <vector>

#include "support/numbers.hpp"

namespace hedgerow::bayes {
namespace {

// The two things that `parse` can drive. `open` begins a child of the current node and moves to it,
// and `close` moves back.
struct Counter {
  void open() {}
  void close() {}
  void take_comments() {}
  void name(std::string_view /*name*/, bool /*leaf*/) {}
  void length(double /*length*/) {}
};

struct Builder {
  Builder(Translation& table, std::string& kept) : translation(table), comments(kept) {}

  void open() {
    parent.push_back(std::exchange(current, static_cast<NodeId>(parent.size())));
    lengths.push_back(std::numeric_limits<double>::quiet_NaN());
  }
  void close() { current = parent[current]; }
  // Gives the current node the comments that the scanner has passed.
  void take_comments() {
    for (const std::string_view comment : pending) {
      comments += std::to_string(current) + '\0';
      std::ranges::replace_copy(comment, std::back_inserter(comments), '\0', ' ');
      comments += '\0';
    }
    pending.clear();
  }
  void name(std::string_view name, bool leaf) {
    names.set(current, leaf && !translation.empty() ? translation(name) : name);
  }
  void length(double length) { lengths[current] = length; }

  Translation& translation;
  std::string& comments;
  std::vector<std::string_view> pending;
  Column<NodeId> parent;
  Column<double> lengths;
  Names names;
  NodeId current = kNoNode;
};

[[noreturn]] void refuse_ending(Scanner& scanner, std::size_t depth) {
  const int next = scanner.peek();
  std::string cause;
  if (depth > 0 && (next == Scanner::kEnd || next == ';')) {
    cause = "the brackets do not close: " + std::to_string(depth) + " '(' still open at " +
            scanner.found() + (next == ';' ? "" : "; is the file cut off?");
  } else if (depth == 0 && next == ')') {
    cause = "this ')' closes no bracket";
  } else {
    cause = (depth > 0 ? "expected ',' or ')', found " : "expected ';' after the tree, found ") +
            scanner.found();
    if (depth > 0) cause += "; a name with any of ( ) [ ] , : ; needs quotes";
  }
  scanner.fail(scanner.position(), cause);
}

// Extended Newick writes a node with two parents twice, under one tag such as #H1 or #LGT2.
class NetworkDetector {
 public:
  void check(std::string_view name, bool leaf, const Scanner& scanner) {
    const std::size_t mark = name.rfind('#');
    if (mark == std::string_view::npos) return;
    const std::string_view tag = name.substr(mark);
    const std::string_view kind = tag.substr(0, tag.find_last_not_of("0123456789") + 1);
    if (kind == tag || (kind != "#H" && kind != "#LGT" && kind != "#R" && kind != "#")) return;
    // "A#1" on several nodes marks branches for PAML, and "A#H1" and "B#H1" are two names.
    Uses& uses = tags_[std::string(tag)];
    ++uses.count;
    uses.bare_leaf = uses.bare_leaf || (leaf && mark == 0);
    const bool repeated = kind != "#" && !uses.names.emplace(name).second;
    if (uses.count < 2 || !(uses.bare_leaf || repeated)) return;
    scanner.fail(scanner.position(), "this is a phylogenetic network (extended Newick), in which " +
                                         quote(tag) + " has two parents. Only trees can be read");
  }

 private:
  struct Uses {
    std::size_t count = 0;
    bool bare_leaf = false;
    std::unordered_set<std::string> names;
  };

  std::unordered_map<std::string, Uses> tags_;
};

// Returns the number of nodes. It keeps no stack, so any depth will do.
template <class Sink>
std::size_t parse(Scanner& scanner, Sink& sink) {
  std::size_t nodes = 0;
  std::size_t depth = 0;
  NetworkDetector networks;
  while (true) {
    if (++nodes > kMaxNodes) {
      scanner.fail(scanner.position(),
                   "a tree may have at most " + std::to_string(kMaxNodes) + " nodes");
    }
    sink.open();
    if (scanner.peek() == '(') {
      sink.take_comments();
      scanner.advance();
      ++depth;
      continue;
    }
    for (bool leaf = true;; leaf = false, --depth) {
      const bool quoted = scanner.at_quote();
      const std::string_view name = scanner.name();
      if (!quoted) networks.check(name, leaf, scanner);
      sink.name(name, leaf);
      if (scanner.peek() == ':') {
        scanner.advance();
        sink.length(scanner.length());
      }
      const int next = scanner.peek();
      sink.take_comments();
      sink.close();
      if (depth == 0 && next == Scanner::kEnd) return nodes;
      if (depth == 0 ? next != ';' : next != ',' && next != ')') refuse_ending(scanner, depth);
      scanner.advance();
      if (next == ';') return nodes;
      if (next == ',') break;
    }
  }
}

void append_name(std::string& text, std::string_view name) {
  const auto special = [](char byte) {
    return static_cast<unsigned char>(byte) <= ' ' ||
           std::string_view("()[],:;'\"={}#>").find(byte) != std::string_view::npos;
  };
  // Unquoted, the first character of a text could be taken for a byte order mark.
  if (std::none_of(name.begin(), name.end(), special) && !name.starts_with("\xEF\xBB\xBF")) {
    text += name;
    return;
  }
  append_quoted(text, name);
}

}  // namespace

std::string_view Translation::operator()(std::string_view token) {
  const auto entry = names_.find(std::string(token));
  if (entry == names_.end()) return token;
  if (entry->second.size() > budget_) {
    throw std::invalid_argument("the translated names are far larger than the file itself");
  }
  budget_ -= entry->second.size();
  return entry->second;
}

RootedTree read_newick(Scanner& scanner, Translation& translation, TreeNotes& notes, Job& job) {
  scanner.peek();
  const std::size_t start = scanner.position();
  Builder builder(translation, notes.comments);
  scanner.collect(&builder.pending);
  parse(scanner, builder);
  scanner.collect(nullptr);
  if (!std::isnan(builder.lengths[0])) notes.root_length = builder.lengths[0];
  try {
    return {std::move(builder.parent), std::move(builder.lengths), std::move(builder.names), job};
  } catch (const std::invalid_argument& error) {
    scanner.fail(start, std::string("in the tree that starts here, ") + error.what());
  }
}

std::size_t count_newick(Scanner& scanner) {
  Counter counter;
  return parse(scanner, counter);
}

void append_quoted(std::string& text, std::string_view name) {
  text += '\'';
  for (const char byte : name) text.append(byte == '\'' ? 2 : 1, byte);
  text += '\'';
}

std::string write_newick(const RootedTree& tree, Job& job) {
  std::string text;
  append_newick(text, tree, job, [&](NodeId node) {
    append_name(text, tree.names()[node]);
    if (node == tree.root() || std::isnan(tree.lengths()[node])) return;
    append_number(text += ':', tree.lengths()[node]);
  });
  text += text.empty() ? "'';" : ";";
  return text;
}

void append_newick(std::string& text, const RootedTree& tree, Job& job,
                   const std::function<void(NodeId)>& append_node) {
  const auto parent = tree.parent();
  Column<NodeId> first_child(tree.size(), kNoNode);
  Column<NodeId> next_sibling(tree.size(), kNoNode);
  Pacer pacer(job);
  for (auto node = static_cast<NodeId>(tree.size()); node-- > 0;) {
    pacer.step();
    if (node != tree.root()) next_sibling[node] = std::exchange(first_child[parent[node]], node);
  }

  for (NodeId node = tree.root();; node = next_sibling[node]) {
    for (; first_child[node] != kNoNode; node = first_child[node]) {
      pacer.step();
      text += '(';
    }
    for (;; node = parent[node]) {
      pacer.step(8);
      append_node(node);
      if (node == tree.root()) return;
      if (next_sibling[node] != kNoNode) break;
      text += ')';
    }
    text += ',';
  }
}

}  // namespace hedgerow::bayes
