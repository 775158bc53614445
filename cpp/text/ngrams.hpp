// Texts as TF-IDF of their word 1-2-grams and letter 3-5-grams. They come in their normal form.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hedgerow::text {

using Text = std::u32string_view;

// Unicode's classes of characters, for which C++ has no tables.
struct Alphabet {
  bool (*is_space)(char32_t);
  bool (*is_alphanumeric)(char32_t);
};

// Distinct terms, numbered as they came.
class Terms {
 public:
  std::size_t size() const { return ends_.size() - 1; }
  Text operator[](std::size_t number) const {
    return Text(letters_).substr(ends_[number], ends_[number + 1] - ends_[number]);
  }
  // -1 for an unknown term.
  std::int32_t find(Text term) const { return slots_[slot_of(term)]; }
  std::size_t add(Text term);

 private:
  std::size_t slot_of(Text term) const;

  std::u32string letters_;
  std::vector<std::size_t> ends_{0};
  std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(16, -1);
};

// Counts the texts that have each term. Calls must not overlap.
class TermCounter {
 public:
  explicit TermCounter(Alphabet alphabet) : alphabet_(alphabet) {}
  void add(Text text);
  // Of the words (kind 0) or the letter n-grams (1): the commonest first, and ties by code points.
  std::vector<std::pair<Text, std::int32_t>> commonest(std::size_t kind, std::int32_t least,
                                                       std::size_t most) const;

 private:
  struct Use {
    std::int32_t count = 0, last_text = 0;
  };
  Alphabet alphabet_;
  std::int32_t texts_ = 0;
  std::array<Terms, 2> terms_;
  std::array<std::vector<Use>, 2> uses_;
};

struct SparseRows {
  std::vector<float> values;
  std::vector<std::int32_t> columns;
  std::vector<std::int64_t> ends{0};

  // The known letter n-grams of each stretch between spaces, as most stretches come again. They
  // last only as long as the rows, so that a model keeps no trace of what it was asked.
  Terms chunks;
  std::vector<std::vector<std::int32_t>> grams_of_chunks;
  // Of the row in hand: each column's count, and a bit for each that is not 0.
  std::vector<std::uint32_t> counts;
  std::vector<std::uint64_t> counted;
};

// A fixed vocabulary, which any number of threads may use. Its columns are the words, the letter
// n-grams, and `spare` ones that the words of a mostly unknown text are hashed into.
class Ngrams {
 public:
  Ngrams(Alphabet alphabet, Terms words, Terms grams, std::vector<float> idf, std::size_t spare);

  // The words and the letter n-grams are each half of a unit vector.
  void append_row(Text text, SparseRows& rows) const;
  // From 0, while half of a text's words or of its letter n-grams are known, to 1.
  double unknown_share(Text text) const;
  // Each one once.
  std::vector<Text> unknown_words(Text text) const;

 private:
  void append_half(SparseRows& rows) const;
  void append_hashed(Text text, SparseRows& rows) const;

  Alphabet alphabet_;
  Terms words_, grams_;
  std::vector<float> idf_;
  std::size_t spare_;
};

}  // namespace hedgerow::text
