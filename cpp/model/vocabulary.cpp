#include "model/vocabulary.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <stdexcept>

#include "model/columns.hpp"

namespace hedgerow::model {
namespace {

constexpr std::string_view kDotAbove = "\xcc\x87";  // which a Turkish capital I leaves on its i

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80U; }

bool is_space(char byte) {
  return byte == ' ' || (byte >= '\t' && byte <= '\r') || (byte >= '\x1c' && byte <= '\x1f');
}

bool are_digits(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= '0' && byte <= '9'; });
}

// The same for the keys that pandas would read as one number, or as one ISO date and time. Empty
// for any other.
std::string number_key(std::string_view key) {
  if (key.size() >= 10 && key[4] == '-' && key[7] == '-' && are_digits(key.substr(0, 4)) &&
      are_digits(key.substr(8, 2))) {
    constexpr std::string_view kMidnight = " 00:00:00";
    std::string time(key.substr(0, key.size() - (key.ends_with('z') ? 1 : 0)));
    if (time.size() > 10 && time[10] == 't') time[10] = ' ';
    return time.append(kMidnight.substr(std::min(time.size() - 10, kMidnight.size())));
  }
  if (key == "false" || key == "true") return key == "true" ? "1" : "0";
  std::string number(key.substr(0, key.starts_with('-') || key.starts_with('+') ? 1 : 0));
  key.remove_prefix(number.size());
  std::string_view whole = key.substr(0, key.find('.'));
  std::string_view fraction = key.substr(std::min(whole.size() + 1, key.size()));
  if (whole.empty() || !are_digits(whole) || !are_digits(fraction)) return {};
  while (whole.size() > 1 && whole.front() == '0') whole.remove_prefix(1);
  while (fraction.ends_with('0')) fraction.remove_suffix(1);
  return number.append(whole).append(fraction.empty() ? "" : ".").append(fraction);
}

std::string as_utf8(std::int32_t point) {
  if (point < 0 || point > 0x10ffff) throw std::invalid_argument("unsound table of letters");
  auto bits = static_cast<std::uint32_t>(point);
  if (bits < 0x80U) return bits == 0 ? std::string() : std::string(1, static_cast<char>(bits));
  const unsigned size = 2U + unsigned{bits >= 0x800U} + unsigned{bits >= 0x10000U};
  std::string bytes(size, '\0');
  for (unsigned i = size - 1; i > 0; --i, bits >>= 6U) {
    bytes[i] = static_cast<char>(0x80U | (bits & 0x3fU));
  }
  bytes[0] = static_cast<char>(((0xf00U >> size) | bits) & 0xffU);
  return bytes;
}

}  // namespace

// A small table has spare room, since a second probe is a wrong guess for the processor.
TextTable::TextTable(std::size_t most)
    : slots_(std::bit_ceil(std::max(2 * most + 1, std::min<std::size_t>(8 * most, 256)))) {}

TextTable::Head TextTable::head_of(std::string_view text) {
  static_assert(std::endian::native == std::endian::little);
  // By loads that may overlap, as a copy of any size is a call.
  const auto word = [](std::string_view part) -> std::uint64_t {
    const std::size_t size = part.size();
    if (size >= 8) return load<std::uint64_t>(part.data());
    if (size >= 4) {
      const std::uint64_t high = load<std::uint32_t>(&part[size - 4]);
      return load<std::uint32_t>(part.data()) | high << (8 * (size - 4));
    }
    const auto byte = [&](std::size_t i) {
      return std::uint64_t{load<std::uint8_t>(&part[i])} << (8 * i);
    };
    return size == 0 ? 0 : byte(0) | byte(size / 2) | byte(size - 1);
  };
  return {word(text), text.size() > 8 ? word(text.substr(8)) : 0};
}

void TextTable::add(std::string_view text, std::int32_t place) {
  const Head head = head_of(text);
  Slot& slot = slots_[slot_of(text, head)];
  if (slot.place >= 0) return;
  slot = {head, bytes_.size(), static_cast<std::uint32_t>(text.size()), place};
  bytes_ += text.substr(std::min(text.size(), kHeadBytes));
}

Vocabulary::Vocabulary(std::span<const std::string_view> labels, std::int32_t gap, Fold fold)
    : gap_(gap),
      fold_(std::move(fold)),
      labels_(labels.size()),
      keys_(labels.size() + kNoValue.size()),
      numbers_(labels.size()) {
  if (gap < 0 || static_cast<std::size_t>(gap) > labels.size() || labels.size() >= 1U << 24U) {
    throw std::invalid_argument("unsound categories");
  }
  std::int32_t place = 0;
  for (const std::string_view label : labels) {
    place += place == gap ? 1 : 0;
    const std::string key = key_of(label), number = number_key(key);
    labels_.add(label, place);
    keys_.add(key, place);
    if (!number.empty()) numbers_.add(number, place);
    ++place;
  }
  for (const std::string_view word : kNoValue) keys_.add(word, gap);
}

std::string Vocabulary::key_of(std::string_view label) const {
  std::string key = std::ranges::all_of(label, is_ascii) ? std::string(label) : fold_(label);
  std::size_t size = 0;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const char byte = key[i];
    if (size > 0 && key[size - 1] == 'i' &&
        std::string_view(key).substr(i).starts_with(kDotAbove)) {
      ++i;
    } else if (!is_space(byte)) {
      key[size++] = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
    } else if (size > 0 && key[size - 1] != ' ') {
      key[size++] = ' ';
    }
  }
  key.resize(size > 0 && key[size - 1] == ' ' ? size - 1 : size);
  return key;
}

std::int32_t Vocabulary::respelled(std::string_view label) const {
  const std::string key = key_of(label);
  const std::int32_t found = keys_.find(key);
  return found >= 0 ? found : numbers_.find(number_key(key));
}

std::int32_t unknown_code(std::string_view label) {
  return -2 - static_cast<std::int32_t>(hash_bytes(label.data(), label.size()) >> 34U);
}

Fold fold_by_table(std::span<const std::int32_t> from, std::span<const std::int32_t> to) {
  if (from.size() != to.size()) throw std::invalid_argument("unsound table of letters");
  std::map<std::string, std::string, std::less<>> table;
  for (std::size_t i = 0; i < from.size(); ++i) table[as_utf8(from[i])] += as_utf8(to[i]);
  return [table = std::move(table)](std::string_view text) {
    std::string folded;
    while (!text.empty()) {
      const int size = std::countl_one(static_cast<unsigned char>(text.front()));
      const std::string_view letter = text.substr(0, static_cast<std::size_t>(std::max(size, 1)));
      const auto found = size == 0 ? table.end() : table.find(letter);
      folded += found == table.end() ? letter : std::string_view(found->second);
      text.remove_prefix(letter.size());
    }
    return folded;
  };
}

}  // namespace hedgerow::model
