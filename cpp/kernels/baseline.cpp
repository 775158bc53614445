// Plain C++, shaped so that a compiler can vectorize it for whatever every such processor has.
#include "kernels/ops.hpp"
#include "kernels/plain_quad.hpp"

namespace hedgerow::kernels {
namespace {

template <class T>
struct PlainVector {
  using Element = T;
  using Quad = PlainQuad;
  static constexpr size_t kStep = 16 / sizeof(T);
  static constexpr size_t kTile = 2;
  struct Vector {
    T lane[kStep];
  };

  template <class Lane>
  static HEDGEROW_INLINE Vector each(Lane at) {
    Vector result;
    for (size_t i = 0; i < kStep; ++i) result.lane[i] = at(i);
    return result;
  }
  static Vector all(T value) {
    return each([&](size_t) { return value; });
  }
  static Vector load(const T* at) {
    return each([&](size_t i) { return at[i]; });
  }
  static Vector subtract(Vector a, Vector b) {
    return each([&](size_t i) { return a.lane[i] - b.lane[i]; });
  }
  static Vector multiply(Vector a, Vector b) {
    return each([&](size_t i) { return a.lane[i] * b.lane[i]; });
  }
  static Vector add_square(Vector sum, Vector a) {
    return each([&](size_t i) { return sum.lane[i] + a.lane[i] * a.lane[i]; });
  }
  static Vector add_product(Vector sum, Vector a, Vector b) {
    return each([&](size_t i) { return sum.lane[i] + a.lane[i] * b.lane[i]; });
  }
  static Vector max(Vector a, Vector b) {
    return each([&](size_t i) { return a.lane[i] > b.lane[i] ? a.lane[i] : b.lane[i]; });
  }
  static void store(T* at, Vector a) {
    for (size_t i = 0; i < kStep; ++i) at[i] = a.lane[i];
  }
  static Vector add_absolute(Vector sum, Vector a) {
    return each([&](size_t i) { return sum.lane[i] + std::abs(a.lane[i]); });
  }
  static double total(Vector a) {
    T sum = 0;
    for (const T value : a.lane) sum += value;
    return sum;
  }
  static Quad reduce(Vector a, Vector b, Vector c, Vector d) {
    return Quad::of(total(a), total(b), total(c), total(d));
  }
};

template <class Op>
struct PlainIntegers : Op {
  using Query = typename Op::Query;
  using Stored = typename Op::Stored;
  using Sum = std::int32_t;
  using Quad = PlainQuad;
  static constexpr size_t kStep = 32;
  static constexpr size_t kTile = 1;

  static Sum zero() { return 0; }
  static const Query* query(const Query* at) { return at; }
  static const Stored* stored(const Stored* at, const double*) { return at; }
  static Sum add(Sum sum, const Query* a, const Stored* b) {
    for (size_t i = 0; i < kStep; ++i) sum += Op::kDot ? a[i] * b[i] : std::abs(a[i] - b[i]);
    return sum;
  }
  static Quad reduce(Sum a, Sum b, Sum c, Sum d) { return Quad::of(a, b, c, d); }
};

struct PlainPairs {
  static constexpr size_t kLanes = 4, kRows = 2;
  struct Words {
    std::int16_t lane[2 * kLanes];
  };
  struct Sums {
    uint32_t lane[2][kLanes];  // The two products of a lane lie side by side until the end.
  };

  static Words load(const std::int16_t* at) {
    Words words;
    std::memcpy(&words, at, sizeof words);
    return words;
  }
  static Words repeat(const void* at) {
    Words words;
    for (size_t i = 0; i < kLanes; ++i) std::memcpy(words.lane + 2 * i, at, 4);
    return words;
  }
  static Sums all(uint32_t value) { return {{{value, value, value, value}, {}}}; }
  static Sums add_pairs(Sums sums, Words a, Words b) {
    for (size_t i = 0; i < 2 * kLanes; ++i) {
      sums.lane[i / kLanes][i % kLanes] += static_cast<uint32_t>(a.lane[i] * b.lane[i]);
    }
    return sums;
  }
  static PlainVector<float>::Vector to_floats(Sums sums) {
    return PlainVector<float>::each([&](size_t i) {
      const uint32_t* pair = &sums.lane[i / 2][i % 2 * 2];
      return static_cast<float>(static_cast<std::int32_t>(pair[0] + pair[1]));
    });
  }
  static void mix(Sums* sums, Words a, Words b, Words pair) {
    for (size_t i = 0; i < 2 * kLanes; ++i) {
      sums[i / kLanes].lane[0][i % kLanes] +=
          static_cast<uint32_t>(a.lane[i] * pair.lane[0] + b.lane[i] * pair.lane[1]);
    }
  }
  static void store_mixed(std::int16_t* out, const Sums* sums, Words bias) {
    const auto clamp = [](std::int32_t x, std::int32_t least) {
      return x < least ? least : (x > 32767 ? 32767 : x);
    };
    for (size_t i = 0; i < 2 * kLanes; ++i) {
      const auto sum = static_cast<std::int32_t>(sums[i / kLanes].lane[0][i % kLanes]);
      // NOLINTNEXTLINE(bugprone-signed-bitwise): the shift keeps the sign.
      const std::int32_t word = clamp(sum >> WordMix::kShift, -32768);
      out[i] = static_cast<std::int16_t>(clamp(word + bias.lane[i], 0));
    }
  }
};

struct PlainLanes {
  static constexpr size_t kLanes = 4;
  static constexpr bool kCentersStored = false;
  struct Ints {
    std::int32_t lane[kLanes];
  };
  struct Query {
    const std::int8_t* at;
    size_t step;
  };

  static Ints zero() { return {}; }
  static Query repeat(const std::int8_t* at) { return {at, 0}; }
  static Query query(const std::int8_t* at) { return {at, 4}; }
  static Ints add_dots(Ints sum, const void* stored, Query query) {
    const auto* bytes = static_cast<const std::uint8_t*>(stored);
    for (size_t i = 0; i < kLanes; ++i) {
      for (size_t k = 0; k < 4; ++k) sum.lane[i] += bytes[4 * i + k] * query.at[query.step * i + k];
    }
    return sum;
  }
  static Ints totals(Ints a, Ints b, Ints c, Ints d) {
    const auto total = [](Ints x) { return x.lane[0] + x.lane[1] + x.lane[2] + x.lane[3]; };
    return {{total(a), total(b), total(c), total(d)}};
  }
  static Ints scores(const std::uint32_t* keys, Ints dots) {
    constexpr std::int32_t kDotScale = 1U << kDotShift;
    for (size_t i = 0; i < kLanes; ++i) {
      dots.lane[i] = static_cast<std::int32_t>(keys[i]) - dots.lane[i] * kDotScale;
    }
    return dots;
  }
  static Ints lower(Ints a, Ints b) {
    for (size_t i = 0; i < kLanes; ++i) a.lane[i] = b.lane[i] < a.lane[i] ? b.lane[i] : a.lane[i];
    return a;
  }
  static std::int32_t lowest(Ints a) {
    std::int32_t least = a.lane[0];
    for (const std::int32_t value : a.lane) least = value < least ? value : least;
    return least;
  }
};

}  // namespace

constinit const InstructionSet kBaseline =
    make_instruction_set<PlainIntegers<ByteOp<std::int16_t, true>>,
                         PlainIntegers<ByteOp<std::uint8_t, false>>, PlainIntegers<WordOp>,
                         PlainVector<float>, PlainVector<double>, PlainLanes, PlainLanes,
                         PlainPairs>("baseline");

}  // namespace hedgerow::kernels
