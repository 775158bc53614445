#include "cluster/neighbors.hpp"

#include <array>
#include <atomic>
#include <stdexcept>

#include "cluster/candidates.hpp"
#include "cluster/shortlist.hpp"
#include "forest/asking.hpp"
#include "support/column.hpp"
#include "support/pacer.hpp"

namespace hedgerow::cluster {
namespace {

constexpr std::size_t kRowsPerBlock = 512;

class Refiner {
 public:
  Refiner(const Points& points, const Rows& table, std::size_t count, Job& job)
      : points_(points),
        table_(table),
        count_(count),
        job_(job),
        lists_(table.count * count, {HUGE_VAL, kNoSlot, false}),
        circles_(table.count) {}

  Neighbors run(std::span<const Index> guess) {
    improve([&](Slot row, Candidates& candidates) {
      for (const Index other : guess.subspan(row * count_, count_)) {
        candidates.add(static_cast<Slot>(other));
      }
    });
    for (int round = 0; round < kMostRounds; ++round) {
      draw_circles();
      const std::size_t changes =
          improve([&](Slot row, Candidates& candidates) { gather(row, candidates); });
      if (changes * kSettled < lists_.size()) break;
    }
    Neighbors found{count_, {}, {}};
    found.slots.reserve(lists_.size());
    found.distances.reserve(lists_.size());
    for (const Shortlist::Entry& entry : lists_) {
      if (entry.row == kNoSlot)
        throw std::invalid_argument("a guess must list distinct other rows");
      found.slots.push_back(entry.row);
      found.distances.push_back(points_.layout().distance(entry.score));
    }
    return found;
  }

 private:
  static constexpr int kMostRounds = 4;
  // A round that changes less than one entry in this many is the last.
  static constexpr std::size_t kSettled = 25;
  static constexpr std::size_t kMostChosen = 16;

  // A row's nearest neighbors, then some rows that chose it, as they were when the round began.
  // Those that have been in it for less than a round come first.
  struct alignas(64) Circle {
    std::uint16_t fresh = 0, size = 0;
    std::array<Slot, 31> rows{};

    void add(Slot row, bool is_new) {
      if (size == rows.size()) return;
      if (std::find(rows.begin(), rows.begin() + size, row) != rows.begin() + size) return;
      rows[size++] = row;
      if (is_new) std::swap(rows[fresh++], rows[size - 1]);
    }
  };

  std::span<Shortlist::Entry> list(std::size_t row) { return {&lists_[row * count_], count_}; }

  void draw_circles() {
    Pacer pacer(job_);
    const std::size_t chosen = std::min(count_, kMostChosen);
    for (Slot row = 0; row < table_.count; ++row) {
      pacer.step(chosen);
      circles_[row] = {};
      for (const auto& entry : list(row).first(chosen)) {
        if (entry.row != kNoSlot) circles_[row].add(entry.row, entry.is_new);
      }
    }
    for (Slot row = 0; row < table_.count; ++row) {
      pacer.step(chosen);
      for (const auto& entry : list(std::min<std::size_t>(row + 2, table_.count - 1))) {
        if (entry.row != kNoSlot) prefetch_all(&circles_[entry.row]);
      }
      for (const auto& entry : list(row).first(chosen)) {
        if (entry.row != kNoSlot) circles_[entry.row].add(row, entry.is_new);
      }
    }
  }

  // A path of two old links was tried in an earlier round.
  void gather(Slot row, Candidates& candidates) {
    for (const auto& entry : list(row)) candidates.mark(entry.row);
    const Circle& own = circles_[row];
    for (std::size_t i = 0; i < own.size; ++i) prefetch_all(&circles_[own.rows[i]]);
    for (std::size_t i = 0; i < own.fresh; ++i) candidates.add(own.rows[i]);
    for (std::size_t i = 0; i < own.size; ++i) {
      const Circle& next = circles_[own.rows[i]];
      const std::size_t untried = i < own.fresh ? next.size : next.fresh;
      for (std::size_t j = 0; j < untried; ++j) candidates.add(next.rows[j]);
    }
  }

  // Each row changes only its own list. Returns how many entries are new.
  template <class Gather>
  std::size_t improve(const Gather& gather_for) {
    std::atomic<std::size_t> changes = 0;
    const auto body = [&](const QueryBlock& block) {
      Comparer comparer(block.queries);
      Candidates candidates(points_);
      Shortlist best(count_);
      std::size_t found = 0;
      for (const Query query : block.all) {
        if (query % 16 == 15) job_.checkpoint();
        const auto row = static_cast<Slot>(block.which[query]);
        candidates.start_query(row);
        gather_for(row, candidates);
        for (auto& entry : list(row)) entry.is_new = false;
        if (candidates.rows().empty()) continue;
        std::ranges::copy(list(row), best.entries().begin());
        best.offer(candidates.rows(), comparer.scores(query, candidates.rows()));
        std::ranges::copy(best.entries(), list(row).begin());
        for (const auto& entry : list(row)) found += entry.is_new ? 1 : 0;
      }
      changes += found;
    };
    for_each_block(points_, table_, 2, job_, body, kRowsPerBlock);
    return changes;
  }

  const Points& points_;
  const Rows& table_;
  std::size_t count_;
  Job& job_;
  Column<Shortlist::Entry> lists_;
  Column<Circle> circles_;
};

}  // namespace

Points make_points(const Rows& table, const Metric& metric, Job& job) {
  check_values(table, table.dtype, job);
  Points points(Layout(table.dtype, table.columns, metric));
  points.grow(table.count);
  Pacer pacer(job);
  for (Slot row = 0; row < table.count; ++row) {
    pacer.step(table.columns);
    points.write(row, table[row]);
  }
  return points;
}

Neighbors refine_neighbors(const Points& points, const Rows& table, std::span<const Index> guess,
                           std::size_t count, Job& job) {
  return Refiner(points, table, count, job).run(guess);
}

Neighbors search_graph(const Points& points, const Graph* graph, Indices starts, const Rows& rows,
                       std::size_t count, Job& job) {
  // A walk that keeps more rows than it needs is less often trapped.
  constexpr std::size_t kSpare = 24;
  Neighbors found{count, std::vector<Slot>(rows.count * count),
                  std::vector<double>(rows.count * count)};
  const auto body = [&](const QueryBlock& block) {
    Comparer comparer(block.queries);
    Candidates candidates(points);
    Shortlist best(graph == nullptr ? count : count + kSpare);
    for (const Query query : block.all) {
      job.checkpoint();
      best.clear();
      best.offer(starts, comparer.scores(query, starts));
      candidates.start_query();
      while (graph != nullptr) {
        const auto open = std::ranges::find(best.entries(), true, &Shortlist::Entry::is_new);
        if (open == best.entries().end()) break;
        open->is_new = false;
        candidates.clear();
        for (const Index other : graph->around(open->row)) candidates.add(static_cast<Slot>(other));
        if (candidates.rows().empty()) continue;
        best.offer(candidates.rows(), comparer.scores(query, candidates.rows()));
      }
      for (std::size_t i = 0; i < count; ++i) {
        const Shortlist::Entry& entry = best.entries()[i];
        if (entry.row == kNoSlot) throw std::invalid_argument("there are too few distinct starts");
        found.slots[block.which[query] * count + i] = entry.row;
        found.distances[block.which[query] * count + i] = comparer.distance(entry.score);
      }
    }
  };
  for_each_block(points, rows, 1 + starts.size() / 64, job, body, kRowsPerBlock);
  return found;
}

}  // namespace hedgerow::cluster
