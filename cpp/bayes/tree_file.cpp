#include "bayes/tree_file.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>

#include "bayes/newick.hpp"

namespace hedgerow::bayes {
namespace {

bool is_keyword(std::string_view word, std::string_view lowercase) {
  return std::ranges::equal(word, lowercase, [](char got, char letter) {
    return got == letter || (got >= 'A' && got <= 'Z' && got - 'A' == letter - 'a');
  });
}

// Finds the trees of a text, one after another.
class TreeFinder {
 public:
  TreeFinder(std::string_view text, Job& job)
      : scanner_(text, job),
        pacer_(job),
        translation_((std::size_t{1} << 26U) + 64 * text.size()),
        numbers_(translation_) {
    Scanner ahead(text, job);
    nexus_ = ahead.peek() == '#' && is_keyword(ahead.word(), "#nexus");
    if (nexus_) scanner_.word();
  }

  Scanner& scanner() { return scanner_; }
  Translation& translation() { return translated_ ? translation_ : numbers_; }
  std::string why_none() const {
    if (networks_) return "the file holds phylogenetic networks, and only trees can be read";
    return nexus_ ? "no TREES block holds one" : "the text is empty";
  }

  // Of the tree that `next` found.
  double weight() {
    scanner_.peek();
    const double found = scanner_.take_weight();
    if (!(found >= 0) || std::isinf(found)) {
      scanner_.fail(scanner_.position(),
                    "this tree's weight, [&W ...], must be a number of 0 or more");
    }
    return found;
  }

  // Moves to the start of the next tree, if there is one.
  bool next() {
    scanner_.take_weight();
    if (nexus_) return next_command();
    while (scanner_.peek() == ';') scanner_.advance();
    if (scanner_.peek() == Scanner::kEnd) return false;
    if (scanner_.peek() != '(') require_single_node();
    started_ = true;
    return true;
  }

 private:
  // "A;" alone is a tree, but other text that does not start with a bracket is another kind of
  // file.
  void require_single_node() {
    const std::size_t start = scanner_.position();
    const int first = scanner_.peek();
    std::string hint = first == '>' ? ": this looks like FASTA, which holds sequences" : "";
    if (first == '<') hint = ": this looks like XML; export the tree as Newick";
    if (first == '{') hint = ": this looks like JSON; export the tree as Newick";
    if (hint.empty() && !started_) {
      Scanner ahead = scanner_;
      ahead.name();
      if (ahead.peek() == ':') {
        ahead.advance();
        ahead.word();
      }
      if (ahead.peek() == ';') {
        ahead.advance();
        if (ahead.peek() == Scanner::kEnd) return;
      }
    }
    scanner_.fail(start, "expected a Newick tree, which starts with '(', or #NEXUS; found " +
                             scanner_.found() + hint);
  }

  bool next_command() {
    while (scanner_.peek() != Scanner::kEnd) {
      const std::string command(scanner_.word());
      if (is_keyword(command, "begin")) {
        begin_block(scanner_.word());
      } else if (!in_trees_ && is_keyword(command, "title")) {
        title_ = read_title();
      } else if (in_trees_ && is_keyword(command, "link")) {
        read_link();
      } else if (is_keyword(command, "end") || is_keyword(command, "endblock")) {
        in_trees_ = false;
      } else if (!in_trees_ && is_keyword(command, "taxlabels")) {
        read_taxa();
      } else if (in_trees_ && is_keyword(command, "translate")) {
        read_translation();
      } else if (in_trees_ && (is_keyword(command, "tree") || is_keyword(command, "utree"))) {
        if (!translated_) number_taxa();
        skip_to('=');
        if (scanner_.peek() != '=') expected("'=' after the tree's name");
        scanner_.advance();
        if (scanner_.peek() == ';' || scanner_.peek() == Scanner::kEnd) expected("a tree");
        return true;
      }
      skip_to(';');
      if (scanner_.peek() == ';') scanner_.advance();
    }
    return false;
  }

  // Stops at `mark`, or at the end of the command.
  void skip_to(int mark) {
    for (int next = scanner_.peek(); next != mark && next != ';' && next != Scanner::kEnd;
         next = scanner_.peek()) {
      const std::size_t start = scanner_.position();
      scanner_.word();
      if (scanner_.position() == start) scanner_.advance();
    }
  }

  void begin_block(std::string_view kind) {
    in_trees_ = is_keyword(kind, "trees");
    networks_ = networks_ || is_keyword(kind, "networks") || is_keyword(kind, "network");
    translated_ = false;
    title_.clear();
    linked_ = taxa_.size() - 1;
  }

  // As NEXUS compares words: without case, and with an underscore for a space.
  std::string read_title() {
    std::string title(scanner_.word());
    for (char& letter : title) {
      if (letter == '_') letter = ' ';
      if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return title;
  }

  void read_taxa() {
    taxa_.emplace_back();
    titles_[title_] = taxa_.size() - 1;
    for (auto name = scanner_.taxon(false); !name.empty(); name = scanner_.taxon(false)) {
      require_room(n_taxa_++);
      taxa_.back().emplace_back(name);
    }
  }

  // LINK TAXA = title chooses the taxa of this block's trees. They are otherwise the last listed.
  void read_link() {
    for (auto kind = scanner_.word(); !kind.empty(); kind = scanner_.word()) {
      const bool taxa = is_keyword(kind, "taxa");
      if (scanner_.peek() == '=') scanner_.advance();
      const std::size_t start = scanner_.position();
      const std::string title = read_title();
      if (!taxa) continue;
      if (const auto found = titles_.find(title); found != titles_.end()) {
        linked_ = found->second;
      } else if (taxa_.size() > 2) {
        scanner_.fail(start, "LINK names " + quote(title) + ", but no TAXA block has that title");
      }
    }
  }

  // Without a table, a leaf may be the number of a taxon, unless a taxon has that as its name.
  void number_taxa() {
    if (std::exchange(numbered_, linked_) == linked_) return;
    const std::vector<std::string>& taxa = taxa_[linked_];
    numbers_.clear();
    for (const std::string& name : taxa) {
      pacer_.step();
      const bool numeric = name.find_first_not_of("0123456789") == std::string::npos;
      if (numeric) numbers_.add(name, name);
    }
    for (std::size_t i = 0; i < taxa.size(); ++i) {
      pacer_.step(8);
      numbers_.add(std::to_string(i + 1), taxa[i]);
    }
  }

  void read_translation() {
    translation_.clear();
    translated_ = true;
    for (std::size_t count = 0; scanner_.peek() != ';'; ++count) {
      require_room(count);
      const std::size_t start = scanner_.position();
      const std::string token(scanner_.word());
      const std::string_view name = token.empty() ? std::string_view() : scanner_.taxon(true);
      if (name.empty()) expected("a token and a name in the translate table");
      if (!translation_.add(token, name)) {
        scanner_.fail(start, "the translate table lists " + quote(token) + " twice");
      }
      if (scanner_.peek() == ',') {
        scanner_.advance();
      } else if (scanner_.peek() != ';') {
        expected("',' or ';' in the translate table");
      }
    }
  }

  void require_room(std::size_t taxa) {
    if (taxa < kMaxTaxa) return;
    scanner_.fail(scanner_.position(),
                  "a NEXUS file may list at most " + std::to_string(kMaxTaxa) + " taxa");
  }

  [[noreturn]] void expected(const std::string& what) {
    const std::string found = scanner_.found();
    scanner_.fail(scanner_.position(), "expected " + what + ", found " + found);
  }

  Scanner scanner_;
  Pacer pacer_;
  Translation translation_;
  Translation numbers_;
  std::vector<std::vector<std::string>> taxa_{1};  // By block, after an empty one.
  std::unordered_map<std::string, std::size_t> titles_;
  std::string title_;  // Of the current block.
  std::size_t n_taxa_ = 0;
  std::size_t linked_ = 0;    // The taxa of the current block's trees.
  std::size_t numbered_ = 0;  // Those in `numbers_`, which most files never need.
  bool networks_ = false;
  bool nexus_ = false;
  bool started_ = false;
  bool in_trees_ = false;
  bool translated_ = false;
};

// Whether the text could be past a limit, or is likely to fail at its end. Every node but a root
// follows '(' or ','.
bool needs_validation(std::string_view text, Job& job) {
  if (text.size() <= kMaxTrees) return false;
  std::size_t opens = 0;
  std::size_t closes = 0;
  std::size_t commas = 0;
  std::size_t ends = 0;
  Pacer pacer(job);
  // Counts that fit a byte let the compiler use every lane of a vector.
  constexpr std::size_t kBlock = 240;
  for (std::size_t at = 0; at < text.size(); at += kBlock) {
    pacer.step();
    std::uint8_t open = 0, close = 0, comma = 0, end = 0;
    for (const char byte : text.substr(at, kBlock)) {
      open += byte == '(' ? 1 : 0;
      close += byte == ')' ? 1 : 0;
      comma += byte == ',' ? 1 : 0;
      end += byte == ';' ? 1 : 0;
    }
    opens += open;
    closes += close;
    commas += comma;
    ends += end;
  }
  return opens != closes || opens + commas >= kMaxNodes || ends >= kMaxTrees;
}

// Finds any error of syntax or size before memory is spent on nodes.
void validate(std::string_view text, std::size_t wanted, Job& job) {
  TreeFinder finder(text, job);
  std::size_t nodes = 0;
  for (std::size_t trees = 1; trees <= wanted && finder.next(); ++trees) {
    nodes += count_newick(finder.scanner());
    if (trees > kMaxTrees || nodes > kMaxFileNodes) {
      finder.scanner().fail(finder.scanner().position(),
                            "a file may hold at most " + std::to_string(kMaxTrees) + " trees and " +
                                std::to_string(kMaxFileNodes) + " nodes");
    }
  }
}

}  // namespace

std::vector<RootedTree> read_trees(std::string_view text, std::size_t wanted, Job& job,
                                   std::vector<TreeNotes>* notes) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (needs_validation(text, job)) validate(text, wanted, job);
  TreeFinder finder(text, job);
  std::vector<RootedTree> trees;
  while (trees.size() < wanted && finder.next()) {
    TreeNotes own{finder.weight(), {}, {}};
    trees.push_back(read_newick(finder.scanner(), finder.translation(), own, job));
    if (notes != nullptr) notes->push_back(std::move(own));
  }
  if (trees.empty()) finder.scanner().fail(text.size(), "found no tree: " + finder.why_none());
  return trees;
}

}  // namespace hedgerow::bayes
