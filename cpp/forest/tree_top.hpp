#pragma once

#include "forest/narrow_index.hpp"
#include "forest/shape.hpp"

namespace hedgerow {

// A copy of the busy upper part of a tree over narrow byte rows, laid out for the walk kernel. The
// whole tree would take several times its own memory that way. The copy changes no result, so
// whatever it cannot follow cheaply just drops it for a while. Const calls may overlap.
class TreeTop {
 public:
  // Where a walk has left a query.
  struct End {
    Node node : 31;
    Node is_final : 1;  // or else the node's children, if any, are not in the copy
  };

  static bool suits(const Layout& layout);
  static NarrowRows rows_of(const Points& points);

  // Whether it is in step with the shape that it was made from.
  bool covers(const Shape& shape) const { return covered_ == shape.size() && covered_ != 0; }
  kernels::narrow::Walker start(const std::int8_t* query, const NarrowRows& rows) const {
    return index_.start(query, 0, rows);
  }
  End end(const kernels::narrow::Walker& walker) const { return ends_[walker.link]; }

  // Takes in the nodes that were appended, while it fits in `budget` bytes. `learned` counts the
  // rows that the tree has seen meanwhile, which pay for the next `build`.
  void follow(const Shape& shape, const NarrowRows& rows, std::size_t budget,
              std::size_t learned) noexcept;
  bool is_due(const Shape& shape) const;
  void build(const Shape& shape, std::uint32_t max_children, const NarrowRows& rows,
             std::size_t budget) noexcept;
  bool holds(Node node) const { return find(node) != NarrowIndex::kNone; }
  // Zeroes the rows too, since one may be on its way to being forgotten.
  void drop() noexcept;

  std::size_t memory() const { return index_.memory() + bytes_of(ends_); }

 private:
  NarrowIndex::Node find(Node node) const;

  NarrowIndex index_{0};
  std::vector<End> ends_;  // by node of the index, so in rising order
  std::size_t covered_ = 0;
  std::size_t size_at_build_ = 0;  // 0 once dropped
  std::size_t learned_since_build_ = 0;
};

}  // namespace hedgerow
