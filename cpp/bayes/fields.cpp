#include "bayes/fields.hpp"

#include <algorithm>
#include <cmath>

#include "support/numbers.hpp"

namespace hedgerow::bayes {
namespace {

constexpr std::string_view kDigits = "0123456789ABCDEFabcdef";

bool is_number(std::string_view text) {
  double value = 0;
  return parse_number(text, value);
}

// Comments have no escapes, so their punctuation is written as in a URL. Text that comes from a
// comment `is_escaped` in that way already.
std::string escaped(std::string_view text, Format format, bool is_escaped) {
  const std::string_view special = format == Format::kNexus ? "[]{},=\""
                                   : format == Format::kNhx ? "[](),:;=\"'|\\"
                                                            : "\"\\";
  const auto is_digit = [&](std::size_t at) {
    return at < text.size() && kDigits.find(text[at]) != std::string_view::npos;
  };
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool misleads = byte == '%' && !is_escaped && format != Format::kAuspice &&
                          is_digit(at + 1) && is_digit(at + 2);
    if (byte >= ' ' && !misleads && special.find(text[at]) == std::string_view::npos) {
      result += text[at];
    } else {
      result += format == Format::kAuspice ? "\\u00" : "%";
      result += {kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return result;
}

std::string quoted(const std::string& text, Format format) {
  return format == Format::kNhx ? text : '"' + text + '"';
}

std::string_view trimmed(std::string_view text, std::string_view bytes = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(bytes), text.size()));
  return text.substr(0, text.find_last_not_of(bytes) + 1);
}

// At each `mark`; at a comma, only outside quotes and braces.
std::vector<std::string_view> split(std::string_view text, char mark) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  std::ptrdiff_t depth = 0;
  bool in_quotes = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (mark == ',' && text[at] == '"') in_quotes = !in_quotes;
    if (in_quotes) continue;
    if (mark == ',') depth += (text[at] == '{' ? 1 : 0) - (text[at] == '}' ? 1 : 0);
    if (text[at] != mark || depth > 0) continue;
    parts.push_back(trimmed(text.substr(start, at - start)));
    start = at + 1;
  }
  parts.push_back(trimmed(text.substr(start)));
  return parts;
}

std::string converted(std::span<const std::string_view> items, bool is_list, Format format) {
  std::vector<std::string> texts;
  for (const std::string_view item : items) {
    texts.push_back(is_number(item) ? std::string(item)
                                    : quoted(escaped(trimmed(item, "\""), format, true), format));
  }
  return is_list ? list_text(texts, format) : texts.front();
}

Field read_field(std::string_view text, Format source, Format format) {
  const std::size_t equals = text.find('=');
  const std::string_view key = trimmed(text.substr(0, equals));
  const std::string_view value =
      equals == std::string_view::npos ? "true" : trimmed(text.substr(equals + 1));
  if (source == format) return {std::string(key), std::string(value)};
  const bool is_list = source == Format::kNexus && value.starts_with('{') && value.ends_with('}');
  const auto items = is_list ? split(value.substr(1, value.size() - 2), ',') : std::vector{value};
  return {escaped(trimmed(key, "\""), format, true), converted(items, is_list, format)};
}

}  // namespace

std::string key_text(std::string_view key, Format format) {
  if (format == Format::kAuspice) return string_text(key, format);
  std::string text = escaped(key, format, false);
  std::ranges::replace(text, ' ', '_');
  return text;
}

std::string string_text(std::string_view text, Format format) {
  return quoted(escaped(text, format, false), format);
}

std::string number_text(double number, Format format) {
  if (format == Format::kAuspice && !std::isfinite(number)) return "null";
  std::string text;
  append_number(text, number);
  // Readers choose a field's type from its first value, which may happen to be whole.
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

std::string list_text(std::span<const std::string> items, Format format) {
  std::string text;
  for (const std::string& item : items) {
    if (&item != items.data()) text += format == Format::kNhx ? '|' : ',';
    text += item;
  }
  if (format == Format::kNhx) return text;
  return format == Format::kNexus ? '{' + text + '}' : '[' + text + ']';
}

std::vector<Field> read_fields(std::string_view comment, Format format) {
  if (comment.starts_with(kFieldMark)) {
    const auto parts = split(comment.substr(1), kFieldMark);
    const auto values = std::span(parts).subspan(1);
    return {{key_text(parts.front(), format), converted(values, values.size() != 1, format)}};
  }
  if (!comment.starts_with('&')) return {{"comment", string_text(comment, format)}};
  const bool is_nhx = comment.starts_with("&&NHX");
  std::vector<Field> fields;
  for (const std::string_view text : split(comment.substr(is_nhx ? 5 : 1), is_nhx ? ':' : ',')) {
    if (text.empty()) continue;
    fields.push_back(read_field(text, is_nhx ? Format::kNhx : Format::kNexus, format));
  }
  return fields;
}

}  // namespace hedgerow::bayes
