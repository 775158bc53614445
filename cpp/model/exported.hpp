#pragma once

#include <optional>

#include "model/encoder.hpp"
#include "model/frozen_corrections.hpp"
#include "model/frozen_forest.hpp"

namespace hedgerow::model {

// A column that a caller with no Python gives to an exported model.
struct Column {
  enum class Kind : std::uint8_t { kNumber, kCategory, kDate, kDuration, kVector, kText };

  std::string name;
  std::string zone;  // of a date whose local time is not UTC's
  Kind kind;
  std::size_t width;  // how many numbers a cell has
};

// One column's cells, row after row. A missing one is NaN, or null.
struct Cells {
  const double* numbers;
  const char* const* texts;
  const double* utc_offsets;
};

// The model in an exported file. It owns all that it needs. Calls may overlap.
class Exported {
 public:
  // Throws std::invalid_argument unless the archive is sound.
  explicit Exported(Archive archive);

  const Archive& archive() const { return archive_; }
  const views::Projection& projection() const { return projection_; }
  const Predictor& predictor() const { return predictor_; }
  std::span<const Column> columns() const { return columns_; }
  // The classes, tags or outputs.
  std::span<const std::string> names() const { return names_; }
  bool has_corrections() const { return !corrections_.empty(); }

  // Throws std::invalid_argument if the rows need Python to be read.
  void require_typed_columns() const;
  // Both throw std::invalid_argument for rows that do not fit the model.
  void answer(const views::Inputs& inputs, Answers answers, Job& job,
              std::span<const std::uint64_t> row_keys = {}) const;
  void answer(std::span<const Cells> cells, std::size_t rows, std::span<double> values) const;

 private:
  void read_columns();
  void encode(std::size_t column, const Cells& cells, std::size_t begin, std::size_t count,
              Encoder::Output out) const;
  void encode_dense(std::span<const Cells> cells, std::size_t begin, std::size_t count,
                    float* out) const;

  Archive archive_;
  views::Projection projection_;
  std::optional<networks::Predictor> networks_;
  Predictor predictor_;
  FrozenForest forest_;
  FrozenCorrections corrections_;
  Encoder encoder_;
  std::vector<Column> columns_;
  std::vector<std::string> names_;
  // For each of the dense inputs: its column and its place in the cell, what fills a gap, and what
  // is taken off.
  std::span<const std::int32_t> dense_sources_;
  std::span<const double> dense_fills_, dense_offsets_;
  bool is_sparse_ = false, has_text_ = false;
};

}  // namespace hedgerow::model
