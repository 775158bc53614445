#include "model/mixing.hpp"

#include <cmath>
#include <stdexcept>

namespace hedgerow::model {
namespace {

// Calls `action` with a pointer to the cells of one row.
template <class A, class B, class Action>
void with_row(const views::EitherTable<A, B>& table, std::size_t row, const Action& action) {
  if (table.first != nullptr) action(table.first + row * table.columns);
  if (table.second != nullptr) action(table.second + row * table.columns);
}

template <class Table, class Action>
void with_rows(const Table& a, std::size_t row, const Table& b, std::size_t other,
               const Action& action) {
  with_row(a, row,
           [&](auto* own) { with_row(b, other, [&](auto* theirs) { action(own, theirs); }); });
}

bool fits(const views::Inputs& inputs, const Players& players) {
  return inputs.numbers.columns == players.numbers.size() &&
         inputs.code_columns == players.codes.size() &&
         inputs.dense.columns == players.dense.size() &&
         inputs.starts.empty() == players.sparse.empty() &&
         inputs.has_sparse_within(players.sparse.size());
}

}  // namespace

Mixer::Mixer(const views::Inputs& rows, const views::Inputs& background, const Players& players)
    : rows_(rows), background_(background), players_(players), is_own_(players.count) {
  bool is_sound = fits(rows, players) && fits(background, players);
  for (const auto part : {players.numbers, players.codes, players.dense, players.sparse}) {
    for (const auto player : part) is_sound &= static_cast<std::size_t>(player) < players.count;
  }
  if (!is_sound) throw std::invalid_argument("the players do not fit the inputs");
}

void Mixer::merge_sparse() {
  entries_.clear();
  if (players_.sparse.empty()) return;
  for (auto i = rows_.starts[row_]; i < rows_.starts[row_ + 1]; ++i) {
    entries_.push_back({rows_.indices[i], rows_.values[i], 0});
  }
  for (auto i = background_.starts[other_]; i < background_.starts[other_ + 1]; ++i) {
    entries_.push_back({background_.indices[i], 0, background_.values[i]});
  }
  std::ranges::sort(entries_, {}, &Entry::index);
  std::size_t size = 0;
  for (const Entry entry : entries_) {
    if (size > 0 && entries_[size - 1].index == entry.index) {
      entries_[size - 1].own += entry.own;
      entries_[size - 1].other += entry.other;
    } else {
      entries_[size++] = entry;
    }
  }
  entries_.resize(size);
}

std::vector<std::int32_t> Mixer::pair(std::size_t row, std::size_t other) {
  for (const std::int32_t player : differing_) is_own_[player] = 0;
  differing_.clear();
  row_ = row;
  other_ = other;
  const auto compare = [&](std::span<const std::int32_t> players) {
    return [this, players](const auto* own, const auto* theirs) {
      for (std::size_t j = 0; j < players.size(); ++j) {
        const auto a = static_cast<double>(own[j]), b = static_cast<double>(theirs[j]);
        if (a != b && !(std::isnan(a) && std::isnan(b))) differing_.push_back(players[j]);
      }
    };
  };
  with_rows(rows_.numbers, row, background_.numbers, other, compare(players_.numbers));
  with_rows(rows_.dense, row, background_.dense, other, compare(players_.dense));
  compare(players_.codes)(rows_.codes + row * rows_.code_columns,
                          background_.codes + other * rows_.code_columns);
  merge_sparse();
  for (const Entry entry : entries_) {
    if (entry.own != entry.other) differing_.push_back(players_.sparse[entry.index]);
  }
  std::ranges::sort(differing_);
  differing_.erase(std::ranges::unique(differing_).begin(), differing_.end());
  return differing_;
}

void Mixer::build() {
  const auto mix = [&]<class T>(std::span<const std::int32_t> players, std::vector<T>& built) {
    return [this, players, &built](const auto* own, const auto* theirs) {
      built.resize(built.size() + players.size());
      T* out = built.data() + built.size() - players.size();
      for (std::size_t j = 0; j < players.size(); ++j) {
        const T cells[] = {static_cast<T>(theirs[j]), static_cast<T>(own[j])};
        out[j] = cells[is_own_[players[j]]];
      }
    };
  };
  with_rows(rows_.numbers, row_, background_.numbers, other_, mix(players_.numbers, numbers_));
  if (rows_.dense.second != nullptr && background_.dense.second != nullptr) {
    with_rows(rows_.dense, row_, background_.dense, other_, mix(players_.dense, bytes_));
  } else {
    with_rows(rows_.dense, row_, background_.dense, other_, mix(players_.dense, floats_));
  }
  mix(players_.codes, codes_)(rows_.codes + row_ * rows_.code_columns,
                              background_.codes + other_ * rows_.code_columns);
  for (const Entry entry : entries_) {
    const float value = is_own_[players_.sparse[entry.index]] != 0 ? entry.own : entry.other;
    if (value == 0) continue;
    indices_.push_back(entry.index);
    values_.push_back(value);
  }
  starts_.push_back(static_cast<std::int64_t>(indices_.size()));
  ++count_;
}

std::size_t Mixer::built_cells() const {
  return numbers_.size() + codes_.size() + floats_.size() + bytes_.size() + values_.size();
}

views::Inputs Mixer::built() const {
  const auto data = [](const auto& cells) { return cells.empty() ? nullptr : cells.data(); };
  return {count_,
          {nullptr, data(numbers_), players_.numbers.size()},
          data(codes_),
          players_.codes.size(),
          {data(floats_), data(bytes_), players_.dense.size()},
          std::span(starts_).first(players_.sparse.empty() ? 0 : starts_.size()),
          indices_,
          values_};
}

void Mixer::clear() {
  count_ = 0;
  numbers_.clear();
  codes_.clear();
  floats_.clear();
  bytes_.clear();
  indices_.clear();
  values_.clear();
  starts_.resize(1);
}

}  // namespace hedgerow::model
