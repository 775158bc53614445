#include "forest/cleaning.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "forest/others.hpp"
#include "support/pacer.hpp"

namespace hedgerow {
namespace {

using Numbers = std::span<const std::int64_t>;

constexpr std::size_t kNeighbors = 15, kFewestNeighbors = 3, kRounds = 3;
// Up to this many rows, comparing all pairs is as quick as a forest.
constexpr std::size_t kExactRows = 2000, kExactNarrowRows = 8000, kExactRowsByFunction = 300;
constexpr std::size_t kNarrowBytes = 64;
// A vote needs near neighbors, not the very nearest, so a small forest will do.
constexpr Settings kSearch{.trees = 12, .max_children = 25};
// A class is rare if the typical row's class is this many times larger.
constexpr double kRare = 3;
constexpr std::size_t kFewestToJudge = 5;
// Each row's vote for itself, so that neighbors who disagree among themselves cannot convict it.
constexpr double kOwnVote = 0.2;
// The support that a row needs, in a table with no wrong labels and in one with many.
constexpr double kLowestBar = 0.3, kHighestBar = 0.65;
constexpr double kBarForRare = 0.15;

Neighbors nearest_others(const Rows& rows, std::size_t count, const Metric& metric, Job& job) {
  const bool is_narrow = rows.columns * size_of(rows.dtype) <= kNarrowBytes;
  std::size_t most_exact = is_narrow ? kExactNarrowRows : kExactRows;
  if (metric.kind == Metric::Kind::kCustom) most_exact = kExactRowsByFunction;
  count = std::min(count + 1, rows.count);
  if (rows.count <= most_exact)
    return without_self(exact_neighbors(rows, metric, rows, count, job));
  return without_self(find_rows(index_rows(rows, kSearch, metric, {}, job), rows, count, job));
}

// Who votes on each row's label: its neighbors, and those whose neighbor it is. A row at the edge
// of its class looks outward for neighbors, but its own class looks to it.
class Voters {
 public:
  Voters(const Neighbors& near, std::vector<std::int64_t> labels)
      : labels_(std::move(labels)),
        starts_(labels_.size() + 1, near.count),
        voters_(2 * near.slots.size()) {
    for (const Slot other : near.slots) ++starts_[other];
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), std::size_t{0});
    std::vector next(starts_);
    for (std::size_t i = 0; i < near.slots.size(); ++i) {
      const auto row = static_cast<Slot>(i / near.count);
      // Weights go by rank, which means the same in any metric and any number of columns.
      const float weight = 1 / static_cast<float>(i % near.count + 3);
      voters_[next[row]++] = {near.slots[i], weight};
      voters_[next[near.slots[i]]++] = {row, weight};
    }
  }

  std::vector<double> support(const std::vector<bool>& is_silent, Job& job) const {
    std::vector<double> result(labels_.size());
    std::vector<float> votes(static_cast<std::size_t>(std::ranges::max(labels_)) + 1);
    Pacer pacer(job);
    for (std::size_t row = 0; row < result.size(); ++row) {
      const std::span own(voters_.data() + starts_[row], voters_.data() + starts_[row + 1]);
      pacer.step(own.size());
      for (const Voter& voter : own) {
        if (!is_silent[voter.row]) votes[labels_[voter.row]] += voter.weight;
      }
      const double vote = std::exchange(votes[labels_[row]], 0) + kOwnVote;
      float rival = 0;
      for (const Voter& voter : own) {
        rival = std::max(rival, std::exchange(votes[labels_[voter.row]], 0));
      }
      result[row] = rival > 0 ? vote / rival : std::numeric_limits<double>::infinity();
    }
    return result;
  }

 private:
  struct Voter {
    Slot row;
    float weight;
  };

  std::vector<std::int64_t> labels_;
  std::vector<std::size_t> starts_;
  std::vector<Voter> voters_;
};

class Cleaner {
 public:
  Cleaner(const Rows& rows, Numbers labels, const Metric& metric, Job& job)
      : rows_(rows),
        labels_(labels),
        metric_(metric),
        job_(job),
        sizes_(static_cast<std::size_t>(std::ranges::max(labels)) + 1),
        is_suspect_(rows.count) {
    for (const std::int64_t label : labels) ++sizes_[label];
    std::vector<std::size_t> by_row(rows.count);
    for (std::size_t row = 0; row < rows.count; ++row) by_row[row] = class_size(row);
    std::ranges::sort(by_row);
    typical_ = static_cast<double>(by_row[(rows.count - 1) / 2] + by_row[rows.count / 2]) / 2;
  }

  std::vector<std::int64_t> run(Numbers order) {
    const auto judged = [&](std::int64_t row) { return is_judged(row); };
    if (class_size(0) == rows_.count || std::ranges::none_of(order, judged)) return {};
    const Verdict all = judge(order);
    std::vector<double> support(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) {
      support[order[i]] = all.support[i];
      is_suspect_[order[i]] = all.support[i] < all.bar && is_judged(order[i]);
    }
    double cap = typical_ / kRare;
    while (cap > kNeighbors) {
      retry_rare(order, cap);
      cap /= 2;
    }
    keep_every_class(support);
    std::vector<std::int64_t> suspects;
    for (std::size_t row = 0; row < rows_.count; ++row) {
      if (is_suspect_[row]) suspects.push_back(static_cast<std::int64_t>(row));
    }
    return suspects;
  }

 private:
  struct Verdict {
    std::vector<double> support;  // once the suspects have stopped voting
    double bar;
  };

  std::size_t class_size(std::size_t row) const { return sizes_[labels_[row]]; }

  // A few rows among many cannot be expected to be each other's neighbors.
  bool is_judged(std::size_t row) const {
    const std::size_t size = class_size(row);
    return size >= kFewestToJudge &&
           (size > kNeighbors || static_cast<double>(size) * kRare > typical_);
  }

  Verdict judge(Numbers some) const {
    const auto count =
        std::clamp(static_cast<std::size_t>(typical_ / 2), kFewestNeighbors, kNeighbors);
    std::vector<std::int64_t> labels(some.size());
    std::ranges::transform(some, labels.begin(), [&](std::int64_t row) { return labels_[row]; });
    const Voters voters(nearest_others(RowCopy(rows_, some).view(), count, metric_, job_),
                        std::move(labels));
    std::vector<bool> is_silent(some.size());
    std::vector<double> support = voters.support(is_silent, job_);
    // The more labels are wrong, the likelier that a doubtful one is, and that it has wrong
    // friends.
    const auto doubtful = std::ranges::count_if(support, [](double own) { return own < 0.4; });
    const double share = static_cast<double>(doubtful) / static_cast<double>(some.size());
    const double bar = std::clamp(0.15 + 2.5 * share, kLowestBar, kHighestBar);
    for (std::size_t round = 1; round < kRounds; ++round) {
      for (std::size_t i = 0; i < some.size(); ++i) {
        is_silent[i] = support[i] < bar && is_judged(some[i]);
      }
      support = voters.support(is_silent, job_);
    }
    return {std::move(support), bar};
  }

  // A rare class is outvoted even on its own ground. So the suspects of classes from half of `cap`
  // to `cap` are judged again, on a table in which no class is larger than theirs, and stay if they
  // find any real support there.
  void retry_rare(Numbers order, double cap) {
    const auto is_retried = [&](std::size_t row) {
      const auto size = static_cast<double>(class_size(row));
      return is_suspect_[row] && size <= cap && size > cap / 2;
    };
    std::size_t largest = 0;
    for (const std::int64_t row : order) {
      if (is_retried(row)) largest = std::max(largest, class_size(row));
    }
    if (largest == 0) return;
    std::vector<std::size_t> taken(sizes_.size());
    std::vector<std::int64_t> some;
    for (const std::int64_t row : order) {
      if (taken[labels_[row]]++ < largest) some.push_back(row);
    }
    const Verdict again = judge(some);
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (is_retried(some[i]) && again.support[i] >= kBarForRare) is_suspect_[some[i]] = false;
    }
  }

  void keep_every_class(std::span<const double> support) {
    std::vector<std::size_t> suspects(sizes_.size()), best(sizes_.size());
    for (std::size_t row = 0; row < rows_.count; ++row) {
      if (!is_suspect_[row]) continue;
      const std::int64_t label = labels_[row];
      if (suspects[label]++ == 0 || support[row] > support[best[label]]) best[label] = row;
      if (suspects[label] == sizes_[label]) is_suspect_[best[label]] = false;
    }
  }

  const Rows& rows_;
  Numbers labels_;
  const Metric& metric_;
  Job& job_;
  std::vector<std::size_t> sizes_;  // by class
  double typical_;                  // the size of the median row's class
  std::vector<bool> is_suspect_;
};

}  // namespace

std::vector<std::int64_t> find_suspects(const Rows& rows, Numbers labels, Numbers order,
                                        const Metric& metric, Job& job) {
  const auto is_row = [&](std::int64_t row) { return row >= 0 && std::cmp_less(row, rows.count); };
  if (order.size() != rows.count || !std::ranges::all_of(order, is_row)) {
    throw std::invalid_argument("the order must list the rows");
  }
  check_targets({labels}, rows.count, 0, Settings::kMaxClasses);
  check_values(rows, rows.dtype, job);
  if (rows.count == 0) return {};
  return Cleaner(rows, labels, metric, job).run(order);
}

}  // namespace hedgerow
