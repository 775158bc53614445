#include "forest/points.hpp"

#include <algorithm>

namespace hedgerow {
namespace {

// A row outside the sample's ranges only gets a looser bound.
constexpr std::size_t kGridSample = 1024;

bool same_values(const Layout& layout, const std::byte* a, const std::byte* b) {
  return with_type(layout.dtype, [&]<class T>(T) {
    const auto* first = reinterpret_cast<const T*>(a);
    return std::equal(first, first + layout.columns, reinterpret_cast<const T*>(b));
  });
}

}  // namespace

Points::Points(Layout layout)
    : layout_(std::move(layout)), rows_(layout_.stride, layout_.is_byte_cosine()) {
  scratch_.reserve(layout_.stride);
}

void Points::grow(std::size_t slots) {
  if (screen_) screen_->codes().grow(slots);
  rows_.grow(slots);
}

void Points::write(Slot slot, Row row) {
  layout_.encode(row, rows_.row(slot));
  rows_.norm(slot) = layout_.norm(rows_.row(slot));
  if (layout_.is_byte_cosine())
    rows_.squared_length(slot) = layout_.squared_length(rows_.row(slot));
  if (screen_) write_code(*screen_, slot);
}

void Points::copy(Slot slot, const Points& source, Slot from) {
  const Dtype dtype = source.layout_.dtype;
  if (dtype != Dtype::kInt8) {
    write(slot, {dtype, source.rows_.row(from)});  // Only int8 is changed by encoding.
    return;
  }
  source.layout_.decode(source.rows_.row(from), scratch_.data());
  write(slot, {dtype, scratch_.data()});
}

void Points::write_code(Screen& screen, Slot slot) {
  if (!layout_.compares_directions()) {
    screen.write(slot, rows_.row(slot));
    return;
  }
  layout_.place(rows_.row(slot), rows_.norm(slot), scratch_.data());
  screen.write(slot, scratch_.data());
}

void Points::wipe(Slot slot) noexcept {
  rows_.wipe(slot);
  if (screen_) screen_->codes().wipe(slot);
  std::memset(scratch_.data(), 0, layout_.stride);
}

bool Points::equals(Slot slot, Row row) const {
  if (is_bytes(layout_.dtype) && !fits(row, layout_.columns, layout_.dtype)) return false;
  Buffer encoded;
  encoded.reserve(layout_.stride);
  layout_.encode(row, encoded.data());
  return same_values(layout_, encoded.data(), rows_.row(slot));
}

bool Points::identical(Slot a, Slot b) const {
  return same_values(layout_, rows_.row(a), rows_.row(b));
}

void Points::fit_screen(Indices slots, Job& job, SharedLock* lock) {
  std::vector<Slot> sample(std::min(slots.size(), kGridSample));
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] = slots[i * slots.size() / sample.size()];
  std::optional<Screen> screen;
  bool is_same = false;
  while_unlocked(lock, job, [&] {
    screen = Screen::fit(layout_, rows_, sample);
    is_same = screen && screen_ && screen->same_grid(*screen_);
    if (!screen || is_same) return;
    screen->codes().grow(rows_.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (i % 256 == 0) job.checkpoint();
      write_code(*screen, slots[i]);
    }
  });
  if (!is_same) screen_ = std::move(screen);
}

}  // namespace hedgerow
