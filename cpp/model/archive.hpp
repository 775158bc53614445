// The bytes of an exported file: named flat arrays, and a checksum. See docs/file-format.md.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace hedgerow::model {

inline void require(bool holds, std::string_view what) {
  if (!holds) throw std::invalid_argument("unsound " + std::string(what));
}

class Archive {
 public:
  using Entry = std::variant<std::vector<std::uint8_t>, std::vector<std::int32_t>,
                             std::vector<float>, std::vector<double>>;

  static constexpr std::string_view kMagic = "hedgerow export\n";
  static constexpr std::uint64_t kVersion = 1;

  // Throws std::invalid_argument unless these are the bytes of a whole, unchanged file.
  static Archive read(std::string_view bytes);
  std::string write() const;

  // These throw std::invalid_argument unless the entry is there, with that type and size.
  template <class T>
  std::span<const T> get(std::string_view name) const {
    const auto found = entries.find(name);
    const auto* values =
        found == entries.end() ? nullptr : std::get_if<std::vector<T>>(&found->second);
    if (values == nullptr) throw std::invalid_argument("it lacks the array " + std::string(name));
    return *values;
  }
  template <class T>
  std::span<const T> get(std::string_view name, std::size_t size) const {
    const std::span<const T> values = get<T>(name);
    require(values.size() == size, name);
    return values;
  }
  // Texts are the bytes in `name`, with their lengths in `name`.sizes.
  std::vector<std::string_view> texts(const std::string& name) const;

  std::map<std::string, Entry, std::less<>> entries;
};

}  // namespace hedgerow::model
