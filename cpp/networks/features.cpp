#include "networks/features.hpp"

#include <bit>
#include <functional>
#include <numbers>

#include "support/random.hpp"
#include "views/vector_math.hpp"

namespace hedgerow::networks {
namespace {

constexpr std::size_t kCurveFields = 5, kPhaseFields = 3, kKeyFields = 3;
constexpr std::size_t kMostCount = std::size_t{1} << 24U;
constexpr double kFarthest = 1e300;  // The gap between two knots is then finite.

bool is_below(std::int32_t index, std::size_t end) {
  return index >= 0 && static_cast<std::size_t>(index) < end;
}

bool rises(std::span<const double> values) {
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

std::size_t at(const std::vector<std::int32_t>& array, std::size_t place) {
  return static_cast<std::size_t>(array[place]);
}

double phase(double sine, double cosine, double steps) {
  const double turns = std::atan2(sine, cosine) / (2 * std::numbers::pi);
  // The waves are rounded, so a time that starts a step may fall just short of it.
  const double step = std::floor(turns * steps + 1e-5);
  return step < 0 ? step + steps : step;
}

}  // namespace

Features::Features(FeatureArrays arrays, std::size_t table_rows) : arrays_(std::move(arrays)) {
  FeatureArrays::each(arrays_, [](const char* name, const auto& array) {
    const auto is_sound = [](double value) { return std::abs(value) <= kFarthest; };
    require(std::ranges::all_of(array, is_sound), name);
  });
  const auto& counts = arrays_.counts;
  require(counts.size() == 4 &&
              std::ranges::all_of(counts, [](auto count) { return is_below(count, kMostCount); }),
          "counts");
  number_columns_ = at(counts, 0);
  code_columns_ = at(counts, 1);
  statistics_ = at(counts, 2);
  scores_ = at(counts, 3);
  first_statistic_ = number_columns_ + arrays_.phases.size() / kPhaseFields + code_columns_;
  check_lookups(table_rows);
  first_score_ = first_statistic_ + (code_columns_ + arrays_.units.size() / 2) * statistics_;
  require(values() < kMostCount, "counts");
  const auto has_whole_rows = [&](const Floats& weights) {
    return weights.empty() || (scores_ > 0 && weights.size() % score_stride() == 0);
  };
  require(score_stride() == views::padded(scores_) && has_whole_rows(arrays_.dense_weights) &&
              has_whole_rows(arrays_.sparse_weights),
          "scores");
  lay_out_curves(table_rows);
  lay_out_keys();
}

void Features::check_lookups(std::size_t table_rows) const {
  const FeatureArrays& a = arrays_;
  const auto is_number = [&](std::int32_t source) { return is_below(source, number_columns_); };
  require(a.phases.size() % kPhaseFields == 0, "phases");
  for (std::size_t i = 0; i < a.phases.size(); i += kPhaseFields) {
    require(is_number(a.phases[i]) && is_number(a.phases[i + 1]) && a.phases[i + 2] > 0, "phases");
  }
  require(a.dates.size() == a.last_dates.size() && std::ranges::all_of(a.dates, is_number),
          "dates");
  const auto is_mark = [&](std::int32_t row) { return row == -1 || is_below(row, table_rows); };
  require(std::ranges::all_of(a.marks, is_mark), "marks");
  require(a.keyed.size() % kKeyFields == 0 && a.keyed.size() / kKeyFields * 2 == a.units.size() &&
              std::ranges::all_of(a.units, [](double unit) { return unit > 0; }),
          "keys");
  std::size_t begin = 0;
  for (std::size_t i = 0; i < a.keyed.size(); i += kKeyFields) {
    const std::size_t end = at(a.keyed, i + 2);
    require(is_below(a.keyed[i], first_statistic_) && is_below(a.keyed[i + 1], first_statistic_) &&
                begin <= end && end <= a.keys.size() &&
                rises(std::span(a.keys).subspan(begin, end - begin)),
            "keys");
    begin = end;
  }
  require(begin == a.keys.size(), "keys");
  require(a.statistics.size() == (a.marks.size() + a.keys.size()) * statistics_, "statistics");
}

void Features::lay_out_curves(std::size_t table_rows) {
  const std::span<const double> knots = arrays_.knots;
  require(arrays_.curves.size() % kCurveFields == 0 && knots.size() < kMostCount, "curves");
  std::uint32_t knot = 0, row = 0;
  for (std::size_t i = 0; i < arrays_.curves.size(); i += kCurveFields) {
    const std::int32_t* fields = arrays_.curves.data() + i;
    const auto count = static_cast<std::uint32_t>(fields[1]);
    require(is_below(fields[0], values()) && count <= knots.size() - knot &&
                is_below(fields[2], count) && is_below(fields[3], 2) && fields[4] >= -1 &&
                fields[4] <= 1 && rises(knots.subspan(knot, count)),
            "curves");
    curves_.push_back({static_cast<std::uint32_t>(fields[0]), knot, count, row,
                       row + static_cast<std::uint32_t>(fields[2]), fields[3] == 1, fields[4]});
    for (std::size_t k = knot; k + 1 < knot + count; ++k) gaps_.push_back(knots[k + 1] - knots[k]);
    gaps_.push_back(1);
    knot += count;
    row += count + 1;
  }
  require(knot == knots.size() && row <= table_rows, "curves");
}

void Features::check(const Inputs& inputs) const {
  const std::span codes(inputs.codes, inputs.rows * inputs.code_columns);
  const auto is_code = [&](auto code) { return code < 0 || is_below(code, arrays_.marks.size()); };
  const bool has_wide =
      scores_ == 0 || (inputs.dense.columns * score_stride() == arrays_.dense_weights.size() &&
                       inputs.has_sparse_within(arrays_.sparse_weights.size() / score_stride()));
  if (inputs.numbers.columns != number_columns_ || inputs.code_columns != code_columns_ ||
      !std::ranges::all_of(codes, is_code) || !has_wide) {
    throw std::invalid_argument("the rows are not ones that the networks were made for");
  }
}

void Features::score(const Inputs& inputs, std::size_t begin, std::size_t count,
                     const kernels::MatrixKernels& matrix, float* out, Floats& floats,
                     std::vector<const float*>& lines) const {
  const std::size_t stride = score_stride(), columns = inputs.dense.columns;
  if (stride == 0) return;
  for (std::size_t i = 0; i < count; ++i) std::ranges::copy(arrays_.score_bias, out + i * stride);
  if (columns > 0) {
    const float* rows = nullptr;
    if (inputs.dense.first != nullptr) {
      rows = inputs.dense.first + begin * columns;
    } else {
      const std::uint8_t* bytes = inputs.dense.second + begin * columns;
      floats.assign(bytes, bytes + count * columns);
      rows = floats.data();
    }
    matrix.multiply({rows, columns, 1, arrays_.dense_weights.data(), stride, out, stride, count,
                     columns, stride, true});
  }
  for (std::size_t i = 0; i < count && !inputs.starts.empty(); ++i) {
    const auto first = static_cast<std::size_t>(inputs.starts[begin + i]);
    lines.resize(static_cast<std::size_t>(inputs.starts[begin + i + 1]) - first);
    for (std::size_t k = 0; k < lines.size(); ++k) {
      const auto index = static_cast<std::size_t>(inputs.indices[first + k]);
      lines[k] = arrays_.sparse_weights.data() + index * stride;
    }
    matrix.add_rows(lines.data(), inputs.values.data() + first, lines.size(), stride,
                    out + i * stride);
  }
}

std::size_t Features::slot_of(std::size_t pair, double key) const {
  const std::size_t mask = key_slots_.size() - 1;
  std::size_t at = mix_bits(std::bit_cast<std::uint64_t>(key + 0.0) + pair) & mask;
  for (; key_slots_[at].level != 0; at = (at + 1) & mask) {
    if (key_slots_[at].key == key && key_slots_[at].pair == pair) break;
  }
  return at;
}

void Features::lay_out_keys() {
  key_slots_.resize(std::bit_ceil(2 * arrays_.keys.size() + 1));
  for (std::uint32_t pair = 0, place = 0; pair < arrays_.units.size() / 2; ++pair) {
    for (; place < at(arrays_.keyed, kKeyFields * pair + 2); ++place) {
      key_slots_[slot_of(pair, arrays_.keys[place])] = {arrays_.keys[place], pair, place + 1};
    }
  }
}

void Features::read(const Inputs& inputs, std::size_t row, const float* scores,
                    double* values) const {
  const FeatureArrays& a = arrays_;
  if (inputs.numbers.first != nullptr) {
    std::copy_n(inputs.numbers.first + row * number_columns_, number_columns_, values);
  } else if (inputs.numbers.second != nullptr) {
    std::copy_n(inputs.numbers.second + row * number_columns_, number_columns_, values);
  }
  double* out = values + number_columns_;
  for (std::size_t i = 0; i < a.phases.size(); i += kPhaseFields) {
    *out++ = phase(values[a.phases[i]], values[a.phases[i + 1]], a.phases[i + 2]);
  }
  const auto add_statistics = [&](bool is_known, std::size_t level) {
    for (std::size_t k = 0; k < statistics_; ++k) {
      *out++ = is_known ? a.statistics[level * statistics_ + k] : 0;
    }
  };
  const std::span codes(inputs.codes + row * code_columns_, code_columns_);
  for (const std::int32_t code : codes) *out++ = code >= 0 ? code : kMissing;
  for (const std::int32_t code : codes) add_statistics(code >= 0, static_cast<std::size_t>(code));
  for (std::size_t i = 0; 2 * i < a.units.size(); ++i) {
    const auto part = [&](std::size_t k) {
      return std::floor(values[a.keyed[kKeyFields * i + k]] / a.units[2 * i + k]);
    };
    const std::uint32_t level = key_slots_[slot_of(i, part(0) * 0x1p26 + part(1))].level;
    add_statistics(level != 0, a.marks.size() + level - 1);
  }
  if (scores != nullptr) std::copy_n(scores, scores_, out);
}

bool Features::is_later(const double* values) const {
  bool is_past = false;
  for (std::size_t i = 0; i < arrays_.dates.size(); ++i) {
    is_past |= values[arrays_.dates[i]] > arrays_.last_dates[i];
  }
  return is_past;
}

Term* Features::list_marks(const Inputs& inputs, std::size_t row, Term* out) const {
  for (std::size_t c = row * code_columns_; c < (row + 1) * code_columns_; ++c) {
    const std::int32_t code = inputs.codes[c];
    const std::int32_t mark = code < 0 ? -1 : arrays_.marks[static_cast<std::size_t>(code)];
    *out = {static_cast<std::uint32_t>(mark), 1};
    out += mark >= 0 ? 1 : 0;
  }
  return out;
}

}  // namespace hedgerow::networks
