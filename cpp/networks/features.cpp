#include "networks/features.hpp"

#include <bit>
#include <functional>
#include <map>
#include <numbers>

#include "kernels/widest.hpp"
#include "support/prefetch.hpp"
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

// To 1e-10 of a turn. Unlike the library's arctangent, it vectorizes.
double turns_of(double sine, double cosine) {
  const double y = std::abs(sine), x = std::abs(cosine);
  const double low = y < x ? y : x, high = y < x ? x : y;
  // The tangent of the angle from the nearest axis, less a sixteenth of a turn.
  constexpr double kMiddle = std::numbers::sqrt2 - 1;
  const double t = (low - kMiddle * high) / (high + kMiddle * low), t2 = t * t;
  double series = 0;
  for (int odd = 21; odd > 0; odd -= 2) series = 1.0 / odd - t2 * series;
  const double near = high == 0 ? 0 : t * series * (0.5 / std::numbers::pi) + 0.0625;
  const double quarter = y > x ? 0.25 - near : near;
  return std::copysign(cosine < 0 ? 0.5 - quarter : quarter, sine);
}

}  // namespace

double phase(double sine, double cosine, double steps) {
  // The waves are rounded, so a time that starts a step may fall just short of it.
  const double step = std::floor(turns_of(sine, cosine) * steps + 1e-5);
  return step < 0 ? step + steps : step;
}

// A key's two parts. The second may be negative.
double row_of(double key) { return std::floor(key * 0x1p-26 + 0.5); }
double column_of(double key) { return key - row_of(key) * 0x1p26; }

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
  is_needed_.resize(values());
  for (const Curve& curve : curves_) is_needed_[curve.source] = 1;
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
  std::int32_t highest = -1;
  kernels::with_widest_vectors([&](auto) {
    for (const std::int32_t code : codes) highest = std::max(highest, code);
  });
  const bool has_wide =
      scores_ == 0 || (inputs.dense.columns * score_stride() == arrays_.dense_weights.size() &&
                       inputs.has_sparse_within(arrays_.sparse_weights.size() / score_stride()));
  if (inputs.numbers.columns != number_columns_ || inputs.code_columns != code_columns_ ||
      highest >= std::ssize(arrays_.marks) || !has_wide) {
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

std::size_t Features::first_slot(std::size_t pair, double key) const {
  return mix_bits(std::bit_cast<std::uint64_t>(key + 0.0) + pair) & (key_slots_.size() - 1);
}

std::size_t Features::slot_from(std::size_t slot, std::size_t pair, double key) const {
  // One branch, so that a key which is there costs no more guesses than one which is not.
  const auto is_other = [&](const KeySlot& own) {
    return unsigned{own.level != 0} & (unsigned{own.key != key} | unsigned{own.pair != pair});
  };
  while (is_other(key_slots_[slot]) != 0) slot = (slot + 1) & (key_slots_.size() - 1);
  return slot;
}

// It is no larger than the keys' share of the hash table.
Features::KeyGrid Features::grid_of(std::span<const double> keys, std::uint32_t first_place) {
  const auto is_whole = [](double key) { return std::abs(key) < 0x1p50 && key == std::floor(key); };
  if (keys.empty() || !std::ranges::all_of(keys, is_whole)) return {};
  const auto [left, right] = std::ranges::minmax(keys, {}, column_of);
  KeyGrid grid{row_of(keys.front()),
               column_of(left),
               row_of(keys.back()) - row_of(keys.front()) + 1,
               column_of(right) - column_of(left) + 1,
               {}};
  if (grid.rows * grid.columns > std::min(16 * static_cast<double>(keys.size()), 1e9)) return {};
  grid.levels.resize(static_cast<std::size_t>(grid.rows * grid.columns) + 1);
  for (const double key : keys) {
    const double place =
        (row_of(key) - grid.first_row) * grid.columns + column_of(key) - grid.first_column;
    grid.levels[static_cast<std::size_t>(place)] = ++first_place;
  }
  return grid;
}

void Features::lay_out_keys() {
  const std::span<const double> keys = arrays_.keys;
  const auto end_of = [&](std::size_t pair) { return at(arrays_.keyed, kKeyFields * pair + 2); };
  std::size_t hashed = 0;
  for (std::size_t pair = 0, begin = 0; pair < arrays_.units.size() / 2; begin = end_of(pair++)) {
    const auto own = keys.subspan(begin, end_of(pair) - begin);
    key_grids_.push_back(grid_of(own, static_cast<std::uint32_t>(begin)));
    hashed += key_grids_.back().levels.empty() ? own.size() : 0;
    for (const std::size_t k : {0, 1}) is_needed_[at(arrays_.keyed, kKeyFields * pair + k)] = 1;
  }
  key_slots_.resize(std::bit_ceil(3 * hashed + 1));
  for (std::uint32_t pair = 0, place = 0; pair < key_grids_.size(); ++pair) {
    for (; place < end_of(pair); ++place) {
      if (!key_grids_[pair].levels.empty()) continue;
      const double key = keys[place];
      key_slots_[slot_from(first_slot(pair, key), pair, key)] = {key, pair, place + 1};
    }
  }
}

template <class Count>
void Features::find_levels(std::size_t pair, const double* values, Count count,
                           std::int32_t* levels) const {
  const double* first = values + at(arrays_.keyed, kKeyFields * pair) * count;
  const double* second = values + at(arrays_.keyed, kKeyFields * pair + 1) * count;
  const double first_unit = arrays_.units[2 * pair], second_unit = arrays_.units[2 * pair + 1];
  double keys[kMostRows];
  for (std::size_t i = 0; i < count; ++i) {
    keys[i] = key_of(std::floor(first[i] / first_unit), std::floor(second[i] / second_unit));
  }
  if (const KeyGrid& grid = key_grids_[pair]; !grid.levels.empty()) {
    const double rows = grid.rows, columns = grid.columns;
    const double first_row = grid.first_row, first_column = grid.first_column;
    for (std::size_t i = 0; i < count; ++i) {
      const double row = row_of(keys[i]) - first_row, column = column_of(keys[i]) - first_column;
      const unsigned is_within = unsigned{row >= 0} & unsigned{row < rows} & unsigned{column >= 0} &
                                 unsigned{column < columns};
      levels[i] =
          static_cast<std::int32_t>(is_within != 0 ? row * columns + column : rows * columns);
    }
    for (std::size_t i = 0; i < count; ++i) {
      levels[i] = static_cast<std::int32_t>(grid.levels[static_cast<std::size_t>(levels[i])]);
    }
  } else {
    std::size_t slots[kMostRows];
    for (std::size_t i = 0; i < count; ++i) {
      slots[i] = first_slot(pair, keys[i]);
      prefetch(&key_slots_[slots[i]]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      levels[i] = static_cast<std::int32_t>(key_slots_[slot_from(slots[i], pair, keys[i])].level);
    }
  }
  const auto before = static_cast<std::int32_t>(arrays_.marks.size());
  for (std::size_t i = 0; i < count; ++i) levels[i] = levels[i] == 0 ? -1 : before + levels[i] - 1;
}

template <class Count>
void Features::read_rows(const Inputs& inputs, std::size_t begin, Count count, const float* scores,
                         double* values) const {
  const FeatureArrays& a = arrays_;
  std::size_t next = 0;
  const auto add = [&](const auto& of_row) {
    double* __restrict out = values + next * count;
    if (is_needed_[next++] == 0) return;
    for (std::size_t i = 0; i < count; ++i) out[i] = of_row(i);
  };
  // A line of each column at a time, so that the rows are read in order, as the processor foresees.
  const auto add_table = [&](const auto* cells, std::size_t columns, std::size_t stride) {
    constexpr std::size_t kLine = 8;
    double* __restrict out = values + next * count;
    std::size_t first = 0;
    for (; first + kLine <= count; first += kLine) {
      for (std::size_t j = 0; j < columns; ++j) {
        for (std::size_t i = first; i < first + kLine; ++i)
          out[j * count + i] = cells[i * stride + j];
      }
    }
    for (std::size_t i = first; i < count; ++i) {
      for (std::size_t j = 0; j < columns; ++j) out[j * count + i] = cells[i * stride + j];
    }
    next += columns;
  };
  const auto add_statistics = [&](const std::int32_t* levels, std::size_t stride) {
    for (std::size_t k = 0; k < statistics_; ++k) {
      // The first level stands in for an unknown one, which is then cancelled, without a branch.
      add([&](std::size_t i) {
        const auto level = static_cast<std::size_t>(std::max(levels[i * stride], 0));
        const auto is_known = static_cast<float>(levels[i * stride] >= 0);
        return a.statistics.empty() ? 0 : is_known * a.statistics[level * statistics_ + k];
      });
    }
  };

  const auto& [floats, doubles, width] = inputs.numbers;
  if (floats != nullptr) add_table(floats + begin * width, width, width);
  if (doubles != nullptr) add_table(doubles + begin * width, width, width);
  for (std::size_t k = 0; k < a.phases.size(); k += kPhaseFields) {
    const double* sines = values + at(a.phases, k) * count;
    const double* cosines = values + at(a.phases, k + 1) * count;
    add([&](std::size_t i) { return phase(sines[i], cosines[i], a.phases[k + 2]); });
  }
  const std::int32_t* codes = inputs.codes + begin * code_columns_;
  for (std::size_t j = 0; j < code_columns_; ++j) {
    add([&](std::size_t i) {
      const std::int32_t code = codes[i * code_columns_ + j];
      return code >= 0 ? code : kMissing;
    });
  }
  for (std::size_t j = 0; j < code_columns_; ++j) add_statistics(codes + j, code_columns_);
  for (std::size_t pair = 0; 2 * pair < a.units.size(); ++pair) {
    std::int32_t levels[kMostRows];
    find_levels(pair, values, count, levels);
    add_statistics(levels, 1);
  }
  if (scores != nullptr) add_table(scores, scores_, score_stride());
}

void Features::read(const Inputs& inputs, std::size_t begin, std::size_t count, const float* scores,
                    double* values) const {
  kernels::with_widest_vectors(count,
                               [&](auto rows) { read_rows(inputs, begin, rows, scores, values); });
}

std::vector<std::int64_t> Features::lone_keys(const Inputs& inputs, Job& job) const {
  check(inputs);
  std::map<std::size_t, double> counts;  // by level
  std::vector<double> block(kMostRows * values());
  for (std::size_t begin = 0; begin < inputs.rows; begin += kMostRows) {
    const std::size_t count = std::min(kMostRows, inputs.rows - begin);
    read(inputs, begin, count, nullptr, block.data());
    for (std::size_t pair = 0; 2 * pair < arrays_.units.size(); ++pair) {
      std::int32_t levels[kMostRows];
      find_levels(pair, block.data(), count, levels);
      for (const std::int32_t level : std::span(levels, count)) {
        if (level >= 0) ++counts[static_cast<std::size_t>(level)];
      }
    }
    job.checkpoint();
  }
  std::vector<std::int64_t> places;
  for (const auto& [level, count] : counts) {
    // A level's first statistic is the log of 1 more than its count.
    if (statistics_ > 0 && arrays_.statistics[level * statistics_] < std::log1p(count + 0.5)) {
      places.push_back(static_cast<std::int64_t>(level - arrays_.marks.size()));
    }
  }
  return places;
}

}  // namespace hedgerow::networks
