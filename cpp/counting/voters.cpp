#include "counting/voters.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <stdexcept>
#include <tuple>

#include "support/parallel.hpp"

namespace hedgerow::counting {
namespace {

// For each side of each row: how many rows are weighed, and how many are looked at to find those.
constexpr std::size_t kMostWeighed = 512, kWeighedPerListed = 16, kSeenPerWeighed = 8;
constexpr std::size_t kRowsPerThread = 32;

bool comes_before(const Voter& a, const Voter& b) {
  return std::tuple(-a.weight, a.squared_distance, a.slot) <
         std::tuple(-b.weight, b.squared_distance, b.slot);
}

// It holds scratch space, so each thread needs its own.
class Search {
 public:
  Search(const Forest& forest, const Ballots& ballots, std::size_t most)
      : forest_(forest),
        examples_(forest.examples()),
        ballots_(ballots),
        most_(std::min(most, examples_.size())),
        point_(examples_.stride()),
        is_weighed_(examples_.size()) {}

  std::vector<Voter> run(std::size_t row) {
    row_ = row;
    std::ranges::transform(ballots_.points.subspan(row * point_.size(), point_.size()),
                           point_.begin(),
                           [](std::int8_t byte) { return static_cast<std::uint8_t>(byte + 128); });
    list_cells();
    std::vector<Voter> voters;
    for (const bool is_against : {false, true}) {
      search(is_against);
      voters.insert(voters.end(), best_.begin(), best_.end());
    }
    return voters;
  }

 private:
  struct Cell {
    const Tree* tree;
    Node node;
    double share;  // of the vote, for each unit of a row's weight
    double rest;   // the sum of that over this cell and the later ones
  };

  void list_cells() {
    const std::size_t trees = forest_.trees().size();
    cells_.clear();
    for (std::size_t t = 0; t < trees; ++t) {
      const Tree& tree = forest_.trees()[t];
      const Node node = ballots_.nodes[row_ * trees + t];
      const double weight = ballots_.weights[row_ * trees + t];
      if (node < tree.size() && weight > 0) {
        cells_.push_back({&tree, node, weight / tree.tally(node).weight(), 0});
      }
    }
    std::ranges::sort(cells_, [](const Cell& a, const Cell& b) {
      return a.share != b.share ? a.share > b.share : a.tree < b.tree;
    });
    double rest = 0;
    for (Cell& cell : cells_ | std::views::reverse) cell.rest = rest += cell.share;
  }

  bool opposes(Slot slot) const {
    if (!ballots_.labels.empty()) return examples_.labels()[slot] != ballots_.labels[row_];
    const std::size_t outputs = examples_.outputs();
    return !ballots_.values.empty() &&
           !std::ranges::equal(examples_.target(slot).values,
                               ballots_.values.subspan(row_ * outputs, outputs));
  }

  bool may_have(const Cell& cell, bool is_against) const {
    if (ballots_.labels.empty()) return !is_against || !ballots_.values.empty();
    bool has = cell.tree->rule().fade != 1;  // A count may have faded away.
    cell.tree->tally(cell.node).each([&](Tally::Entry entry) {
      has |= entry.sum != 0 && (entry.place != ballots_.labels[row_]) == is_against;
    });
    return has;
  }

  // Leaves one side's list in `best_`.
  void search(bool is_against) {
    const std::size_t most_weighed = kMostWeighed + kWeighedPerListed * most_;
    std::size_t unseen = kSeenPerWeighed * most_weighed;
    best_.clear();
    slots_.clear();
    for (std::size_t c = 0; c < cells_.size() && unseen && slots_.size() < most_weighed; ++c) {
      const Cell& cell = cells_[c];
      // With a margin for rounding, as rows of equal weight must all be seen.
      const double bound = cell.rest * examples_.heaviest() * (1 + 1e-9);
      if (best_.size() == most_ && best_.front().weight > bound) break;
      if (!may_have(cell, is_against)) continue;
      const std::size_t first = slots_.size();
      // The newest first, as they weigh the most where counts fade.
      for (const Slot slot : cell.tree->listed(cell.node) | std::views::reverse) {
        if (opposes(slot) == is_against && !is_weighed_[slot] && examples_.holds(slot)) {
          is_weighed_[slot] = true;
          slots_.push_back(slot);
        }
        if (--unseen == 0 || slots_.size() == most_weighed) break;
      }
      weigh(std::span(slots_).subspan(first), c, is_against);
    }
    for (const Slot slot : slots_) is_weighed_[slot] = false;
    std::ranges::sort_heap(best_, comes_before);
  }

  // These rows are in no cell before `first`.
  void weigh(std::span<const Slot> slots, std::size_t first, bool is_against) {
    shares_.assign(slots.size(), 0);
    for (const Cell& cell : std::span(cells_).subspan(first)) {
      const std::span<const Node> cells = cell.tree->cells();
      const double fade = cell.tree->rule().fade;
      if (fade == 1) {
        const std::array<double, 2> gain{0, cell.share};  // A branch would be mispredicted.
        for (std::size_t i = 0; i < slots.size(); ++i) {
          shares_[i] += gain[cells[slots[i]] == cell.node ? 1 : 0];
        }
        continue;
      }
      const std::span<const Slot> members = cell.tree->listed(cell.node);
      for (std::size_t i = 0; i < slots.size(); ++i) {
        if (cells[slots[i]] != cell.node) continue;
        const auto later = members.end() - std::ranges::upper_bound(members, slots[i]);
        shares_[i] += cell.share * std::pow(fade, static_cast<double>(later));
      }
    }
    for (std::size_t i = 0; i < slots.size(); ++i) {
      offer(slots[i], shares_[i] * examples_.weights()[slots[i]], is_against);
    }
  }

  // `best_` is a heap, with the last of the list in front.
  void offer(Slot slot, double weight, bool is_against) {
    const bool is_full = best_.size() == most_;
    if (weight == 0 || (is_full && weight < best_.front().weight)) return;
    const Voter voter{slot, is_against, weight, examples_.squared_distance(point_.data(), slot)};
    if (is_full) {
      if (!comes_before(voter, best_.front())) return;
      std::ranges::pop_heap(best_, comes_before);
      best_.pop_back();
    }
    best_.push_back(voter);
    std::ranges::push_heap(best_, comes_before);
  }

  const Forest& forest_;
  const Examples& examples_;
  const Ballots& ballots_;
  std::size_t most_, row_ = 0;
  std::vector<std::uint8_t> point_;
  std::vector<bool> is_weighed_;
  std::vector<Cell> cells_;
  std::vector<Slot> slots_;
  std::vector<double> shares_;
  std::vector<Voter> best_;
};

}  // namespace

std::vector<std::vector<Voter>> list_voters(const Forest& forest, const Ballots& ballots,
                                            std::size_t most, Job& job) {
  const Examples& examples = forest.examples();
  const std::size_t rows = ballots.points.size() / examples.stride();
  const bool has_classes = examples.outputs() == 0;
  if (most == 0 || examples.count() == 0 || ballots.nodes.size() != rows * forest.trees().size() ||
      ballots.weights.size() != ballots.nodes.size() ||
      (!ballots.labels.empty() && (!has_classes || ballots.labels.size() != rows)) ||
      (!ballots.values.empty() && ballots.values.size() != rows * examples.outputs())) {
    throw std::invalid_argument("the ballots do not fit the forest");
  }
  const std::size_t workers =
      std::clamp<std::size_t>(rows / kRowsPerThread, 1, static_cast<std::size_t>(job.threads()));
  std::vector<Search> searches(workers, Search(forest, ballots, most));
  std::vector<std::vector<Voter>> lists(rows);
  parallel_for(
      job, rows,
      [&](std::size_t row, int worker) {
        lists[row] = searches[static_cast<std::size_t>(worker)].run(row);
      },
      static_cast<int>(workers));
  return lists;
}

}  // namespace hedgerow::counting
