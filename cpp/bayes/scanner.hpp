#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/pacer.hpp"

namespace hedgerow::bayes {

// The words, numbers and comments of Newick and NEXUS. It refers to its text.
class Scanner {
 public:
  static constexpr int kEnd = -1;

  Scanner(std::string_view text, Job& job) : text_(text), pacer_(job) {}

  std::size_t position() const { return at_; }
  void advance() { ++at_; }
  // Skips blanks and comments, and returns the next byte or kEnd.
  int peek() {
    pacer_.step();
    if (at_ < text_.size() && byte(at_) > ' ' && text_[at_] != '[') return byte(at_);
    return skip();
  }

  // A node's name, empty if there is none. Unquoted, it may hold spaces, and a line break inside it
  // is dropped. The result lasts until the next call.
  std::string_view name();
  // A NEXUS word, empty before punctuation. The result lasts until the next call.
  std::string_view word();
  // A name in a NEXUS table. Unquoted, it may hold matched round brackets and colons, and spaces
  // too if `spaces`. The result lasts until the next call.
  std::string_view taxon(bool spaces);
  double length();
  // The number in the last comment such as [&W 1/3] since the last call, or else 1.
  // It is negative if that comment holds something else.
  double take_weight() { return std::exchange(weight_, 1); }

  // While `comments` is not null, each comment that is skipped is added to it, without brackets.
  void collect(std::vector<std::string_view>* comments) { comments_ = comments; }

  // Whether a name in quotes comes next.
  bool at_quote();

  // What comes next, for a message.
  std::string found();
  // The line and the column in characters, both from 1, for a message.
  std::string place(std::size_t position) const;
  // Throws std::invalid_argument.
  [[noreturn]] void fail(std::size_t position, const std::string& cause) const;

 private:
  int byte(std::size_t at) const { return static_cast<unsigned char>(text_[at]); }
  int skip();
  void skip_comment();
  void read_weight(std::string_view comment);
  std::string_view quoted();
  std::string_view run();
  std::string_view joined(std::string_view first, bool spaces);

  std::string_view text_;
  std::size_t at_ = 0;
  std::string scratch_;
  double weight_ = 1;
  std::vector<std::string_view>* comments_ = nullptr;
  Pacer pacer_;
};

}  // namespace hedgerow::bayes
