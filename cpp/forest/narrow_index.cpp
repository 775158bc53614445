#include "forest/narrow_index.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "support/buffer.hpp"

namespace hedgerow {
namespace {

using namespace kernels::narrow;

// Few candidates are compared where they lie: a block for them would be mostly empty. But a block
// of the narrowest rows is fewer lines to read than two quads and their rows.
std::uint32_t kind_for(std::uint32_t candidates, std::size_t width) {
  const std::uint32_t most_quads = width == kWidthStep ? 1 : kMaxQuads;
  return candidates <= 4 * most_quads ? (candidates + 3) / 4 : kMaxQuads + (candidates + 15) / 16;
}

std::uint32_t kind_of(std::uint32_t link) { return link & kKindMask; }
std::uint32_t end_at(std::uint32_t node) { return node << kKindBits; }
std::size_t block_lines(std::size_t width) { return 2 + width / 4; }

std::uint32_t capacity(std::uint32_t kind) {
  return kind <= kMaxQuads ? 4 * kind : 16 * (kind - kMaxQuads);
}

std::size_t lines_for(std::uint32_t kind, std::size_t width) {
  return kind <= kMaxQuads ? kind : (kind - kMaxQuads) * block_lines(width);
}

std::uint32_t key_of(const std::uint8_t* row, std::size_t width, std::uint32_t position) {
  std::int32_t norm = 0;
  for (std::size_t k = 0; k < width; ++k) norm += (row[k] - 128) * (row[k] - 128);
  return static_cast<std::uint32_t>(norm) << kPositionBits | position;
}

}  // namespace

NarrowIndex::NarrowIndex(std::uint32_t max_children, std::span<const Node> parents,
                         std::span<const std::uint32_t> rows, const NarrowRows& table)
    : max_children_(max_children) {
  std::vector<std::uint32_t> children(parents.size());
  for (Node node = 0; node < parents.size(); ++node) {
    const Node parent = parents[node];
    if (node == 0 ? parent != kNone : parent >= node || ++children[parent] > max_children) {
      throw std::invalid_argument("the nodes do not form a tree within the limits");
    }
  }
  const auto kind = [&](Node node) {
    return node == 0 || children[node] > 0 ? kind_for(children[node] + 1, table.width) : 0;
  };
  std::size_t lines = 0;
  for (Node node = 0; node < parents.size(); ++node) lines += lines_for(kind(node), table.width);
  lines_.reserve(lines);
  nodes_.reserve(parents.size());
  for (Node node = 0; node < parents.size(); ++node) {
    push(parents[node], rows[node], table);
    if (kind(node) > kind_of(nodes_[node].link)) widen(node, kind(node), table);
  }
}

NarrowIndex::Place NarrowIndex::place(std::uint32_t link, std::uint32_t position,
                                      std::size_t width) {
  Line* record = &lines_[link >> kKindBits];
  if (kind_of(link) <= kMaxQuads) {
    std::uint32_t* key = record[position / 4].words + position % 4;
    return {key, key + 4};
  }
  Line* block = record + position / 16 * block_lines(width);
  return {block[0].words + position % 16, block[1].words + position % 16};
}

void NarrowIndex::write(std::uint32_t link, std::uint32_t position, std::uint32_t row,
                        std::uint32_t next, const NarrowRows& table) {
  const Place at = place(link, position, table.width);
  *at.key = key_of(table[row], table.width, position);
  *at.link = next;
  if (kind_of(link) <= kMaxQuads) {
    at.link[4] = row;
    return;
  }
  Line* columns = &lines_[(link >> kKindBits) + position / 16 * block_lines(table.width) + 2];
  for (std::size_t k = 0; k < table.width / 4; ++k) {
    std::memcpy(columns[k].words + position % 16, table[row] + 4 * k, 4);
  }
}

// A record with no candidates. The kernel reads the absent ones of a quad too, so they name `row`.
std::uint32_t NarrowIndex::allocate(std::uint32_t kind, std::uint32_t row, std::size_t width) {
  std::uint32_t link = unused_[kind];
  if (link != 0) {
    unused_[kind] = lines_[link >> kKindBits].words[0];
  } else {
    const std::size_t first = lines_.size();
    if (first >= kMaxNodes) throw std::length_error("a tree has too many nodes");
    grow_to(lines_, first + lines_for(kind, width));
    link = static_cast<std::uint32_t>(first) << kKindBits | kind;
  }
  for (std::uint32_t position = 0; position < capacity(kind); ++position) {
    const Place at = place(link, position, width);
    *at.key = kAbsent;
    if (kind <= kMaxQuads) at.link[4] = row;
  }
  return link;
}

void NarrowIndex::release(std::uint32_t link, std::size_t width) noexcept {
  if (kind_of(link) == 0) return;
  Line* record = &lines_[link >> kKindBits];
  std::fill_n(record, lines_for(kind_of(link), width), Line{});
  record->words[0] = std::exchange(unused_[kind_of(link)], link);
}

// Moves a node's candidates to a record of a larger kind.
void NarrowIndex::widen(Node node, std::uint32_t kind, const NarrowRows& table) {
  Record& record = nodes_[node];
  const std::uint32_t old = record.link, link = allocate(kind, record.row, table.width);
  if (kind_of(old) == 0) {
    write(link, 0, record.row, end_at(node), table);
  } else if (kind_of(old) <= kMaxQuads) {
    for (std::uint32_t position = 0; position <= record.children; ++position) {
      const Place at = place(old, position, table.width);
      write(link, position, at.link[4], *at.link, table);
    }
  } else {
    std::copy_n(&lines_[old >> kKindBits], lines_for(kind_of(old), table.width),
                &lines_[link >> kKindBits]);
  }
  release(old, table.width);
  record.link = link;
  if (node != 0) *place(nodes_[record.parent].link, record.position, table.width).link = link;
}

void NarrowIndex::push(Node parent, std::uint32_t row, const NarrowRows& table) {
  if (size() >= kMaxNodes) throw std::length_error("a tree has too many nodes");
  make_room(nodes_, size() + 1);
  const auto node = static_cast<Node>(size());
  if (parent == kNone) {
    // Even a lone root has a record, because only a step measures a distance.
    const std::uint32_t link = allocate(1, row, table.width);
    write(link, 0, row, end_at(node), table);
    nodes_.push_back({kNone, row, link, 0, 0});
    return;
  }
  const std::uint32_t position = nodes_[parent].children + 1U;
  if (position >= capacity(kind_of(nodes_[parent].link)))
    widen(parent, kind_for(position + 1, table.width), table);
  const std::uint32_t link = nodes_[parent].link;
  write(link, position, row, end_at(node), table);
  // A full node is not among its own candidates.
  if (++nodes_[parent].children == max_children_) *place(link, 0, table.width).key = kAbsent;
  nodes_.push_back({parent, row, end_at(node), 0, static_cast<std::uint16_t>(position)});
}

void NarrowIndex::pop(const NarrowRows& table) noexcept {
  const Record last = nodes_.back();
  nodes_.pop_back();
  if (last.parent == kNone) {
    wipe();
    return;
  }
  Record& parent = nodes_[last.parent];
  --parent.children;
  // The parent's own row stands in for the one that may be about to go.
  write(parent.link, last.position, parent.row, end_at(last.parent), table);
  *place(parent.link, last.position, table.width).key = kAbsent;
  write(parent.link, 0, parent.row, end_at(last.parent), table);
}

void NarrowIndex::list_children(Node node, std::size_t width, std::vector<Node>& out) const {
  const auto next = [&](std::uint32_t link, std::uint32_t position) {
    const Line* record = &lines_[link >> kKindBits];
    return kind_of(link) <= kMaxQuads
               ? record[position / 4].words[4 + position % 4]
               : record[position / 16 * block_lines(width) + 1].words[position % 16];
  };
  for (std::uint32_t position = 1; position <= nodes_[node].children; ++position) {
    // A record's first candidate is its own node.
    const std::uint32_t link = next(nodes_[node].link, position);
    out.push_back((kind_of(link) == 0 ? link : next(link, 0)) >> kKindBits);
  }
}

void NarrowIndex::set_children(Node parent, std::span<const Node> children,
                               const NarrowRows& table) noexcept {
  Record& record = nodes_[parent];
  for (std::uint32_t position = 0; position <= record.children; ++position) {
    write(record.link, position, record.row, end_at(parent), table);
    if (position > 0) *place(record.link, position, table.width).key = kAbsent;
  }
  record.children = 0;
  for (const Node child : children) {
    nodes_[child].position = ++record.children;
    write(record.link, record.children, nodes_[child].row, nodes_[child].link, table);
  }
  if (is_full(parent)) *place(record.link, 0, table.width).key = kAbsent;
}

void NarrowIndex::erase(Node node, std::size_t width) noexcept {
  release(nodes_[node].link, width);
  nodes_[node] = {kNone, kNone, end_at(node), 0, 0};
}

void NarrowIndex::wipe() noexcept {
  std::ranges::fill(lines_, Line{});
  lines_.clear();
  nodes_.clear();
  unused_ = {};
}

std::size_t NarrowIndex::memory_for(std::uint32_t children, std::size_t width) {
  return lines_for(kind_for(children + 1, width), width) * sizeof(Line) + children * sizeof(Record);
}

std::size_t NarrowIndex::memory() const { return bytes_of(nodes_) + layout_memory(); }
std::size_t NarrowIndex::layout_memory() const { return bytes_of(lines_); }

}  // namespace hedgerow
