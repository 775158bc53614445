#include "model/frozen_corrections.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "model/columns.hpp"
#include "support/random.hpp"

namespace hedgerow::model {
namespace {

// A fraction may have come as a float. Whole numbers, which may be ids, keep every digit.
std::uint64_t bits_of(double number) {
  if (std::isnan(number)) return 1;
  const double rounded = std::abs(number) < 0x1p23 ? static_cast<float>(number) : number;
  return std::bit_cast<std::uint64_t>(rounded + 0.0);
}

}  // namespace

FrozenCorrections::Keys FrozenCorrections::keys_of(const views::Inputs& inputs, std::size_t row) {
  Keys keys{};
  const auto add = [](std::uint64_t& key, std::uint64_t bits) { key = mix_bits(key + 1) ^ bits; };
  const auto add_table = [&](const auto& table) {
    for (std::size_t i = row * table.columns; i < (row + 1) * table.columns; ++i) {
      add(keys.cells, table.first != nullptr ? bits_of(table.first[i]) : bits_of(table.second[i]));
    }
  };
  add_table(inputs.numbers);
  add_table(inputs.dense);
  for (std::size_t j = 0; j < inputs.code_columns; ++j) {
    const std::int32_t code = inputs.codes[row * inputs.code_columns + j];
    add(keys.cells, bits_of(code) + static_cast<std::uint32_t>(code));
    if (code < -1) add(keys.unknown, (j << 32U) + static_cast<std::uint32_t>(code));
  }
  if (!inputs.starts.empty()) {
    const auto end = static_cast<std::size_t>(inputs.starts[row + 1]);
    for (auto i = static_cast<std::size_t>(inputs.starts[row]); i < end; ++i) {
      const std::uint64_t place = mix_bits(static_cast<std::uint64_t>(inputs.indices[i]));
      keys.cells += inputs.values[i] == 0 ? 0 : mix_bits(place ^ bits_of(inputs.values[i]));
    }
  }
  return {mix_bits(keys.cells), keys.unknown};
}

void FrozenCorrections::write(const counting::Forest& forest, const views::Inputs& inputs,
                              Archive& archive) {
  const counting::Examples& examples = forest.examples();
  const std::vector<counting::Slot>& slots = forest.corrections().slots();
  require(inputs.rows == slots.size(), "corrections");
  std::vector<std::uint8_t> points, keys;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const std::uint8_t* point = examples.in_view(0)[slots[i]];
    points.insert(points.end(), point, point + examples.stride());
    const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(Keys)>>(keys_of(inputs, i));
    keys.insert(keys.end(), bytes.begin(), bytes.end());
  }
  archive.entries["corrections.points"] = std::move(points);
  archive.entries["corrections.keys"] = std::move(keys);
  archive.entries["corrections.horizons"] = forest.corrections().horizons();
}

FrozenCorrections::FrozenCorrections(const Archive& archive, const counting::Ensemble& trees,
                                     const Predictor& predictor)
    : task_(predictor.task()),
      columns_(predictor.columns()),
      examples_(trees.views, trees.width, 0) {
  const auto horizons = archive.get<double>("corrections.horizons");
  const std::size_t count = horizons.size();
  const auto bytes = archive.get<std::uint8_t>("corrections.points", count * examples_.stride());
  const auto keys = archive.get<std::uint8_t>("corrections.keys", count * sizeof(Keys));
  const auto row_keys =
      archive.get<std::uint8_t>("corrections.row_keys", count * sizeof(std::uint64_t));
  const auto are_final = archive.get<std::uint8_t>("corrections.are_final", count);
  const auto targets =
      archive.get<double>("corrections.targets", count * (task_ == Task::kClasses ? 1 : columns_));
  const double most = task_ == Task::kClasses ? static_cast<double>(columns_ - 1) : 1;
  for (const double target : targets) {
    require(task_ == Task::kNumbers ? std::isfinite(target) : target >= 0 && target <= most,
            "corrections");
  }
  targets_.assign(targets.begin(), targets.end());
  std::vector<std::int8_t> points(bytes.size());
  std::ranges::transform(bytes, points.begin(),
                         [](auto x) { return static_cast<std::int8_t>(x - 128); });
  examples_.append({points, std::vector<std::int32_t>(count), {}, std::vector<float>(count, 1)});
  std::vector<counting::Slot> slots(count);
  std::iota(slots.begin(), slots.end(), 0U);
  Job job;
  index_ = counting::Corrections(examples_, slots, horizons, job);
  for (const counting::Slot slot : slots) {
    const auto own = load<Keys>(&keys[slot * sizeof(Keys)]);
    unknown_.push_back(own.unknown);
    // The newest of equal rows decides.
    if (are_final[slot] != 0) equal_[own.cells] = slot;
    const auto key = load<std::uint64_t>(&row_keys[slot * sizeof(std::uint64_t)]);
    if (key != 0) by_row_key_[key] = slot;
  }
}

void FrozenCorrections::apply(const views::Inputs& inputs, std::span<const std::uint64_t> row_keys,
                              const Answers& answers) const {
  require(row_keys.empty() || row_keys.size() == inputs.rows, "keys");
  std::vector<counting::Corrections::Match> matches(inputs.rows);
  index_.match(examples_, answers.points, matches);
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    const auto [slot, is_reached, is_close] = matches[row];
    if (!is_reached && !is_close) continue;
    const Keys keys = keys_of(inputs, row);
    const auto own = row_keys.empty() ? by_row_key_.end() : by_row_key_.find(row_keys[row]);
    if (own != by_row_key_.end()) {
      correct(row, own->second, answers);
    } else if (const auto equal = equal_.find(keys.cells); is_close && equal != equal_.end()) {
      correct(row, equal->second, answers);
    } else if (is_reached && (unknown_[slot] == 0 || unknown_[slot] == keys.unknown)) {
      // All unknown categories are one point in the views, but they are not near copies.
      correct(row, slot, answers);
    }
  }
}

void FrozenCorrections::correct(std::size_t row, counting::Slot slot,
                                const Answers& answers) const {
  const std::size_t size = task_ == Task::kClasses ? 1 : columns_;
  model::correct(task_, columns_, std::span(targets_).subspan(slot * size, size), row, answers);
}

}  // namespace hedgerow::model
