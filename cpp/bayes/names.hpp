#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "bayes/limits.hpp"
#include "support/column.hpp"
#include "support/job.hpp"

namespace hedgerow::bayes {

// Whether a byte of UTF-8 is not the first of its character.
inline bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

// A name in quotes, cut short if it is long, for a message.
std::string quote(std::string_view name);

// The nodes' names, as UTF-8 in one block. An empty name is no name.
class Names {
 public:
  // Nodes may be named in any order.
  void set(NodeId node, std::string_view name);

  std::string_view operator[](NodeId node) const {
    const auto index = static_cast<std::size_t>(node);
    if (index >= spans_.size()) return {};
    return {text_.data() + spans_[index].start, spans_[index].size};
  }
  bool empty() const { return text_.empty(); }
  std::size_t count() const { return count_; }
  std::size_t bytes() const { return text_.size() + spans_.size() * sizeof(Span); }

 private:
  struct Span {
    std::uint32_t start, size;
  };

  Column<char> text_;
  Column<Span> spans_;
  std::size_t count_ = 0;
};

// Finds nodes by name. Inner nodes may share a name, as support values do, and a leaf wins over
// them. Every call takes the `Names` that the index was built from.
class NameIndex {
 public:
  static constexpr NodeId kAmbiguous = -2;

  NameIndex() = default;
  // `leaves` ascends. Throws std::invalid_argument if two leaves share a name.
  NameIndex(const Names& names, std::size_t nodes, std::span<const NodeId> leaves, Job& job);

  // Each node is kNoNode or kAmbiguous where its name does not give exactly one.
  void find(const Names& names, std::span<const std::string_view> wanted,
            std::span<NodeId> nodes) const;
  std::size_t bytes() const { return slots_.size() * sizeof(Slot); }

 private:
  struct Slot {
    NodeId node = kNoNode;
    std::uint32_t tag : 30 = 0;
    std::uint32_t leaf : 1 = 0;
    std::uint32_t shared : 1 = 0;
  };

  std::size_t home(std::uint64_t hash) const { return ((hash >> 32U) * slots_.size()) >> 32U; }
  std::size_t probe(const Names& names, std::string_view name, std::uint64_t hash) const;

  Column<Slot> slots_;
};

}  // namespace hedgerow::bayes
