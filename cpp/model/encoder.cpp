#include "model/encoder.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "support/prefetch.hpp"

namespace hedgerow::model {
namespace {

using Kind = ColumnPlan::Kind;

// Each column writes this many rows at a time, so that those stay in the cache.
constexpr std::size_t kBlock = 256;
constexpr std::int32_t kUnasked = -2, kRefused = -3;

bool is_time(Kind kind) { return kind == Kind::kTime || kind == Kind::kWrittenTime; }

std::int32_t code_of(const ColumnPlan& plan, const Cell& cell) {
  const Vocabulary& vocabulary = *plan.vocabulary;
  if (cell.kind == Cell::Kind::kMissing) return plan.code_at(vocabulary.gap());
  if (cell.kind == Cell::Kind::kText && plan.kind == Kind::kString) {
    return plan.code_at(vocabulary.place(cell.text));
  }
  const bool is_whole = std::abs(cell.number) < 1e15 && std::floor(cell.number) == cell.number;
  if (cell.kind != Cell::Kind::kNumber || !is_whole || !cell.text.empty()) return kRefused;
  return plan.code_at(vocabulary.place(std::to_string(static_cast<std::int64_t>(cell.number))));
}

// Returns false at an infinity, or at a whole number that a double may not hold.
template <class T>
bool copy_numbers(const Array cells, std::size_t begin, std::size_t end, double* out,
                  std::size_t stride) {
  for (std::size_t i = begin; i < end; ++i, out += stride) {
    // The processor does not follow as many columns at once as a table has.
    if (i % 8 == 0 && i + kBlock < cells.size) prefetch_far(cells.at(i + kBlock));
    const T number = load<T>(cells.at(i));
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isinf(number)) return false;
    } else if constexpr (sizeof number == 8) {
      constexpr std::uint64_t kMost = (std::uint64_t{1} << 53U) - 1;
      if (static_cast<std::uint64_t>(number) + kMost > 2 * kMost) return false;
    }
    *out = static_cast<double>(number);
  }
  return true;
}

// These two write the codes of the rows from `begin` on, `stride` apart, until one needs more care.
// They return that row, or `end`.
template <class Level>
std::size_t copy_known(const Array levels, std::span<const std::int32_t> known, std::size_t begin,
                       std::size_t end, std::int32_t* out, std::size_t stride) {
  for (std::size_t i = begin; i < end; ++i, out += stride) {
    const auto level = static_cast<std::size_t>(std::int64_t{load<Level>(levels.at(i))} + 1);
    if (level >= known.size() || known[level] < -1) return i;
    *out = known[level];
  }
  return end;
}

template <class Offset>
std::size_t find_labels(const ColumnPlan& plan, const Array cells, std::size_t begin,
                        std::size_t end, std::int32_t* out, std::size_t stride) {
  const TextTable& labels = plan.vocabulary->labels();
  const std::int32_t gap = plan.vocabulary->gap();
  const auto* bytes = static_cast<const char*>(cells.buffers[0]);
  const auto offset = [&](std::size_t i) {
    return static_cast<std::size_t>(load<Offset>(cells.at(i)));
  };
  const std::size_t size = offset(cells.size);
  for (std::size_t i = begin; i < end; ++i, out += stride) {
    const std::size_t first = offset(i), length = offset(i + 1) - first;
    if (first + TextTable::kHeadBytes > size) return i;
    const std::int32_t place =
        cells.is_present(i) ? labels.find_in_buffer({bytes + first, length}) : gap;
    if (place < 0) return i;
    *out = plan.code_at(place);
  }
  return end;
}

std::size_t put_codes(const ColumnPlan& plan, const Piece& piece,
                      std::span<const std::int32_t> known, std::size_t begin, std::size_t end,
                      std::int32_t* out, std::size_t stride) {
  using enum Array::Type;
  if (const Array& levels = piece.codes; levels.data != nullptr) {
    const auto copy = levels.type == kInt8    ? &copy_known<std::int8_t>
                      : levels.type == kInt16 ? &copy_known<std::int16_t>
                                              : &copy_known<std::int32_t>;
    return copy(levels, known, begin, end, out, stride);
  }
  const Array& cells = piece.cells;
  if (plan.kind != Kind::kString || (cells.type != kStrings && cells.type != kLargeStrings))
    return begin;
  const auto find =
      cells.type == kStrings ? &find_labels<std::int32_t> : &find_labels<std::int64_t>;
  return find(plan, cells, begin, end, out, stride);
}

}  // namespace

ColumnPlan ColumnPlan::of(std::span<const std::int32_t> fields) {
  if (fields.size() != kFields || fields[0] < 0 || fields[0] > static_cast<int>(Kind::kDuration)) {
    throw std::invalid_argument("unsound kind of column");
  }
  return {static_cast<Kind>(fields[0]), fields[1], fields[2], fields[3], fields[4]};
}

Encoder::Encoder(std::vector<ColumnPlan> plans) : plans_(std::move(plans)) {
  std::vector<std::int64_t> numbers, codes;
  bool is_sound = true;
  for (const ColumnPlan& plan : plans_) {
    const std::size_t count = plan.number < 0 ? 0 : (is_time(plan.kind) ? kTimeParts : 1);
    for (std::size_t k = 0; k < count; ++k) numbers.push_back(plan.number + std::int64_t(k));
    if (plan.code >= 0) codes.push_back(plan.code);
    texts_ += plan.text >= 0 ? 1 : 0;
    is_sound &= plan.number < 0 || plan.text >= 0 ||
                (plan.kind >= Kind::kNumber && plan.kind != Kind::kString);
    is_sound &= plan.code < 0 || (plan.vocabulary && (plan.number < 0 || plan.text >= 0) &&
                                  (plan.kind == Kind::kNumber || plan.kind == Kind::kString));
    for (const std::int32_t first : {plan.first_code, plan.first_rare}) {
      is_sound &= first >= 0 && first < 1'000'000'000;
    }
  }
  for (auto* places : {&numbers, &codes}) {
    std::ranges::sort(*places);
    for (std::size_t i = 0; i < places->size(); ++i) is_sound &= (*places)[i] == std::int64_t(i);
  }
  if (!is_sound) throw std::invalid_argument("unsound columns");
  numbers_ = numbers.size();
  codes_ = codes.size();
}

bool Encoder::put(std::size_t column, std::size_t row, const Cell& cell, Output out) const {
  const ColumnPlan& plan = plans_[column];
  if (plan.text >= 0) {
    if (cell.kind != Cell::Kind::kText && cell.kind != Cell::Kind::kMissing) return false;
    out.texts[row * texts_ + static_cast<std::size_t>(plan.text)] = cell.text;
    if (plan.code < 0) return true;
  }
  if (plan.code >= 0) {
    const std::int32_t code = code_of(plan, cell);
    out.codes[row * codes_ + static_cast<std::size_t>(plan.code)] = code;
    return code != kRefused;
  }
  double number = cell.number;
  bool is_taken = cell.kind == Cell::Kind::kMissing;
  if (plan.kind == Kind::kWrittenTime && cell.kind == Cell::Kind::kText) {
    number = read_iso_time(cell.text);
    is_taken = !std::isnan(number) || cell.text.empty();
  }
  switch (cell.kind) {
    case Cell::Kind::kNumber:
      is_taken = (plan.kind == Kind::kNumber || plan.kind == Kind::kString) && !std::isinf(number);
      break;
    case Cell::Kind::kText:
      is_taken |= plan.kind == Kind::kString;
      break;
    case Cell::Kind::kTime:
      is_taken = is_time(plan.kind);
      break;
    case Cell::Kind::kDuration:
      is_taken = plan.kind == Kind::kDuration;
      break;
    default:
      break;
  }
  if (!is_taken || plan.number < 0) return is_taken || plan.kind == Kind::kIgnored;
  double* numbers = out.numbers + row * numbers_ + static_cast<std::size_t>(plan.number);
  if (!is_time(plan.kind)) {
    *numbers = number;
  } else if (row > 0 && *(numbers - numbers_) == number) {  // Dates often come in runs.
    std::copy_n(numbers - numbers_, kTimeParts, numbers);
  } else {
    write_time_parts(number, number, numbers);
  }
  return true;
}

bool Encoder::put(const Piece& piece, std::size_t begin, std::size_t end,
                  std::vector<std::int32_t>& known, Output out) const {
  const ColumnPlan& plan = plans_[piece.column];
  const Array& cells = piece.cells;
  const bool has_levels = piece.codes.data != nullptr;
  if (plan.kind == Kind::kNumber && plan.number >= 0 && !has_levels) {
    double* first = out.numbers + (piece.first_row + begin) * numbers_ + plan.number;
    switch (cells.type) {
      case Array::Type::kFloat64:
        return copy_numbers<double>(cells, begin, end, first, numbers_);
      case Array::Type::kFloat32:
        return copy_numbers<float>(cells, begin, end, first, numbers_);
      case Array::Type::kInt64:
        return copy_numbers<std::int64_t>(cells, begin, end, first, numbers_);
      case Array::Type::kInt32:
        return copy_numbers<std::int32_t>(cells, begin, end, first, numbers_);
      case Array::Type::kInt16:
        return copy_numbers<std::int16_t>(cells, begin, end, first, numbers_);
      case Array::Type::kInt8:
        return copy_numbers<std::int8_t>(cells, begin, end, first, numbers_);
      case Array::Type::kUInt8:
        return copy_numbers<std::uint8_t>(cells, begin, end, first, numbers_);
      default:
        break;
    }
  }
  const auto code_at = [&](std::size_t i) {
    return out.codes + (piece.first_row + i) * codes_ + static_cast<std::size_t>(plan.code);
  };
  for (std::size_t i = begin; i < end; ++i) {
    if (plan.code >= 0 && plan.text < 0)
      i = put_codes(plan, piece, known, i, end, code_at(i), codes_);
    if (i == end) break;
    const auto level =
        has_levels ? static_cast<std::size_t>(static_cast<std::int64_t>(piece.codes[i].number)) : i;
    if (!put(piece.column, piece.first_row + i, level < cells.size ? cells[level] : Cell{}, out))
      return false;
    if (level + 1 < known.size()) known[level + 1] = *code_at(i);
  }
  return true;
}

bool Encoder::put(std::span<const Piece> pieces, std::size_t rows, Output out) const {
  std::vector<std::vector<std::int32_t>> known(pieces.size());
  std::vector<std::size_t> open;  // the pieces that reach into the block
  std::vector<std::size_t> order(pieces.size());
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Piece& piece = pieces[i];
    order[i] = i;
    if (piece.codes.data != nullptr && plans_[piece.column].code >= 0 &&
        plans_[piece.column].text < 0 && piece.cells.size <= 16 * piece.size()) {
      known[i].assign(1 + piece.cells.size, kUnasked);
    }
  }
  std::ranges::sort(order, {}, [&](std::size_t i) { return pieces[i].first_row; });
  for (std::size_t begin = 0, next = 0; begin < rows; begin += kBlock) {
    const std::size_t end = std::min(rows, begin + kBlock);
    // The processor does not foresee the rows that a loop over one column writes.
    prefetch_all(out.numbers + begin * numbers_, (end - begin) * numbers_);
    while (next < order.size() && pieces[order[next]].first_row < end)
      open.push_back(order[next++]);
    for (const std::size_t i : open) {
      const std::size_t first = pieces[i].first_row;
      if (!put(pieces[i], std::max(begin, first) - first, std::min(end - first, pieces[i].size()),
               known[i], out)) {
        return false;
      }
    }
    std::erase_if(open,
                  [&](std::size_t i) { return pieces[i].first_row + pieces[i].size() <= end; });
  }
  return true;
}

}  // namespace hedgerow::model
