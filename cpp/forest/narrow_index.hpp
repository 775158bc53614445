#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/narrow_format.hpp"

namespace hedgerow {

// A view of rows of bytes, each padded to `width`, which kernels/narrow_format.hpp limits.
struct NarrowRows {
  const std::uint8_t* data;
  std::size_t stride;
  std::size_t width;

  const std::uint8_t* operator[](std::size_t row) const { return data + row * stride; }
};

// The nodes of one boundary tree over narrow rows, laid out for the kernel that descends it. Nodes
// are numbered by age. It owns no rows, and needs the same ones at every call. Const calls may
// overlap.
class NarrowIndex {
 public:
  using Node = std::uint32_t;
  static constexpr Node kNone = ~Node{0};
  static constexpr std::uint32_t kMaxChildren = kernels::narrow::kMaxCandidates - 1;
  static constexpr std::size_t kMaxNodes = std::size_t{1} << 28U;

  explicit NarrowIndex(std::uint32_t max_children) : max_children_(max_children) {}
  // These nodes, with no room to spare. Throws std::invalid_argument unless the parents form a tree
  // within the limit.
  NarrowIndex(std::uint32_t max_children, std::span<const Node> parents,
              std::span<const std::uint32_t> rows, const NarrowRows& table);

  std::size_t size() const { return nodes_.size(); }
  Node parent(Node node) const { return nodes_[node].parent; }
  // kNone for a node that has been erased.
  std::uint32_t row(Node node) const { return nodes_[node].row; }
  bool is_full(Node node) const { return nodes_[node].children == max_children_; }
  // Appends the node's children to `out`, oldest first.
  void list_children(Node node, std::size_t width, std::vector<Node>& out) const;

  // A walker at the root, which must exist. Valid until the index or the table changes.
  kernels::narrow::Walker start(const std::int8_t* query, std::int32_t query_norm,
                                const NarrowRows& table) const {
    return {query, lines_.data(), table.data, nodes_[0].link, query_norm};
  }

  // `parent` is kNone for the root, and otherwise not full. Changes nothing if it throws.
  void push(Node parent, std::uint32_t row, const NarrowRows& table);
  void pop(const NarrowRows& table) noexcept;
  // Leaves a node only these of the children that it has had, oldest first. The others, and all
  // below them, can come back until they are erased.
  void set_children(Node parent, std::span<const Node> children, const NarrowRows& table) noexcept;
  // Zeroes the copies of rows under a node that no walk can reach. Its number is not used again.
  void erase(Node node, std::size_t width) noexcept;
  // Empties it, and zeroes its copies of the rows.
  void wipe() noexcept;

  // What these children of one node add to `memory`.
  static std::size_t memory_for(std::uint32_t children, std::size_t width);
  std::size_t memory() const;
  // The part of `memory` that the kernel reads.
  std::size_t layout_memory() const;

 private:
  struct Record {
    Node parent;
    std::uint32_t row;
    std::uint32_t link;  // to its record, or to itself if it has none
    std::uint16_t children;
    std::uint16_t position;  // among its parent's candidates
  };
  // Where one candidate stands in a record.
  struct Place {
    std::uint32_t* key;
    std::uint32_t* link;
  };

  Place place(std::uint32_t link, std::uint32_t position, std::size_t width);
  void write(std::uint32_t link, std::uint32_t position, std::uint32_t row, std::uint32_t next,
             const NarrowRows& table);
  std::uint32_t allocate(std::uint32_t kind, std::uint32_t row, std::size_t width);
  void release(std::uint32_t link, std::size_t width) noexcept;
  void widen(Node node, std::uint32_t kind, const NarrowRows& table);

  std::uint32_t max_children_;
  std::vector<Record> nodes_;
  std::vector<kernels::narrow::Line> lines_;
  // By kind, the link to an outgrown record, whose first word links to the next; 0 ends the list.
  std::array<std::uint32_t, kernels::narrow::kKindMask + 1> unused_{};
};

}  // namespace hedgerow
