// Builds an instruction set's table from its vector types. See tiles.hpp on linkage.
#pragma once

#include "kernels/byte_matrix.hpp"
#include "kernels/matrix.hpp"
#include "kernels/narrow_walk.hpp"
#include "kernels/nearest.hpp"
#include "kernels/runs.hpp"
#include "kernels/tiles.hpp"
#include "kernels/word_matrix.hpp"

namespace hedgerow::kernels {
namespace {

template <class Op>
constexpr Kernel make_kernel() noexcept {
  return {&nearest<Op>,
          [](const Block& block, uint32_t* choices, Lowest* lowest, double* scores) {
            Loader loader(block);
            BlockScorer<Op, true>(block, loader, choices, lowest, scores).run(0);
          },
          &nearest_in_runs<Op>, Op::kStep};
}

// `V` is a vector of floats or doubles: Element, Vector, Quad, kStep, kTile, and the operations
// used below.
template <class V>
struct FloatOp : V {
  using Query = typename V::Element;
  using Stored = typename V::Element;
  using Sum = typename V::Vector;
  static constexpr size_t kChunk = kNoChunks;
  static constexpr bool kDot = false;

  static HEDGEROW_INLINE Sum zero() { return V::all(0); }
  static HEDGEROW_INLINE Sum query(const Query* at) { return V::load(at); }
  static HEDGEROW_INLINE Sum stored(const Stored* at, const double*) { return V::load(at); }
};

// Subtracts first: |x|² + |y|² - 2xy would lose near neighbors to cancellation.
template <class V>
struct Squared : FloatOp<V> {
  using Sum = typename V::Vector;
  static constexpr bool kTransposes = true;
  static HEDGEROW_INLINE Sum add(Sum sum, Sum a, Sum b) {
    return V::add_square(sum, V::subtract(a, b));
  }
};

template <class V>
struct ScaledSquared : Squared<V> {
  using Element = typename V::Element;
  static constexpr bool kTransposes = false;
  static HEDGEROW_INLINE typename V::Vector stored(const Element* at, const double* scale) {
    return V::multiply(V::load(at), V::all(static_cast<Element>(*scale)));
  }
};

template <class V>
struct Absolute : FloatOp<V> {
  using Sum = typename V::Vector;
  static HEDGEROW_INLINE Sum add(Sum sum, Sum a, Sum b) {
    return V::add_absolute(sum, V::subtract(a, b));
  }
};

template <class V>
constexpr FloatKernels make_float_kernels() noexcept {
  return {make_kernel<Squared<V>>(), make_kernel<ScaledSquared<V>>(), make_kernel<Absolute<V>>()};
}

template <class QueryElement, bool Dot>
struct ByteOp {
  using Query = QueryElement;
  using Stored = std::uint8_t;
  static constexpr size_t kChunk = kByteChunk;
  static constexpr bool kDot = Dot;
  // What `stored` subtracts from each byte, for instructions that need both sides signed.
  static constexpr int kStoredShift = 0;
};

struct WordOp {
  using Query = std::int16_t;
  using Stored = std::int16_t;
  static constexpr size_t kChunk = kNoChunks;
  static constexpr bool kDot = true;
};

inline double word_norm(const std::int16_t* row, size_t width) {
  std::int64_t total = 0;
  for (size_t k = 0; k < width; ++k) total += static_cast<std::int64_t>(row[k] * row[k]);
  return static_cast<double>(total);
}

// The sum of x * (x + shift), in chunks that 32 bits hold so that the loop vectorizes.
inline double shifted_square(const std::uint8_t* row, size_t width, std::int16_t shift) {
  double total = 0;
  for (size_t begin = 0; begin < width; begin += kByteChunk / 2) {
    const size_t end = width - begin < kByteChunk / 2 ? width : begin + kByteChunk / 2;
    std::int32_t sum = 0;
    for (size_t k = begin; k < end; ++k) {
      sum += static_cast<std::int16_t>(row[k]) * static_cast<std::int16_t>(row[k] + shift);
    }
    total += sum;
  }
  return total;
}

// With h = kStoredShift, (q - c)² = [q(q - 2h) + 256h] + [c(c - 256)] - 2(q - 128)(c - h).
template <class Dot>
double prepare_query(const std::uint8_t* __restrict row, size_t width, std::byte* __restrict out) {
  auto* centered = reinterpret_cast<typename Dot::Query*>(out);
  for (size_t k = 0; k < width; ++k) centered[k] = static_cast<typename Dot::Query>(row[k] - 128);
  return shifted_square(row, width, -2 * Dot::kStoredShift) +
         256.0 * Dot::kStoredShift * static_cast<double>(width);
}

inline double candidate_norm(const std::uint8_t* row, size_t width) {
  return shifted_square(row, width, -256);
}

template <class Code, int Least, int Most>
double quantize(const float* __restrict row, const float* __restrict offsets, float gain,
                size_t count, Code* __restrict out) {
  constexpr float kSpan = Most - Least;
  constexpr size_t kRun = 256;
  constexpr size_t kLanes = 16;
  float sums[kLanes] = {};
  for (size_t begin = 0; begin < count; begin += kRun) {
    const size_t run = count - begin < kRun ? count - begin : kRun;
    float lost[kRun + kLanes];
    for (size_t k = 0; k < run; ++k) {
      const float value = (row[begin + k] - offsets[begin + k]) * gain;
      float clamped = value + (0.5F - Least);
      clamped = clamped > 0.0F ? clamped : 0.0F;
      clamped = clamped < kSpan ? clamped : kSpan;
      const auto code = static_cast<std::int32_t>(clamped) + Least;
      out[begin + k] = static_cast<Code>(code);
      lost[k] = value - static_cast<float>(code);
    }
    for (size_t k = 0; k < kLanes; ++k) lost[run + k] = 0;
    for (size_t k = 0; k < run; k += kLanes) {
      for (size_t i = 0; i < kLanes; ++i) sums[i] += lost[k + i] * lost[k + i];
    }
  }
  double total = 0;
  for (const float sum : sums) total += sum;
  return total;
}

template <class Dot, class ByteAbsolute, class Words, class Floats, class Doubles, class Wide,
          class Small, class Pairs>
constexpr InstructionSet make_instruction_set(const char* name) noexcept {
  return {
      name,
      {make_kernel<Dot>(), make_kernel<ByteAbsolute>(), sizeof(typename Dot::Query),
       &prepare_query<Dot>, &candidate_norm, &quantize<std::uint8_t, 0, 255>},
      {make_kernel<Words>(), &word_norm, &quantize<std::int16_t, -32000, 32000>},
      make_float_kernels<Floats>(),
      make_float_kernels<Doubles>(),
      {&walk<Wide, Small>, &walk_crowd<Wide, Small>, &query_norm<Wide>},
      {&multiply<Floats>, &add_rows<Floats>, &multiply_bytes<Wide>, &multiply_words<Floats, Pairs>,
       &mix_words<Floats, Pairs>, &gather<Floats>, &scatter<Floats>}};
}

}  // namespace
}  // namespace hedgerow::kernels
