#pragma once

#include <memory>
#include <vector>

#include "model/columns.hpp"
#include "model/vocabulary.hpp"

namespace hedgerow::model {

// What becomes of one column of the table.
struct ColumnPlan {
  enum class Kind : std::uint8_t {
    kIgnored,  // whatever it holds
    kEmpty,    // It takes only missing cells.
    kNumber,
    kString,
    kTime,         // with no zone
    kWrittenTime,  // It also takes ISO 8601.
    kDuration,
  };

  static constexpr std::size_t kFields = 5;

  // From the first five members, in order. Throws std::invalid_argument for an unknown kind.
  static ColumnPlan of(std::span<const std::int32_t> fields);

  Kind kind = Kind::kIgnored;
  // Its first place among a row's numbers, and its place among the codes. -1 is none.
  std::int32_t number = -1, code = -1;
  // The places in the vocabulary up to the gap count from `first_code`, and the rest from
  // `first_rare`.
  std::int32_t first_code = 0, first_rare = 0;
  std::shared_ptr<const Vocabulary> vocabulary = {};
  // For free text, its place among a row's texts. The caller makes features of those, and sets its
  // number, if it has one.
  std::int32_t text = -1;

  std::int32_t code_at(std::int32_t place) const {
    const std::int32_t gap = vocabulary->gap();
    if (place < 0) return -1;
    return place <= gap ? first_code + place : first_rare + place - gap - 1;
  }
};

// Takes typed cells to the numbers and codes of views::Inputs. It takes only cells that can be read
// in one way, and leaves all others to the full reader in Python. Calls may overlap.
class Encoder {
 public:
  struct Output {
    double* numbers;
    std::int32_t* codes;
    std::string* texts = nullptr;  // A missing one is empty.
  };

  // Throws std::invalid_argument unless the columns fill each place once.
  explicit Encoder(std::vector<ColumnPlan> plans);

  std::span<const ColumnPlan> plans() const { return plans_; }
  std::size_t numbers() const { return numbers_; }
  std::size_t codes() const { return codes_; }

  // These return false at a cell that they do not take.
  bool put(std::size_t column, std::size_t row, const Cell& cell, Output out) const;
  bool put(std::size_t column, std::size_t row, double number, Output out) const {
    const ColumnPlan& plan = plans_[column];
    if (plan.kind != ColumnPlan::Kind::kNumber || plan.number < 0 || plan.text >= 0) {
      return put(column, row, Cell::of(number), out);
    }
    out.numbers[row * numbers_ + static_cast<std::size_t>(plan.number)] = number;
    return !std::isinf(number);
  }
  bool put(std::span<const Piece> pieces, std::size_t rows, Output out) const;

 private:
  // `known` has the code of a missing cell, and then of each of a piece's levels, once looked up.
  bool put(const Piece& piece, std::size_t begin, std::size_t end, std::vector<std::int32_t>& known,
           Output out) const;

  std::vector<ColumnPlan> plans_;
  std::size_t numbers_ = 0, codes_ = 0, texts_ = 0;
};

}  // namespace hedgerow::model
