// The matrix kernels. Each sum must run in order, fused or not, so the bits must be the same.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <string_view>
#include <vector>

#include "checks.hpp"
#include "support/random.hpp"

namespace hedgerow::checks {
namespace {

std::vector<float> random_floats(std::size_t count, Random& random) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.below(20001)) / 7001 - 1.5F;
  return values;
}

float add_product(const kernels::InstructionSet& set, float sum, float a, float b) {
  return std::string_view(set.name) == "baseline" ? sum + a * b : std::fma(a, b, sum);
}

// The strides leave gaps, which must stay as they are.
bool multiplies(const kernels::InstructionSet& set, std::size_t rows, std::size_t inner,
                std::size_t columns, bool is_transposed, bool adds) {
  Random random(rows, columns);
  const std::size_t b_stride = columns + 3, c_stride = columns + 5;
  const std::size_t row_step = is_transposed ? 1 : inner, inner_step = is_transposed ? rows : 1;
  const auto a = random_floats(rows * inner, random), b = random_floats(inner * b_stride, random);
  auto c = random_floats((rows + 1) * c_stride, random), expected = c;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column) {
      float& sum = expected[row * c_stride + column];
      if (!adds) sum = 0;
      for (std::size_t k = 0; k < inner; ++k)
        sum = add_product(set, sum, a[row * row_step + k * inner_step], b[k * b_stride + column]);
    }
  }
  set.matrix.multiply({a.data(), row_step, inner_step, b.data(), b_stride, c.data(), c_stride, rows,
                       inner, columns, adds});
  return c == expected;
}

bool multiplies_bytes(const kernels::InstructionSet& set, std::size_t rows, std::size_t inner,
                      std::size_t columns) {
  Random random(rows, inner);
  // Half the bytes are extremes, at which a careless multiply saturates.
  const auto byte = [&] {
    return static_cast<int>(random.below(2) == 0 ? random.below(256) : 255 * random.below(2));
  };
  std::vector<std::int8_t> a(rows * inner);
  for (std::int8_t& value : a) value = static_cast<std::int8_t>(byte() - 128);
  std::vector<kernels::narrow::Line> b(inner * columns / sizeof(kernels::narrow::Line));
  std::vector<std::int32_t> c(rows * columns, 7), expected(rows * columns);
  for (std::size_t k = 0; k < inner; ++k) {
    for (std::size_t column = 0; column < columns; ++column) {
      const int value = byte();
      reinterpret_cast<std::uint8_t*>(b.data())[kernels::ByteProduct::place(k, column, columns)] =
          static_cast<std::uint8_t>(value);
      for (std::size_t row = 0; row < rows; ++row)
        expected[row * columns + column] += a[row * inner + k] * (value - 128);
    }
  }
  set.matrix.multiply_bytes({a.data(), b.data(), c.data(), rows, inner, columns});
  // And the last 16 columns alone.
  std::vector<std::int32_t> last(rows * 16);
  set.matrix.multiply_bytes({a.data(), &b[columns - 16], last.data(), rows, inner, 16, columns});
  for (std::size_t i = 0; i < last.size(); ++i) {
    if (last[i] != expected[i / 16 * columns + columns - 16 + i % 16]) return false;
  }
  return c == expected;
}

std::vector<std::int16_t> random_words(std::size_t count, int least, int most, Random& random) {
  std::vector<std::int16_t> words(count);
  for (std::int16_t& word : words) {
    word = static_cast<std::int16_t>(least + static_cast<int>(random.below(most - least + 1)));
  }
  return words;
}

bool multiplies_words(const kernels::InstructionSet& set, std::size_t rows, std::size_t inner,
                      std::size_t columns, float floor) {
  Random random(rows, columns);
  const auto a = random_words(rows * inner, 0, 32767, random);
  const auto b = random_words(inner * columns, -32767, 32767, random);
  const auto steps = random_floats(columns, random), bias = random_floats(columns, random);
  auto c = random_floats((rows + 1) * columns, random), expected = c;
  for (std::size_t i = 0; i < rows * columns; ++i) {
    const std::size_t column = i % columns;
    std::int64_t sum = 0;
    for (std::size_t k = 0; k < inner; ++k) {
      sum += std::int64_t{a[i / columns * inner + k]} *
             b[kernels::WordProduct::place(k, column, columns)];
    }
    const auto wrapped = static_cast<float>(static_cast<std::int32_t>(sum));
    expected[i] = std::max(floor, add_product(set, bias[column], wrapped, steps[column]));
  }
  set.matrix.multiply_words(
      {a.data(), b.data(), steps.data(), bias.data(), floor, c.data(), rows, inner, columns});
  return c == expected;
}

bool mixes_words(const kernels::InstructionSet& set, std::size_t rows, std::size_t terms,
                 std::size_t columns) {
  constexpr std::int64_t kUnit = std::uint64_t{1} << kernels::WordMix::kShift;
  Random random(rows, columns);
  const auto table = random_words(9 * columns, -32768, 32767, random);
  const auto bias = random_words(columns, -32768, 32767, random);
  std::vector<std::uint32_t> starts(2 * terms * rows), factors(terms * rows);
  for (auto& start : starts) start = static_cast<std::uint32_t>(random.below(9) * columns);
  for (auto& pair : factors) pair = static_cast<std::uint32_t>(random.next()) & 0x7fff7fffU;
  auto out = random_words((rows + 1) * columns, 0, 9, random), expected = out;
  for (std::size_t i = 0; i < rows * columns; ++i) {
    const std::size_t row = i / columns, column = i % columns;
    std::int64_t sum = kUnit / 2;
    for (std::size_t term = 0; term < terms; ++term) {
      const std::int64_t pair = factors[term * rows + row];
      sum += pair % 65536 * table[starts[2 * term * rows + row] + column] +
             pair / 65536 * table[starts[(2 * term + 1) * rows + row] + column];
    }
    const double word = std::floor(static_cast<std::int32_t>(sum) / double{kUnit});
    expected[i] = static_cast<std::int16_t>(
        std::clamp(std::clamp(word, -32768.0, 32767.0) + bias[column], 0.0, 32767.0));
  }
  set.matrix.mix_words(
      {starts.data(), factors.data(), terms, rows, columns, table.data(), bias.data(), out.data()});
  return out == expected;
}

bool adds_rows(const kernels::InstructionSet& set, std::size_t count, std::size_t columns) {
  Random random(count, columns);
  const auto table = random_floats(9 * columns, random), factors = random_floats(count, random);
  auto out = random_floats(columns + 16, random), expected = out;
  std::vector<const float*> rows;
  for (const float factor : factors) {
    rows.push_back(&table[random.below(9) * columns]);
    for (std::size_t k = 0; k < columns; ++k)
      expected[k] = add_product(set, expected[k], factor, rows.back()[k]);
  }
  set.matrix.add_rows(rows.data(), factors.data(), count, columns, out.data());
  return out == expected;
}

}  // namespace

bool products_agree(const kernels::InstructionSet& set) {
  constexpr std::size_t kStep = kernels::Product::kColumnStep;
  bool same = true;
  const auto expect = [&](bool holds, const char* kernel, std::size_t rows, std::size_t columns) {
    if (holds) return;
    std::cerr << set.name << ' ' << kernel << " differs: " << rows << " by " << columns << '\n';
    same = false;
  };
  for (std::size_t columns = kStep; columns <= 9 * kStep; columns += kStep) {
    for (const std::size_t rows : {0, 1, 2, 5, 6, 8, 11, 19}) {
      for (const std::size_t inner : {0, 1, 7}) {
        const float floor = inner == 1 ? -1e30F : 0;
        expect(multiplies_words(set, rows, 2 * inner, columns, floor), "multiply_words", rows,
               columns);
        expect(mixes_words(set, rows, inner, 2 * columns), "mix_words", rows, 2 * columns);
        for (const bool adds : {false, true}) {
          expect(multiplies(set, rows, inner, columns, false, adds), "multiply", rows, columns);
          expect(multiplies(set, rows, inner, columns, true, adds), "multiply", rows, columns);
        }
      }
    }
  }
  for (std::size_t columns = kStep; columns <= 25 * kStep; columns += kStep) {
    for (const std::size_t count : {0, 1, 13})
      expect(adds_rows(set, count, columns), "add_rows", count, columns);
  }
  for (const std::size_t columns : {16, 48, 192}) {
    for (const std::size_t inner : {64, 832})
      expect(multiplies_bytes(set, 8, inner, columns), "multiply_bytes", inner, columns);
  }
  return same;
}

}  // namespace hedgerow::checks
