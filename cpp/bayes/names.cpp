#include "bayes/names.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "support/pacer.hpp"
#include "support/prefetch.hpp"
#include "support/random.hpp"

namespace hedgerow::bayes {
namespace {

// Slots are fetched this many at a time, so that their cache misses overlap.
constexpr std::size_t kBatch = 32;
constexpr std::uint32_t kTagMask = (1U << 30U) - 1;

std::uint64_t hash_of(std::string_view name) {
  // Differs between processes, so that no file can be made to collide. No result depends on it.
  static const auto seed =
      static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  std::uint64_t hash = mix_bits(seed + name.size());
  std::uint64_t word = 0;
  for (; name.size() > sizeof word; name.remove_prefix(sizeof word)) {
    std::memcpy(&word, name.data(), sizeof word);
    hash = mix_bits(hash ^ word);
  }
  word = 0;
  for (const char byte : name) word = (word << 8U) | static_cast<unsigned char>(byte);
  return mix_bits(hash ^ word);
}

[[noreturn]] void refuse_duplicates(const std::vector<std::string_view>& examples,
                                    std::size_t count) {
  std::string message = "leaf names must be unique, so that labels can be matched by name; found ";
  message += std::to_string(count) + (count == 1 ? " duplicated name: " : " duplicated names: ");
  for (std::size_t i = 0; i < examples.size(); ++i) {
    message += (i > 0 ? ", " : "") + quote(examples[i]);
  }
  throw std::invalid_argument(message + (count > examples.size() ? ", ..." : ""));
}

}  // namespace

std::string quote(std::string_view name) {
  std::size_t size = std::min<std::size_t>(name.size(), 60);
  while (size > 0 && size < name.size() && continues_character(name[size])) --size;
  std::string text = "'";
  for (const char byte : name.substr(0, size)) {
    text += static_cast<unsigned char>(byte) < ' ' ? '?' : byte;
  }
  return text + (size < name.size() ? "...'" : "'");
}

void Names::set(NodeId node, std::string_view name) {
  if (name.empty()) return;
  if (name.size() > kMaxNameBytes - text_.size()) {
    throw std::invalid_argument("names may take at most " + std::to_string(kMaxNameBytes) +
                                " bytes in all");
  }
  const auto index = static_cast<std::size_t>(node);
  if (index >= spans_.size()) spans_.resize(index + 1);
  spans_[index] = {static_cast<std::uint32_t>(text_.size()),
                   static_cast<std::uint32_t>(name.size())};
  text_.append(name);
  ++count_;
}

NameIndex::NameIndex(const Names& names, std::size_t nodes, std::span<const NodeId> leaves,
                     Job& job)
    : slots_(names.count() + names.count() / 2 + 1) {
  struct Pending {
    NodeId node;
    bool leaf;
    std::uint64_t hash;
  };
  std::array<Pending, kBatch> batch{};
  std::size_t waiting = 0;
  std::vector<std::string_view> examples;
  std::size_t duplicates = 0;

  const auto flush = [&] {
    for (const auto& [node, leaf, hash] : std::span(batch).first(waiting)) {
      Slot& slot = slots_[probe(names, names[node], hash)];
      if (slot.node == kNoNode || (leaf && !slot.leaf)) {
        slot = {node, static_cast<std::uint32_t>(hash) & kTagMask, leaf, false};
      } else if (leaf == static_cast<bool>(slot.leaf) && !slot.shared) {
        slot.shared = true;
        if (leaf && ++duplicates <= 5) examples.push_back(names[node]);
      }
    }
    waiting = 0;
  };

  Pacer pacer(job);
  auto next_leaf = leaves.begin();
  for (NodeId node = 0; node < static_cast<NodeId>(nodes); ++node) {
    pacer.step();
    const bool leaf = next_leaf != leaves.end() && *next_leaf == node;
    if (leaf) ++next_leaf;
    if (names[node].empty()) continue;
    const std::uint64_t hash = hash_of(names[node]);
    prefetch(&slots_[home(hash)]);
    batch[waiting++] = {node, leaf, hash};
    if (waiting == kBatch) flush();
  }
  flush();
  if (duplicates > 0) refuse_duplicates(examples, duplicates);
}

// The slot that holds `name`, or else the empty one where it belongs.
std::size_t NameIndex::probe(const Names& names, std::string_view name, std::uint64_t hash) const {
  for (std::size_t at = home(hash);; at = at + 1 == slots_.size() ? 0 : at + 1) {
    const Slot& slot = slots_[at];
    if (slot.node == kNoNode) return at;
    if (slot.tag == (hash & kTagMask) && names[slot.node] == name) return at;
  }
}

void NameIndex::find(const Names& names, std::span<const std::string_view> wanted,
                     std::span<NodeId> nodes) const {
  if (slots_.empty()) {
    std::fill(nodes.begin(), nodes.end(), kNoNode);
    return;
  }
  std::array<std::uint64_t, kBatch> hashes{};
  for (std::size_t first = 0; first < wanted.size(); first += kBatch) {
    const std::size_t count = std::min(kBatch, wanted.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      hashes[i] = hash_of(wanted[first + i]);
      prefetch(&slots_[home(hashes[i])]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const Slot& slot = slots_[probe(names, wanted[first + i], hashes[i])];
      nodes[first + i] = slot.shared ? kAmbiguous : slot.node;
    }
  }
}

}  // namespace hedgerow::bayes
