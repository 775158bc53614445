#include "bindings/arrow.hpp"

namespace hedgerow::bindings {
namespace {

// The layouts that Arrow's C data interface fixes.
struct Schema {
  const char *format, *name, *metadata;
  std::int64_t flags, child_count;
  void *children, *dictionary;
  void (*release)(Schema*);
  void* private_data;
};

struct Chunk {
  std::int64_t length, null_count, offset, buffer_count, child_count;
  const void** buffers;
  void *children, *dictionary;
  void (*release)(Chunk*);
  void* private_data;
};

struct Stream {
  int (*get_schema)(Stream*, Schema*);
  int (*get_next)(Stream*, Chunk*);
  const char* (*get_last_error)(Stream*);
  void (*release)(Stream*);
  void* private_data;
};

template <class T>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  Owned(Owned&&) = delete;
  Owned& operator=(Owned&&) = delete;
  ~Owned() {
    if (value.release != nullptr) value.release(&value);
  }

  T value{};
};

}  // namespace

std::optional<std::vector<model::Array>> ArrowStrings::read(const py::handle& column) {
  using enum model::Array::Type;
  const py::object capsule = column.attr("__arrow_c_stream__")();
  auto* stream = static_cast<Stream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw py::error_already_set();
  Owned<Schema> schema;
  if (stream->get_schema(stream, &schema.value) != 0) return std::nullopt;
  const std::string_view format = schema.value.format;
  if (format != "u" && format != "U" && format != "vu") return std::nullopt;
  const auto type = format == "u" ? kStrings : (format == "U" ? kLargeStrings : kStringViews);
  const std::ptrdiff_t stride = type == kStrings ? 4 : (type == kLargeStrings ? 8 : 16);
  std::vector<model::Array> arrays;
  while (true) {
    const auto owned = std::make_shared<Owned<Chunk>>();
    const Chunk& chunk = owned->value;
    if (stream->get_next(stream, &owned->value) != 0) return std::nullopt;
    if (chunk.release == nullptr) return arrays;
    if (chunk.length == 0) continue;
    chunks_.push_back(owned);
    arrays.push_back(
        {type, static_cast<const char*>(chunk.buffers[1]) + chunk.offset * stride, stride,
         static_cast<std::size_t>(chunk.length), 1,
         chunk.null_count == 0 ? nullptr : static_cast<const std::uint8_t*>(chunk.buffers[0]),
         static_cast<std::size_t>(chunk.offset), chunk.buffers + 2});
  }
}

}  // namespace hedgerow::bindings
