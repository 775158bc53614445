#include "model/archive.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace hedgerow::model {
namespace {

static_assert(std::endian::native == std::endian::little);

// How an array's values are written. The last two lose nothing where they are chosen.
enum Coding : std::uint8_t { kWhole, kSmall, kUpperHalf };

std::invalid_argument damaged(const std::string& reason) {
  return std::invalid_argument("the file is damaged: " + reason);
}

std::uint32_t crc32(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t i = 0; i < table.size(); ++i) {
      table[i] = i;
      for (int bit = 0; bit < 8; ++bit)
        table[i] = (table[i] >> 1U) ^ ((table[i] & 1U) * 0xedb88320U);
    }
    return table;
  }();
  std::uint32_t sum = ~0U;
  for (const char byte : bytes)
    sum = kTable[(sum ^ static_cast<std::uint8_t>(byte)) & 0xffU] ^ (sum >> 8U);
  return ~sum;
}

void put_count(std::uint64_t count, std::string& out) {
  for (; count >= 0x80U; count >>= 7U) out += static_cast<char>((count & 0x7fU) | 0x80U);
  out += static_cast<char>(count);
}

template <class T>
Coding choose_coding(const std::vector<T>& values) {
  if constexpr (sizeof(T) == 1) return kWhole;
  const auto is_small = [](double x) { return x >= -1 && x < 0x1p21 && std::floor(x) == x; };
  if (std::ranges::all_of(values, is_small)) return kSmall;
  const auto is_short = [](const T& value) {
    const std::array<char, sizeof(T)> zeros{};
    return std::memcmp(&value, zeros.data(), sizeof(T) / 2) == 0;  // NOLINT(*-memory-comparison)
  };
  return std::ranges::all_of(values, is_short) ? kUpperHalf : kWhole;
}

template <class T>
void put_values(const std::vector<T>& values, std::string& out) {
  const Coding coding = choose_coding(values);
  const std::size_t skipped = coding == kUpperHalf ? sizeof(T) / 2 : 0;
  put_count(coding, out);
  put_count(values.size(), out);
  for (const T& value : values) {
    if (coding == kSmall) {
      put_count(static_cast<std::uint64_t>(static_cast<std::int64_t>(value) + 1), out);
    } else {
      out.append(reinterpret_cast<const char*>(&value) + skipped, sizeof(T) - skipped);
    }
  }
}

// Reads bytes from the front.
struct Cursor {
  std::string_view rest;

  std::string_view take(std::uint64_t size) {
    if (size > rest.size()) throw damaged("it ends early");
    const std::string_view bytes = rest.substr(0, size);
    rest.remove_prefix(size);
    return bytes;
  }

  std::uint64_t count() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
      const std::uint64_t byte = static_cast<std::uint8_t>(take(1)[0]);
      value |= (byte & 0x7fU) << shift;
      if (byte < 0x80U) return value;
    }
    throw damaged("a count is too large");
  }

  template <class T>
  std::vector<T> values() {
    const std::uint64_t coding = count(), size = count();
    if (size > rest.size()) throw damaged("it ends early");
    if (coding > (sizeof(T) == 1 ? kWhole : kUpperHalf)) throw damaged("an array has no coding");
    const std::size_t skipped = coding == kUpperHalf ? sizeof(T) / 2 : 0;
    std::vector<T> found(size);
    for (T& value : found) {
      if (coding == kSmall) {
        value = static_cast<T>(static_cast<std::int64_t>(count()) - 1);
      } else {
        std::memcpy(reinterpret_cast<char*>(&value) + skipped, take(sizeof(T) - skipped).data(),
                    sizeof(T) - skipped);
      }
    }
    return found;
  }

  Archive::Entry entry() {
    switch (count()) {
      case 0:
        return values<std::uint8_t>();
      case 1:
        return values<std::int32_t>();
      case 2:
        return values<float>();
      case 3:
        return values<double>();
      default:
        throw damaged("an array has no type");
    }
  }
};

}  // namespace

Archive Archive::read(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) {
    const bool is_saved = bytes.size() > 8 && bytes[8] == '{';
    throw std::invalid_argument(is_saved ? "it looks like a saved model: export it first"
                                         : "it is not an exported hedgerow model");
  }
  Cursor cursor{bytes.substr(kMagic.size())};
  // This comes before the checksum, which a later format may compute in another way.
  if (const std::uint64_t version = cursor.count(); version != kVersion) {
    throw std::invalid_argument("it has export format " + std::to_string(version) +
                                ", and this release reads format " + std::to_string(kVersion) +
                                ": upgrade hedgerow");
  }
  std::uint32_t checksum = 0;
  if (cursor.rest.size() < sizeof checksum) throw damaged("it ends early");
  bytes.remove_suffix(sizeof checksum);
  cursor.rest.remove_suffix(sizeof checksum);
  std::memcpy(&checksum, bytes.data() + bytes.size(), sizeof checksum);
  if (checksum != crc32(bytes)) throw damaged("its checksum does not match its contents");
  Archive archive;
  while (!cursor.rest.empty()) {
    const std::string_view name = cursor.take(cursor.count());
    if (!archive.entries.emplace(name, cursor.entry()).second)
      throw damaged("it has an array twice");
  }
  return archive;
}

std::string Archive::write() const {
  std::string out(kMagic);
  put_count(kVersion, out);
  for (const auto& [name, entry] : entries) {
    put_count(name.size(), out);
    out += name;
    put_count(entry.index(), out);
    std::visit([&](const auto& values) { put_values(values, out); }, entry);
  }
  const std::uint32_t checksum = crc32(out);
  return out.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

std::vector<std::string_view> Archive::texts(const std::string& name) const {
  const auto bytes = get<std::uint8_t>(name);
  Cursor cursor{{reinterpret_cast<const char*>(bytes.data()), bytes.size()}};
  std::vector<std::string_view> found;
  for (const std::int32_t size : get<std::int32_t>(name + ".sizes")) {
    found.push_back(cursor.take(static_cast<std::uint64_t>(size)));
  }
  require(cursor.rest.empty(), name);
  return found;
}

}  // namespace hedgerow::model
