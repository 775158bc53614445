#pragma once

// The fields at a tree's nodes, as the comments of NEXUS (after BEAST), NHX and JSON spell them.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hedgerow::bayes {

enum class Format : std::uint8_t { kNexus, kNhx, kAuspice };

// A key and a value, both ready to be written.
struct Field {
  std::string key, value;
};

std::string key_text(std::string_view key, Format format);
std::string string_text(std::string_view text, Format format);
std::string number_text(double number, Format format);
std::string list_text(std::span<const std::string> items, Format format);

// Begins a comment that no file holds: a key and its values, each after this byte.
inline constexpr char kFieldMark = '\1';

// The fields of an input tree's comment. In their own format they stay as written.
std::vector<Field> read_fields(std::string_view comment, Format format);

}  // namespace hedgerow::bayes
