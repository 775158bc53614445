#pragma once

#include <optional>

#include "forest/layout.hpp"
#include "forest/row_table.hpp"
#include "forest/screen.hpp"
#include "support/shared_lock.hpp"

namespace hedgerow {

// A stored example's place in the store. Slots are reused, so no result may depend on their order.
using Slot = std::uint32_t;
inline constexpr Slot kNoSlot = ~Slot{0};

// The coordinates of stored examples, by slot. Const calls may overlap.
class Points {
 public:
  explicit Points(Layout layout);

  const Layout& layout() const { return layout_; }
  const RowTable& rows() const { return rows_; }
  const Screen* screen() const { return screen_ ? &*screen_ : nullptr; }

  void grow(std::size_t slots);
  void write(Slot slot, Row row);
  // Converts a row of `source`, whose type may be narrower.
  void copy(Slot slot, const Points& source, Slot from);
  void wipe(Slot slot) noexcept;

  // Whether the row, converted to this type, is the stored one.
  bool equals(Slot slot, Row row) const;
  bool identical(Slot a, Slot b) const;
  // True proves that the rows differ, from their norms alone. False proves nothing.
  bool surely_apart(Slot a, Slot b) const {
    return layout_.uses_dot_product() && !layout_.is_byte_cosine() &&
           rows_.norm(a) != rows_.norm(b);
  }

  // Fits the screen to these rows, which must be all that are in use. It changes no result.
  // `lock` is as for `while_unlocked`.
  void fit_screen(Indices slots, Job& job, SharedLock* lock);

  std::size_t memory() const { return rows_.memory() + (screen_ ? screen_->codes().memory() : 0); }

 private:
  void write_code(Screen& screen, Slot slot);

  Layout layout_;
  RowTable rows_;
  std::optional<Screen> screen_;
  Buffer scratch_;
};

}  // namespace hedgerow
