#include "counting/voters.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "kernels/widest.hpp"
#include "support/parallel.hpp"
#include "support/prefetch.hpp"

namespace hedgerow::counting {
namespace {

// For each side of each row, in looks at one example: the most work, and what more each listed row
// allows. To weigh an example costs more, and so does its distance.
constexpr std::size_t kMostWork = 4500, kWorkPerListed = 300;
constexpr std::size_t kWorkOfWeighing = 2, kWorkOfDistance = 8;
// Rows are weighed this many at a time, so that the bar that they must clear rises early. So many
// of a cell's members at most are looked at to find them.
constexpr std::size_t kBatch = 64, kMostLooks = 512, kLanes = 16;
// The batches of large cells are kept for the next rows, in so many words.
constexpr std::size_t kMostKept = std::size_t{1} << 18U;
// For rounding: rows of equal weight must all be seen.
constexpr double kMargin = 1 + 1e-9;
constexpr std::size_t kRowsPerThread = 32;

constexpr auto kComesBefore = [](const Voter& a, const Voter& b) {
  return std::tuple(-a.weight, a.squared_distance, a.slot) <
         std::tuple(-b.weight, b.squared_distance, b.slot);
};

// One tree's answer to a row.
struct Cell {
  const Tree* tree;
  std::size_t place;  // of the tree
  Node node;
  double share;  // of the vote, for each unit of a row's weight
  double rest;   // the sum of that over this cell and the later ones
};

Cell cell_of(const Forest& forest, const Ballots& ballots, std::size_t row, std::size_t place) {
  const Tree& tree = forest.trees()[place];
  const Node node = ballots.nodes[row * forest.trees().size() + place];
  const double weight = ballots.weights[row * forest.trees().size() + place];
  const bool has_voted = node < tree.size() && weight > 0;
  return {&tree, place, node, has_voted ? weight / tree.tally(node).weight() : 0, 0};
}

// It holds scratch space, so each thread needs its own.
class Search {
 public:
  Search(const Forest& forest, const Ballots& ballots, std::size_t most)
      : forest_(forest),
        examples_(forest.examples()),
        ballots_(ballots),
        most_(std::min(most, examples_.size())),
        is_whole_(most >= examples_.count()),
        point_(examples_.stride()),
        is_listed_(examples_.size()) {}

  std::vector<Voter> run(std::size_t row) {
    row_ = row;
    std::ranges::transform(ballots_.points.subspan(row * point_.size(), point_.size()),
                           point_.begin(),
                           [](std::int8_t byte) { return static_cast<std::uint8_t>(byte + 128); });
    list_cells();
    if (used_ >= kMostKept) {
      kept_.clear();
      used_ = 0;
    }
    std::vector<Voter> voters;
    voters.reserve(2 * std::min(most_, kLanes));
    for (const bool is_against : {false, true}) {
      search(is_against);
      voters.insert(voters.end(), best_.begin(), best_.end());
    }
    return voters;
  }

 private:
  // Some members of a cell that are on one side. From `start` on, `words_` has a column of their
  // slots, a column for each tree of their cells in it, and a flag for each tree: whether its
  // column has been filled. Side by side, the cells of many members are compared at once.
  struct Batch {
    std::size_t start, count, looks;

    std::size_t height() const { return (count + kLanes - 1) / kLanes * kLanes; }
    std::size_t column(std::size_t tree) const { return start + (1 + tree) * height(); }
  };
  using Shares = std::array<double, kBatch>;

  void list_cells() {
    cells_.clear();
    for (std::size_t t = 0; t < trees(); ++t) {
      if (const Cell cell = cell_of(forest_, ballots_, row_, t); cell.share > 0)
        cells_.push_back(cell);
    }
    std::ranges::sort(cells_, [](const Cell& a, const Cell& b) {
      return a.share != b.share ? a.share > b.share : a.tree < b.tree;
    });
    double rest = 0;
    for (Cell& cell : cells_ | std::views::reverse) cell.rest = rest += cell.share;
  }

  std::size_t trees() const { return forest_.trees().size(); }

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

  // The sum of shares that a row needs to enter the list.
  double bar() const {
    return best_.size() == most_ ? best_.front().weight / examples_.heaviest() / kMargin : 0;
  }

  bool may_go_on() const { return is_whole_ || work_ < kMostWork + kWorkPerListed * most_; }

  // Leaves one side's list in `best_`.
  void search(bool is_against) {
    work_ = 0;
    best_.clear();
    for (std::size_t c = 0; c < cells_.size() && cells_[c].rest >= bar() && may_go_on(); ++c) {
      if (may_have(cells_[c], is_against)) search_cell(c, is_against);
    }
    for (const Voter& voter : best_) is_listed_[voter.slot] = 0;
    std::ranges::sort_heap(best_, kComesBefore);
  }

  // A kept batch counts as the same work, so no list depends on the other rows.
  void search_cell(std::size_t c, bool is_against) {
    std::span<const Slot> members = cells_[c].tree->listed(cells_[c].node);
    std::vector<Batch>* kept = nullptr;
    if (members.size() > kBatch && ballots_.values.empty() && !is_whole_) {
      const std::int32_t label = ballots_.labels.empty() ? 0 : ballots_.labels[row_];
      kept = &kept_[{cells_[c].place, cells_[c].node, label, is_against}];
    }
    for (std::size_t b = 0; !members.empty() && may_go_on(); ++b) {
      const bool is_known = kept != nullptr && b < kept->size();
      const Batch batch = is_known ? (*kept)[b] : pick(members, is_against);
      if (!is_known && kept != nullptr && used_ < kMostKept) {
        kept->push_back(batch);
        used_ = batch.column(trees()) + (trees() + kLanes - 1) / kLanes * kLanes;
      }
      members = members.first(members.size() - batch.looks);
      work_ += batch.looks + kWorkOfWeighing * batch.count;
      if (batch.count > 0) weigh(batch, c, is_against);
    }
  }

  // The newest first, as they weigh the most where counts fade.
  Batch pick(std::span<const Slot> members, bool is_against) {
    words_.resize(std::max(words_.size(), used_ + (kBatch + 1) * (trees() + 1)));
    Slot* slots = &words_[used_];
    std::size_t count = 0, looks = 0;
    const auto take = [&](const auto& is_wanted) {
      for (const std::size_t most = std::min(members.size(), kMostLooks);
           looks < most && count < kBatch;) {
        // With no branch, which would be mispredicted.
        slots[count] = members[members.size() - ++looks];
        count += std::size_t{is_wanted(slots[count])};
      }
    };
    if (!ballots_.labels.empty() && !is_whole_) {
      const auto labels = examples_.labels();
      const std::int32_t answer = ballots_.labels[row_];
      take([&](Slot slot) { return (labels[slot] != answer) == is_against; });
    } else {
      take([&](Slot slot) {
        return opposes(slot) == is_against && !(is_whole_ && is_listed_[slot] != 0);
      });
    }
    const Batch batch{used_, count, looks};
    std::fill_n(&words_[batch.column(trees())], trees(), 0);
    return batch;
  }

  // The cells that the batch's members have in the tree of this one.
  const Node* column_of(const Batch& batch, const Cell& cell) {
    Node* column = &words_[batch.column(cell.place)];
    if (std::exchange(words_[batch.column(trees()) + cell.place], 1) == 0) {
      const Slot* slots = &words_[batch.start];
      const Node* nodes = cell.tree->cells().data();
      for (std::size_t i = 0; i < batch.count; ++i) column[i] = nodes[slots[i]];
    }
    return column;
  }

  // Adds up the members' shares from the cell `first` on. Returns false once none can reach
  // `least`.
  bool add_shares(const Batch batch, std::size_t first, double least, Shares& shares) {
    const std::size_t height = batch.height();
    for (std::size_t i = 0; i < height; ++i) {
      shares[i] = i < batch.count ? 0 : -std::numeric_limits<double>::infinity();
    }
    for (std::size_t c = first; c < cells_.size(); ++c) {
      const Cell cell = cells_[c];
      const Node* column = column_of(batch, cell);
      const double needed = least - (c + 1 < cells_.size() ? cells_[c + 1].rest : 0);
      const bool fades = cell.tree->rule().fade != 1;
      for (std::size_t i = 0; i < batch.count && fades; ++i) {
        if (column[i] != cell.node || shares[i] + cell.share < needed) continue;
        shares[i] += cell.share * faded(cell, words_[batch.start + i]);
      }
      const double gain = fades ? 0 : cell.share;
      std::uint32_t left = 0;
      for (std::size_t i = 0; i < height; ++i) {
        shares[i] += column[i] == cell.node ? gain : 0;
        left += shares[i] >= needed ? 1 : 0;
      }
      if (left == 0) return false;
    }
    return true;
  }

  // A member that an earlier cell holds too has been offered with a larger sum.
  void weigh(const Batch& batch, std::size_t first, bool is_against) {
    const double least = bar();
    alignas(64) Shares shares;
    bool has_any = false;
    kernels::with_widest_vectors([&](auto) { has_any = add_shares(batch, first, least, shares); });
    if (!has_any) return;
    // These loops keep and drop rows without a branch, which would be mispredicted.
    std::array<Slot, kBatch> slots;
    std::size_t count = 0;
    for (std::size_t i = 0; i < batch.count; ++i) {
      slots[count] = words_[batch.start + i];
      shares[count] = shares[i];
      count += shares[i] >= least ? 1 : 0;
    }
    const std::span weights(shares.data(), count);
    for (std::size_t i = 0; i < count; ++i) weights[i] *= examples_.weights()[slots[i]];
    const double lightest = lightest_listed(weights);
    count = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      slots[count] = slots[i];
      weights[count] = weights[i];
      count += weights[i] >= lightest ? 1 : 0;
    }
    for (const Slot slot : std::span(slots).first(count)) {
      prefetch(examples_.in_view(0)[slot]);
      prefetch(examples_.in_view(0)[slot] + examples_.stride() - 1);
    }
    for (std::size_t i = 0; i < count; ++i) offer(slots[i], weights[i], is_against);
  }

  // No lighter row will be in the list, once these have been offered. That spares most distances.
  double lightest_listed(std::span<const double> weights) const {
    std::array<double, 3> top{};
    for (double weight : weights) {
      for (double& held : top)
        weight = std::min(weight, std::exchange(held, std::max(held, weight)));
    }
    return std::max(most_ <= top.size() ? top[most_ - 1] : 0,
                    best_.size() == most_ ? best_.front().weight : 0);
  }

  static double faded(const Cell& cell, Slot slot) {
    const std::span<const Slot> members = cell.tree->listed(cell.node);
    const auto later = members.end() - std::ranges::upper_bound(members, slot);
    return std::pow(double{cell.tree->rule().fade}, static_cast<double>(later));
  }

  // `best_` is a heap, with the last of the list in front.
  void offer(Slot slot, double weight, bool is_against) {
    const bool is_full = best_.size() == most_;
    if (weight == 0 || (is_full && weight < best_.front().weight) || is_listed_[slot] != 0) return;
    work_ += kWorkOfDistance;
    const Voter voter{slot, is_against, weight, examples_.squared_distance(point_.data(), slot)};
    if (is_full) {
      if (!kComesBefore(voter, best_.front())) return;
      std::ranges::pop_heap(best_, kComesBefore);
      is_listed_[best_.back().slot] = 0;
      best_.pop_back();
    }
    is_listed_[slot] = 1;
    best_.push_back(voter);
    std::ranges::push_heap(best_, kComesBefore);
  }

  const Forest& forest_;
  const Examples& examples_;
  const Ballots& ballots_;
  std::size_t most_, row_ = 0, work_ = 0;
  bool is_whole_;
  std::vector<std::uint8_t> point_, is_listed_;
  std::vector<Cell> cells_;
  AlignedVector<std::uint32_t> words_;
  std::size_t used_ = 0;  // by the kept batches
  // By tree, node, answer and side.
  std::map<std::tuple<std::size_t, Node, std::int32_t, bool>, std::vector<Batch>> kept_;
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
  // Rows whose searches start in one cell come together, while its batches are kept.
  std::vector<std::tuple<std::size_t, Node, std::size_t>> order;
  for (std::size_t row = 0; row < rows; ++row) {
    Cell first = cell_of(forest, ballots, row, 0);
    for (std::size_t t = 1; t < forest.trees().size(); ++t) {
      if (const Cell cell = cell_of(forest, ballots, row, t); cell.share > first.share)
        first = cell;
    }
    order.emplace_back(first.place, first.node, row);
  }
  std::ranges::sort(order);
  parallel_for(
      job, rows,
      [&](std::size_t i, int worker) {
        const std::size_t row = std::get<2>(order[i]);
        lists[row] = searches[static_cast<std::size_t>(worker)].run(row);
      },
      static_cast<int>(workers));
  return lists;
}

}  // namespace hedgerow::counting
