#pragma once

#include "forest/points.hpp"

namespace hedgerow {

// A query's number within its Queries.
using Query = std::uint32_t;

// A block of queries, prepared once for comparison with `points`, which must not change meanwhile.
// Const calls may overlap.
class Queries {
 public:
  // `layout` is that of the points, or float64 for queries that their bytes cannot hold.
  Queries(const Points& points, const Layout& layout);
  explicit Queries(const Points& points) : Queries(points, points.layout()) {}

  // How many queries share one pass over a tree: as many as the processor's cache may hold.
  static std::size_t block_size(const Points& points, const Layout& layout);
  static std::size_t block_size(const Points& points) {
    return block_size(points, points.layout());
  }

  // Once only. `which` rises and is not empty, and the rows must outlive this.
  void assign(const Rows& rows, std::span<const std::size_t> which);
  void assign(Indices slots, Job& job);

  const Points& points() const { return points_; }
  const Layout& layout() const { return layout_; }
  const Screen* screen() const { return screen_; }
  const RowTable& rows() const { return rows_; }
  // A query as the walk kernel takes it, if the layout suits a TreeTop.
  const std::int8_t* centered(Query query) const {
    return reinterpret_cast<const std::int8_t*>(rows_.row(query) + centered_offset_);
  }
  // The queries rounded to the screen's grid.
  const RowTable& codes() const { return codes_; }

 private:
  void grow(std::size_t count);
  void set(std::size_t query, const std::byte* encoded);

  const Points& points_;
  const Layout& layout_;
  const Screen* screen_;
  std::size_t centered_offset_;
  RowTable rows_;
  RowTable codes_;
  Buffer scratch_;
};

}  // namespace hedgerow
