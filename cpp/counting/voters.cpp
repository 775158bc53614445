#include "counting/voters.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "support/parallel.hpp"
#include "support/prefetch.hpp"

namespace hedgerow::counting {
namespace {

// For each side of each row, in looks at one example: the most work, and what more each listed row
// allows. A distance costs several.
constexpr std::size_t kMostWork = 4500, kWorkPerListed = 300, kWorkOfDistance = 8;
// Rows are weighed this many at a time, so that the bar that they must clear rises early.
constexpr std::size_t kBatch = 64;
// For rounding: rows of equal weight must all be seen.
constexpr double kMargin = 1 + 1e-9;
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
        is_whole_(most >= examples_.count()),
        point_(examples_.stride()),
        is_offered_(examples_.size()) {}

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

  bool values_differ(Slot slot) const {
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

  // Leaves one side's list in `best_`.
  void search(bool is_against) {
    const std::size_t most_work = kMostWork + kWorkPerListed * most_;
    const auto may_go_on = [&] { return is_whole_ || work_ < most_work; };
    work_ = 0;
    best_.clear();
    for (std::size_t c = 0; c < cells_.size() && cells_[c].rest >= bar() && may_go_on(); ++c) {
      if (!may_have(cells_[c], is_against)) continue;
      std::span<const Slot> members = cells_[c].tree->listed(cells_[c].node);
      // The newest first, as they weigh the most where counts fade.
      while (!members.empty() && may_go_on()) {
        const std::size_t count = std::min(kBatch, members.size());
        weigh(members.last(count), c, is_against);
        members = members.first(members.size() - count);
      }
    }
    for (const Slot slot : offered_) is_offered_[slot] = 0;
    offered_.clear();
    std::ranges::sort_heap(best_, comes_before);
  }

  // Some members of a cell, with the sums of their shares so far. The loops keep and drop rows
  // without a branch, which would be mispredicted.
  struct Batch {
    std::array<Slot, kBatch> slots;
    std::array<double, kBatch> shares;
    std::size_t count;
  };

  template <class Opposes>
  void pick(std::span<const Slot> members, bool is_against, const Opposes& opposes,
            Batch& batch) const {
    const std::uint8_t* is_offered = is_offered_.data();
    std::size_t count = 0;
    for (const Slot slot : members) {
      batch.slots[count] = slot;
      count += std::size_t{opposes(slot) == is_against} & (is_offered[slot] ^ 1U);
    }
    std::fill_n(batch.shares.begin(), count, 0);
    batch.count = count;
  }

  // Keeps the rows whose sums then reach what is `needed`.
  template <bool Fades>
  static void add_shares(const Cell cell, double needed, Batch& batch) {
    const Node* nodes = cell.tree->cells().data();
    const std::array<double, 2> gains{0, cell.share};
    std::size_t kept = 0;
    for (std::size_t i = 0, count = batch.count; i < count; ++i) {
      const Slot slot = batch.slots[i];
      double gain = gains[nodes[slot] == cell.node ? 1 : 0];
      if (Fades && gain > 0) gain *= faded(cell, slot);
      const double share = batch.shares[i] + gain;
      batch.slots[kept] = slot;
      batch.shares[kept] = share;
      kept += share >= needed ? 1 : 0;
    }
    batch.count = kept;
  }

  // Adds up the shares of some members of a cell, from that cell on. One that an earlier cell holds
  // too has been offered, or has missed the bar with a larger sum.
  void weigh(std::span<const Slot> members, std::size_t first, bool is_against) {
    Batch batch;
    if (ballots_.labels.empty()) {
      pick(members, is_against, [&](Slot slot) { return values_differ(slot); }, batch);
    } else {
      const auto differs = [labels = examples_.labels(), answer = ballots_.labels[row_]](
                               Slot slot) { return labels[slot] != answer; };
      pick(members, is_against, differs, batch);
    }
    work_ += members.size();
    const double least = bar();
    for (std::size_t c = first; c < cells_.size() && batch.count > 0; ++c) {
      const double needed = least - (c + 1 < cells_.size() ? cells_[c + 1].rest : 0);
      work_ += batch.count;
      cells_[c].tree->rule().fade != 1 ? add_shares<true>(cells_[c], needed, batch)
                                       : add_shares<false>(cells_[c], needed, batch);
    }
    for (const Slot slot : std::span(batch.slots).first(batch.count))
      prefetch(examples_.in_view(0)[slot]);
    for (std::size_t i = 0; i < batch.count; ++i) {
      const Slot slot = batch.slots[i];
      is_offered_[slot] = 1;
      offered_.push_back(slot);
      offer(slot, batch.shares[i] * examples_.weights()[slot], is_against);
    }
  }

  static double faded(const Cell& cell, Slot slot) {
    const std::span<const Slot> members = cell.tree->listed(cell.node);
    const auto later = members.end() - std::ranges::upper_bound(members, slot);
    return std::pow(double{cell.tree->rule().fade}, static_cast<double>(later));
  }

  // `best_` is a heap, with the last of the list in front.
  void offer(Slot slot, double weight, bool is_against) {
    const bool is_full = best_.size() == most_;
    if (weight == 0 || (is_full && weight < best_.front().weight)) return;
    work_ += kWorkOfDistance;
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
  std::size_t most_, row_ = 0, work_ = 0;
  bool is_whole_;
  std::vector<std::uint8_t> point_, is_offered_;
  std::vector<Cell> cells_;
  std::vector<Slot> offered_;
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
  // Rows that share a cell look at much the same examples, which then stay in the cache.
  std::vector<std::size_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&, trees = forest.trees().size()](std::size_t row) {
    return std::pair(ballots.nodes[row * trees], ballots.nodes[(row + 1) * trees - 1]);
  });
  parallel_for(
      job, rows,
      [&](std::size_t i, int worker) {
        const std::size_t row = order[i];
        lists[row] = searches[static_cast<std::size_t>(worker)].run(row);
      },
      static_cast<int>(workers));
  return lists;
}

}  // namespace hedgerow::counting
