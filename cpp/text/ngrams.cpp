#include "text/ngrams.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace hedgerow::text {
namespace {

using Range = std::pair<char32_t, char32_t>;

// Thai, Lao, Myanmar, Khmer, kana and Han have no spaces, so each of their letters is a word.
constexpr std::array<Range, 6> kUnspaced{{{0xe00, 0xeff},
                                          {0x1000, 0x109f},
                                          {0x1780, 0x17ff},
                                          {0x3040, 0x30ff},
                                          {0x3400, 0x9fff},
                                          {0x20000, 0x3ffff}}};
// Accents and vowel signs belong to their words, though they are not letters.
constexpr std::array<Range, 5> kMarks{
    {{0x300, 0x36f}, {0x591, 0x5c7}, {0x64b, 0x65f}, {0x900, 0x963}, {0x981, 0xdff}}};

bool is_among(std::span<const Range> ranges, char32_t letter) {
  return letter >= ranges[0].first && std::ranges::any_of(ranges, [&](const Range& range) {
           return range.first <= letter && letter <= range.second;
         });
}

// A word is a run of letters and digits, or any other character that is no space.
template <class Visit>
void each_word(const Alphabet& alphabet, Text text, const Visit& visit) {
  const auto joins = [&](char32_t letter) {
    return letter == '_' || is_among(kMarks, letter) ||
           (alphabet.is_alphanumeric(letter) && !is_among(kUnspaced, letter));
  };
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    while (end < text.size() && joins(text[end])) ++end;
    end = std::max(end, start + 1);
    if (!alphabet.is_space(text[start])) visit(text.substr(start, end - start));
  }
}

template <class Visit>
void each_word_and_pair(const Alphabet& alphabet, Text text, const Visit& visit) {
  std::u32string pair;
  each_word(alphabet, text, [&](Text word) {
    visit(word);
    if (!pair.empty()) visit(Text(pair.append(1, ' ').append(word)));
    pair = word;
  });
}

// Each stretch between spaces.
template <class Visit>
void each_chunk(const Alphabet& alphabet, Text text, const Visit& visit) {
  for (std::size_t start = 0, end = 0; start < text.size(); start = ++end) {
    while (end < text.size() && !alphabet.is_space(text[end])) ++end;
    visit(text.substr(start, end - start));
  }
}

// A chunk has a space at both of its ends.
template <class Visit>
void each_gram(const Alphabet& alphabet, Text text, const Visit& visit) {
  std::u32string padded;
  each_chunk(alphabet, text, [&](Text chunk) {
    const Text all = padded.assign(1, ' ').append(chunk).append(1, ' ');
    for (std::size_t size = 3; size <= 5; ++size) {
      for (std::size_t at = 0; at + size <= all.size(); ++at) visit(all.substr(at, size));
    }
  });
}

// zlib's CRC-32 of the word in UTF-8.
std::uint32_t checksum(Text word) {
  std::uint32_t sum = ~0U;
  for (const std::uint32_t letter : word) {
    const unsigned more =
        (letter >= 0x80 ? 1 : 0) + (letter >= 0x800 ? 1 : 0) + (letter >> 16U ? 1 : 0);
    for (unsigned left = more + 1; left-- > 0;) {
      const std::uint32_t bits = letter >> (6 * left);
      const std::uint32_t lead = more == 0 ? 0 : (0xff80U >> more) & 0xffU;
      sum ^= left == more ? lead | bits : 0x80U | (bits & 0x3fU);
      for (int bit = 0; bit < 8; ++bit) sum = (sum >> 1U) ^ ((sum & 1U) * 0xedb88320U);
    }
  }
  return ~sum;
}

}  // namespace

std::size_t Terms::slot_of(Text term) const {
  std::uint64_t hash = 0;
  for (const char32_t letter : term) hash = (hash + letter + 1) * 0x9e3779b97f4a7c15U;
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = (hash >> 32U) & mask;
  while (slots_[slot] >= 0 && (*this)[static_cast<std::size_t>(slots_[slot])] != term) {
    slot = (slot + 1) & mask;
  }
  return slot;
}

std::size_t Terms::add(Text term) {
  const std::size_t slot = slot_of(term);
  if (slots_[slot] >= 0) return static_cast<std::size_t>(slots_[slot]);
  slots_[slot] = static_cast<std::int32_t>(size());
  ends_.push_back(letters_.append(term).size());
  if (3 * size() > slots_.size()) {
    slots_.assign(4 * slots_.size(), -1);
    for (std::size_t n = 0; n < size(); ++n)
      slots_[slot_of((*this)[n])] = static_cast<std::int32_t>(n);
  }
  return size() - 1;
}

void TermCounter::add(Text text) {
  ++texts_;
  const auto counter = [this](std::size_t kind) {
    return [this, kind](Text term) {
      const std::size_t number = terms_.at(kind).add(term);
      std::vector<Use>& uses = uses_.at(kind);
      if (number == uses.size()) uses.emplace_back();
      if (std::exchange(uses[number].last_text, texts_) != texts_) ++uses[number].count;
    };
  };
  each_word_and_pair(alphabet_, text, counter(0));
  each_gram(alphabet_, text, counter(1));
}

std::vector<std::pair<Text, std::int32_t>> TermCounter::commonest(std::size_t kind,
                                                                  std::int32_t least,
                                                                  std::size_t most) const {
  std::vector<std::pair<Text, std::int32_t>> found;
  for (std::size_t n = 0; const Use& use : uses_.at(kind)) {
    if (const Text term = terms_.at(kind)[n++]; use.count >= least)
      found.emplace_back(term, use.count);
  }
  std::ranges::sort(found, {},
                    [](const auto& each) { return std::pair(-each.second, each.first); });
  found.resize(std::min(found.size(), most));
  return found;
}

Ngrams::Ngrams(Alphabet alphabet, Terms words, Terms grams, std::vector<float> idf,
               std::size_t spare)
    : alphabet_(alphabet),
      words_(std::move(words)),
      grams_(std::move(grams)),
      idf_(std::move(idf)),
      spare_(spare) {
  if (idf_.size() != words_.size() + grams_.size()) {
    throw std::invalid_argument("each distinct term needs one weight");
  }
}

void Ngrams::append_row(Text text, SparseRows& rows) const {
  constexpr std::size_t kMostChunks = 1U << 16U;
  rows.counts.resize(idf_.size());
  rows.counted.resize((idf_.size() + 63) / 64);
  if (rows.chunks.size() > kMostChunks) {
    rows.chunks = {};
    rows.grams_of_chunks.clear();
  }
  const auto count = [&rows](std::int32_t number, std::size_t first) {
    const std::size_t column = first + static_cast<std::size_t>(number);
    ++rows.counts[column];
    rows.counted[column / 64] |= std::uint64_t{1} << (column % 64);
  };
  each_word_and_pair(alphabet_, text, [&](Text term) {
    if (const std::int32_t number = words_.find(term); number >= 0) count(number, 0);
  });
  append_half(rows);
  each_chunk(alphabet_, text, [&](Text chunk) {
    const std::size_t place = rows.chunks.add(chunk);
    if (place == rows.grams_of_chunks.size()) {
      std::vector<std::int32_t>& known = rows.grams_of_chunks.emplace_back();
      each_gram(alphabet_, chunk, [&](Text term) {
        if (const std::int32_t number = grams_.find(term); number >= 0) known.push_back(number);
      });
    }
    for (const std::int32_t number : rows.grams_of_chunks[place]) count(number, words_.size());
  });
  append_half(rows);
  if (spare_ > 0) append_hashed(text, rows);
  rows.ends.push_back(static_cast<std::int64_t>(rows.values.size()));
}

// Takes the counts, and leaves them at 0.
void Ngrams::append_half(SparseRows& rows) const {
  const std::size_t start = rows.columns.size();
  for (std::size_t word = 0; word < rows.counted.size(); ++word) {
    for (std::uint64_t& bits = rows.counted[word]; bits != 0; bits &= bits - 1) {
      rows.columns.push_back(static_cast<std::int32_t>(64 * word) + std::countr_zero(bits));
    }
  }
  const auto value = [&](std::int32_t column) {
    const auto place = static_cast<std::size_t>(column);
    const double count = rows.counts[place];
    return (count == 1 ? 1 : 1 + std::log(count)) * idf_[place];
  };
  const auto own = std::span(rows.columns).subspan(start);
  double squares = 0;
  for (const std::int32_t column : own) squares += std::pow(value(column), 2);
  const double norm = std::sqrt(2 * squares);
  for (const std::int32_t column : own) {
    rows.values.push_back(static_cast<float>(value(column) / norm));
    rows.counts[static_cast<std::size_t>(column)] = 0;
  }
}

void Ngrams::append_hashed(Text text, SparseRows& rows) const {
  const double length = unknown_share(text);
  if (length == 0) return;
  std::vector<double> sums(spare_);
  for (const Text word : unknown_words(text)) {
    const std::uint32_t bits = checksum(word);
    for (const std::uint32_t part : {bits & 1023U, (bits >> 10U) & 1023U, bits >> 20U}) {
      sums[(part >> 1U) % spare_] += (part & 1U) != 0 ? 1 : -1;
    }
  }
  const double norm = std::sqrt(std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0));
  for (std::size_t place = 0; place < spare_; ++place) {
    if (sums[place] == 0) continue;
    rows.values.push_back(static_cast<float>(sums[place] * (length / norm)));
    rows.columns.push_back(static_cast<std::int32_t>(idf_.size() + place));
  }
}

double Ngrams::unknown_share(Text text) const {
  double known = 0;
  double all = 0;
  const auto counter = [&](const Terms& terms) {
    known = all = 0;
    return [&](Text term) {
      known += terms.find(term) >= 0 ? 1 : 0;
      all += 1;
    };
  };
  each_word(alphabet_, text, counter(words_));
  if (2 * known >= all) return 0;
  const double of_words = known / all;
  each_gram(alphabet_, text, counter(grams_));
  return 2 * known >= all ? 0 : 1 - (2 * std::max(of_words, known / all));
}

std::vector<Text> Ngrams::unknown_words(Text text) const {
  std::vector<Text> words;
  each_word(alphabet_, text, [&](Text word) {
    if (words_.find(word) < 0) words.push_back(word);
  });
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return words;
}

}  // namespace hedgerow::text
