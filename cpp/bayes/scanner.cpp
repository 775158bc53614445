#include "bayes/scanner.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "bayes/names.hpp"
#include "support/numbers.hpp"

namespace hedgerow::bayes {
namespace {

constexpr std::array<bool, 256> kEndsWord = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0; byte <= ' '; ++byte) table[byte] = true;
  for (const unsigned char byte : std::string_view("(),:;[]")) table[byte] = true;
  return table;
}();

bool is_break(int byte) { return byte == '\n' || byte == '\r'; }
bool is_space(int byte) { return byte == ' ' || byte == '\t'; }
bool is_quote(int byte) { return byte == '\'' || byte == '"'; }

}  // namespace

int Scanner::skip() {
  while (at_ < text_.size()) {
    pacer_.step();
    const int next = byte(at_);
    if (next == '[') {
      skip_comment();
    } else if (next > ' ') {
      return next;
    } else if (next == ' ' || (next >= '\t' && next <= '\r')) {
      ++at_;
    } else {
      fail(at_, "found the control character " + std::to_string(next) + ": is this a binary file?");
    }
  }
  return kEnd;
}

void Scanner::skip_comment() {
  const std::size_t start = at_;
  for (std::size_t depth = 0; at_ < text_.size();) {
    pacer_.step();
    const char next = text_[at_++];
    if (next == '[') ++depth;
    if (next != ']' || --depth > 0) continue;
    const std::string_view comment = text_.substr(start + 1, at_ - start - 2);
    if (comments_ != nullptr) comments_->push_back(comment);
    return read_weight(comment);
  }
  fail(start, "this comment is never closed with ']'");
}

void Scanner::read_weight(std::string_view comment) {
  if (!comment.starts_with("&W ") && !comment.starts_with("&w ")) return;
  const auto number = [](std::string_view digits) {
    while (digits.starts_with(' ')) digits.remove_prefix(1);
    while (digits.ends_with(' ')) digits.remove_suffix(1);
    double value = 0;
    return parse_number(digits, value) ? value : -1;
  };
  comment.remove_prefix(3);
  const std::size_t slash = comment.find('/');
  const double below = slash == std::string_view::npos ? 1 : number(comment.substr(slash + 1));
  weight_ = below > 0 ? number(comment.substr(0, slash)) / below : -1;
}

std::string_view Scanner::quoted() {
  const std::size_t start = at_;
  const char mark = text_[at_++];
  scratch_.clear();
  while (at_ < text_.size()) {
    pacer_.step();
    const char next = text_[at_++];
    if (next == mark) {
      if (at_ == text_.size() || text_[at_] != mark) return scratch_;
      ++at_;
    }
    scratch_ += next;
  }
  fail(start, "this quoted name is never closed");
}

std::string_view Scanner::run() {
  const std::size_t start = at_;
  std::size_t end = start;
  for (; end < text_.size() && !kEndsWord[byte(end)]; ++end) {
    if ((end & 0xFFFFFU) == 0) pacer_.step(0xFFFFFU);
  }
  at_ = end;
  return {text_.data() + start, end - start};
}

// Continues a word across line breaks, which programs that wrap at a fixed width put anywhere.
std::string_view Scanner::joined(std::string_view first, bool spaces) {
  if (first.empty() || at_ == text_.size() || byte(at_) > ' ') return first;
  scratch_ = first;
  while (at_ < text_.size()) {
    const std::size_t gap = at_;
    const bool keep = spaces && is_space(byte(gap));
    for (; at_ < text_.size() && (keep ? is_space : is_break)(byte(at_)); ++at_) pacer_.step();
    if (at_ == gap || at_ == text_.size() || kEndsWord[byte(at_)]) break;
    if (keep) scratch_ += text_.substr(gap, at_ - gap);
    scratch_ += run();
  }
  return scratch_;
}

std::string_view Scanner::name() { return is_quote(peek()) ? quoted() : joined(run(), true); }

std::string_view Scanner::word() {
  if (is_quote(peek())) return quoted();
  const std::size_t start = at_;
  for (; at_ < text_.size() && !kEndsWord[byte(at_)] && text_[at_] != '='; ++at_) pacer_.step();
  return text_.substr(start, at_ - start);
}

bool Scanner::at_quote() { return is_quote(peek()); }

std::string_view Scanner::taxon(bool spaces) {
  if (at_quote()) return quoted();
  const std::size_t start = at_;
  scratch_.clear();
  int depth = 0;
  for (; at_ < text_.size(); ++at_) {
    pacer_.step();
    const int next = byte(at_);
    const bool blank = is_space(next) || is_break(next);
    if (next == ';' || next == '[' || next == ']' || (next == ',' && depth <= 0)) break;
    if (next <= ' ' && !(blank && spaces)) break;
    depth += (next == '(' ? 1 : 0) - (next == ')' ? 1 : 0);
    if (!is_break(next)) scratch_ += text_[at_];
  }
  if (depth != 0) fail(start, "the brackets in this name do not match; put it in quotes");
  while (!scratch_.empty() && is_space(scratch_.back())) scratch_.pop_back();
  return scratch_;
}

double Scanner::length() {
  peek();
  const std::size_t start = at_;
  const std::string_view digits = joined(run(), false);
  if (at_ < text_.size() && text_[at_] == ':') {
    fail(at_,
         "found a second ':' on a branch, as in a phylogenetic network (extended Newick). "
         "Only trees can be read, and a name with ':' needs quotes");
  }
  if (digits.empty()) fail(start, "expected a branch length after ':', found " + found());
  double value = 0;
  if (!parse_number(digits, value)) {
    fail(start, quote(digits) + " is not a branch length: expected a finite number");
  }
  return value;
}

std::string Scanner::found() {
  if (peek() == kEnd) return "the end of the text";
  const std::size_t start = at_;
  const std::size_t size = std::max<std::size_t>(run().size(), 1);
  at_ = start;
  return quote(text_.substr(start, size));
}

std::string Scanner::place(std::size_t position) const {
  const std::string_view before = text_.substr(0, position);
  const char line_end = before.find('\n') == std::string_view::npos ? '\r' : '\n';
  const auto lines = std::count(before.begin(), before.end(), line_end);
  const std::string_view line = before.substr(before.rfind(line_end) + 1);
  const auto columns =
      std::count_if(line.begin(), line.end(), [](char next) { return !continues_character(next); });
  return "line " + std::to_string(lines + 1) + ", column " + std::to_string(columns + 1);
}

void Scanner::fail(std::size_t position, const std::string& cause) const {
  throw std::invalid_argument(place(position) + ": " + cause);
}

}  // namespace hedgerow::bayes
