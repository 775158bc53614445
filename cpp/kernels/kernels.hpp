#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/narrow_format.hpp"

namespace hedgerow::kernels {

// Some rows of a table. Rows are padded with zeros to a whole number of the kernel's steps.
struct Side {
  const std::byte* base;
  std::size_t stride;   // bytes from one row of the table to the next
  const double* norms;  // by row of the table; each kernel says what they are
  const std::uint32_t* rows;
  std::size_t count;
};

// Some rows of a table.
struct Run {
  const std::uint32_t* rows;
  std::size_t count;
};

// Every query against every candidate. Neither side is empty.
struct Block {
  Side queries;
  Side candidates;
  std::size_t width;  // elements in a padded row
  // Rows of the candidates' table that a later block needs. They load while this one is computed.
  Run ahead = {};
};

// The lowest two scores of one query. `second` is infinite if there is one candidate.
struct Lowest {
  double first;
  double second;
};

// A pair's score never depends on the block around it: every tile shape sums in one order.
struct Kernel {
  // Writes the position of each query's lowest-scoring candidate; the first one wins a tie.
  void (*nearest)(const Block&, std::uint32_t* choices, Lowest* lowest);
  // The same, and scores[candidate * queries.count + query].
  void (*scores)(const Block&, std::uint32_t* choices, Lowest* lowest, double* scores);
  // The choices alone, where query i has the candidates `runs[i]`, at least one, in place of the
  // block's. For rows of at most kMaxRunBytes.
  void (*nearest_in_runs)(const Block&, const Run* runs, std::uint32_t* choices);
  std::size_t step;  // elements

  static constexpr std::size_t kMaxRunBytes = 512;
};

struct FloatKernels {
  Kernel squared;
  Kernel scaled_squared;  // each candidate is first multiplied by its `norm`, the inverse length
  Kernel absolute;
};

struct ByteKernels {
  // Exact squared distances from one dot product. Queries and norms come from the functions below.
  Kernel squared;
  Kernel absolute;         // plain bytes on both sides
  std::size_t query_size;  // bytes in an element of a prepared query
  double (*prepare_query)(const std::uint8_t* row, std::size_t width, std::byte* out);
  double (*candidate_norm)(const std::uint8_t* row, std::size_t width);
  // Rounds (row - offsets) * gain to bytes, and returns the squared length of what that lost.
  double (*quantize)(const float* row, const float* offsets, float gain, std::size_t count,
                     std::uint8_t* out);
};

// For rows of 16-bit integers, none longer than kLongest, so that 32 bits hold every score.
struct WordKernels {
  static constexpr double kLongest = 23000;

  Kernel squared;  // norms are squared lengths
  double (*norm)(const std::int16_t* row, std::size_t width);
  // As for bytes.
  double (*quantize)(const float* row, const float* offsets, float gain, std::size_t count,
                     std::int16_t* out);
};

// c = a b, or c += a b. Every sum runs in the order of `inner`, whatever the shapes are.
struct Product {
  static constexpr std::size_t kColumnStep = 16;

  const float* a;
  std::size_t a_row_step, a_inner_step;  // swap them to multiply by the transpose
  const float* b;
  std::size_t b_stride;
  float* c;
  std::size_t c_stride;
  std::size_t rows, inner, columns;  // `columns` is a multiple of kColumnStep
  bool adds = false;
};

// c = a (b - 128), exactly. `inner` is a multiple of kChunk, and `columns` of 16.
struct ByteProduct {
  static constexpr std::size_t kChunk = 64, kMaxInner = 32768;

  // Where a byte of `b` lies: in blocks of kChunk by 16, transposed as in narrow_format.hpp.
  static constexpr std::size_t place(std::size_t k, std::size_t column, std::size_t columns) {
    return (k / kChunk * columns + column / 16 * 16 + k % kChunk / 4) * 64 + column % 16 * 4 +
           k % 4;
  }

  const std::int8_t* a;
  const narrow::Line* b;
  std::int32_t* c;
  std::size_t rows, inner, columns;
  std::size_t b_columns = columns;  // if `b` is a part of a wider matrix
};

// Each row of `out` is a sum of terms, and each term mixes two rows of a table by two factors:
// out = max(0, bias + round(sum / 2^kShift)). The sum wraps at 32 bits, and the rest saturates.
struct WordMix {
  static constexpr std::size_t kColumnStep = 32;
  static constexpr unsigned kShift = 15;

  // By term, then first or second, then row: where in `table` a row of it starts.
  const std::uint32_t* starts;
  // By term, then row: the first factor in the low half. Neither is negative.
  const std::uint32_t* factors;
  std::size_t terms, rows, columns;
  const std::int16_t *table, *bias;
  std::int16_t* out;
};

// c = max(floor, bias + steps * (a b)), where `a b` wraps at 32 bits. `inner` is even, and
// `columns` a multiple of 16.
struct WordProduct {
  // Where a word of `b` lies: beside that of the neighboring row.
  static constexpr std::size_t place(std::size_t k, std::size_t column, std::size_t columns) {
    return (k / 2 * columns + column) * 2 + k % 2;
  }

  const std::int16_t *a, *b;
  const float *steps, *bias;  // by column
  float floor;
  float* c;
  std::size_t rows, inner, columns;
  std::size_t b_columns = columns;  // if `b` is a part of a wider matrix
};

// An entry of a sparse row.
struct Term {
  std::uint32_t index;
  float factor;
};

// Sparse rows: row i is the terms from starts[i] to starts[i + 1].
struct SparseRows {
  const Term* terms;
  const std::uint32_t* starts;
  std::size_t count;
};

struct MatrixKernels {
  void (*multiply)(const Product&);
  // out += the sum of factors[i] * rows[i], in order. `columns` is a multiple of kColumnStep.
  void (*add_rows)(const float* const* rows, const float* factors, std::size_t count,
                   std::size_t columns, float* out);
  void (*multiply_bytes)(const ByteProduct&);
  void (*multiply_words)(const WordProduct&);
  void (*mix_words)(const WordMix&);
  // out = bias + rows * table, summed in the order of the terms. `columns` is as above.
  void (*gather)(const SparseRows& rows, const float* table, const float* bias, std::size_t columns,
                 float* out);
  // table += the transpose of rows * dense.
  void (*scatter)(const SparseRows& rows, const float* dense, std::size_t columns, float* table);
};

struct InstructionSet {
  const char* name;
  ByteKernels bytes;
  WordKernels words;
  FloatKernels float32;
  FloatKernels float64;
  narrow::Kernel narrow;
  MatrixKernels matrix;
};

// Each is defined by the source file of its name, in builds for a processor that may have it.
extern const InstructionSet kBaseline;
extern const InstructionSet kAvx2;
extern const InstructionSet kAvx512;
extern const InstructionSet kAvx512Vnni;
extern const InstructionSet kNeon;
extern const InstructionSet kNeonDot;

}  // namespace hedgerow::kernels
