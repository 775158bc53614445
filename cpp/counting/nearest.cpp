#include "counting/nearest.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "kernels/dispatch.hpp"
#include "support/parallel.hpp"

namespace hedgerow::counting {
namespace {

using kernels::ByteProduct;

constexpr std::size_t kQueries = 256, kExamples = 32, kColumnStep = 16;

std::size_t rounded_up(std::size_t size, std::size_t step) {
  return (size + step - 1) / step * step;
}

std::int32_t squared_length(const std::int8_t* point, std::size_t size) {
  std::int32_t sum = 0;
  for (std::size_t k = 0; k < size; ++k) sum += point[k] * point[k];
  return sum;
}

// A block of queries. Each one's part of `found` is a heap, with the farthest in front.
void search(const Examples& examples, std::span<const std::int8_t> points,
            std::span<const Slot> among, std::span<Neighbor> found) {
  const std::size_t stride = examples.stride(), rows = points.size() / stride;
  const std::size_t count = found.size() / rows, inner = rounded_up(stride, ByteProduct::kChunk);
  const std::size_t columns = rounded_up(rows, kColumnStep);
  std::vector<kernels::narrow::Line> lines(inner * columns / sizeof(kernels::narrow::Line));
  auto* bytes = reinterpret_cast<std::uint8_t*>(lines.data());
  // Until the end, the distances lack the query's own squared length.
  std::vector<std::int32_t> limits(rows, std::numeric_limits<std::int32_t>::max());
  for (std::size_t i = 0; i < points.size(); ++i) {
    bytes[ByteProduct::place(i % stride, i / stride, columns)] =
        static_cast<std::uint8_t>(points[i] + 128);
  }
  std::ranges::fill(found, Neighbor{limits[0], 0});
  std::vector<std::int8_t> block(kExamples * inner);
  std::vector<std::int32_t> products(kExamples * columns);
  for (std::size_t begin = 0; begin < among.size(); begin += kExamples) {
    const auto slots = among.subspan(begin, std::min(kExamples, among.size() - begin));
    for (std::size_t i = 0; i < slots.size(); ++i) {
      examples.copy_point(slots[i], 0, stride, &block[i * inner]);
    }
    kernels::active().matrix.multiply_bytes(
        {block.data(), lines.data(), products.data(), slots.size(), inner, columns});
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const std::int32_t length = squared_length(&block[i * inner], stride);
      const std::int32_t* own = &products[i * columns];
      int gains = 0;  // Nearly always none, which a loop without a branch finds out soonest.
      for (std::size_t row = 0; row < rows; ++row) {
        gains += length - 2 * own[row] < limits[row] ? 1 : 0;
      }
      for (std::size_t row = 0; gains > 0; ++row) {
        if (length - 2 * own[row] >= limits[row]) continue;
        const std::span<Neighbor> heap = found.subspan(row * count, count);
        std::ranges::pop_heap(heap);
        heap.back() = {length - 2 * own[row], slots[i]};
        std::ranges::push_heap(heap);
        limits[row] = heap.front().squared_distance;
        --gains;
      }
    }
  }
  for (std::size_t row = 0; row < rows; ++row) {
    const std::span<Neighbor> heap = found.subspan(row * count, count);
    const std::int32_t length = squared_length(&points[row * stride], stride);
    std::ranges::sort_heap(heap);
    for (Neighbor& neighbor : heap) neighbor.squared_distance += length;
  }
}

}  // namespace

std::vector<Neighbor> nearest(const Examples& examples, std::span<const std::int8_t> points,
                              std::span<const Slot> among, std::size_t count, Job& job) {
  const std::size_t stride = examples.stride(), rows = points.size() / stride;
  if (count == 0 || count > among.size() || stride > ByteProduct::kMaxInner ||
      !std::ranges::is_sorted(among) ||
      !std::ranges::all_of(among, [&](Slot slot) { return examples.holds(slot); })) {
    throw std::invalid_argument("there are no such examples to search");
  }
  std::vector<Neighbor> found(rows * count);
  parallel_for(job, (rows + kQueries - 1) / kQueries, [&](std::size_t block, int) {
    const std::size_t begin = block * kQueries, size = std::min(kQueries, rows - begin);
    search(examples, points.subspan(begin * stride, size * stride), among,
           std::span(found).subspan(begin * count, size * count));
  });
  return found;
}

}  // namespace hedgerow::counting
