#include "forest/queries.hpp"

#include <algorithm>
#include <utility>

#include "forest/tree_top.hpp"

namespace hedgerow {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{8} << 20U;

// A prepared query that is not centered bytes already is followed by those.
std::size_t centered_offset(const Layout& layout) {
  const std::size_t size = layout.isa->bytes.query_size;
  return TreeTop::suits(layout) && size > 1 ? layout.stride * size : 0;
}

std::size_t query_stride(const Layout& layout) {
  if (const std::size_t offset = centered_offset(layout)) return offset + layout.stride;
  return layout.stride * (layout.uses_dot_product() ? layout.isa->bytes.query_size : 1);
}

std::size_t code_stride(const Points& points) {
  return points.screen() == nullptr ? 0 : points.screen()->query_stride();
}

}  // namespace

Queries::Queries(const Points& points, const Layout& layout)
    : points_(points),
      layout_(layout),
      screen_(points.screen()),
      centered_offset_(centered_offset(layout)),
      rows_(query_stride(layout), layout.is_byte_cosine()),
      codes_(code_stride(points), true) {
  scratch_.reserve(layout.stride);
}

std::size_t Queries::block_size(const Points& points, const Layout& layout) {
  const std::size_t hot = points.screen() != nullptr ? code_stride(points) : query_stride(layout);
  return std::clamp<std::size_t>(kBlockBytes / hot, 8, 16384);
}

void Queries::grow(std::size_t count) {
  rows_.grow(count);
  if (screen_ != nullptr) codes_.grow(count);
}

void Queries::assign(const Rows& rows, std::span<const std::size_t> which) {
  // Screened rows are seldom read, so where they need no encoding, a copy is not worth its time.
  if (screen_ != nullptr && rows.dtype == layout_.dtype && rows.columns == layout_.width &&
      which.back() - which.front() + 1 == which.size()) {
    rows_.borrow(static_cast<const std::byte*>(rows[which[0]].data), which.size());
    codes_.grow(which.size());
    for (std::size_t i = 0; i < which.size(); ++i)
      screen_->prepare(std::as_const(rows_).row(i), scratch_.data(), codes_, i);
    return;
  }
  grow(which.size());
  for (std::size_t i = 0; i < which.size(); ++i) {
    layout_.encode(rows[which[i]], scratch_.data());
    set(i, scratch_.data());
  }
}

void Queries::assign(Indices slots, Job& job) {
  grow(slots.size());
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (i % 256 == 255) job.checkpoint();
    set(i, points_.rows().row(slots[i]));
  }
}

void Queries::set(std::size_t query, const std::byte* encoded) {
  const kernels::ByteKernels& bytes = layout_.isa->bytes;
  if (layout_.uses_dot_product()) {
    const auto* row = reinterpret_cast<const std::uint8_t*>(encoded);
    rows_.norm(query) = bytes.prepare_query(row, layout_.width, rows_.row(query));
    if (centered_offset_ != 0) {
      std::transform(encoded, encoded + layout_.width, rows_.row(query) + centered_offset_,
                     [](std::byte value) { return value ^ std::byte{128}; });
    }
    if (layout_.is_byte_cosine()) rows_.squared_length(query) = layout_.squared_length(encoded);
    return;
  }
  layout_.place(encoded, layout_.norm(encoded), rows_.row(query));
  if (screen_ != nullptr) screen_->prepare(rows_.row(query), scratch_.data(), codes_, query);
}

}  // namespace hedgerow
