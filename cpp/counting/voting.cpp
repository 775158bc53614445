#include "counting/voting.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "support/parallel.hpp"

namespace hedgerow::counting {
namespace {

using kernels::narrow::kMaxWalkers;

// The lead is looked at after this many trees at a time.
constexpr std::size_t kStage = 3;
constexpr double kMargin = 0.2;
constexpr std::size_t kUndecided = ~std::size_t{0};
constexpr std::size_t kMostRows = 4096, kMostSums = std::size_t{1} << 18U;
// Descents that are worth a thread.
constexpr std::size_t kWorkPerThread = 6000;

// The votes of a block of rows. It holds scratch space, so each thread needs its own.
class Count {
 public:
  Count(const Forest& forest, const VotingRule& rule, const Votes& votes, std::size_t places)
      : forest_(forest), rule_(rule), votes_(votes), places_(places) {}

  void run(std::size_t begin, std::size_t rows, const PointSource& source, int worker) {
    const Examples& examples = forest_.examples();
    const std::size_t width = examples.width();
    begin_ = begin;
    points_.resize(rows * examples.stride());
    source(begin, rows, points_.data(), worker);
    norms_.resize(rows * examples.views());
    for (std::size_t i = 0; i < norms_.size(); ++i) {
      norms_[i] = forest_.kernel().query_norm(&points_[i * width], width);
    }
    sums_.resize(rows * places_);
    totals_.resize(rows);
    winners_.resize(rows);
    open_.resize(rows);
    std::iota(open_.begin(), open_.end(), 0U);
    if (!rule_.is_automatic || (votes_.means.empty() && votes_.nodes.empty())) {
      count(true);
      return;
    }
    // All trees give better probabilities, but may not overturn the early answer.
    count(false);
    count(true);
  }

 private:
  struct Totals {
    double weight, squares, nearness;
  };
  struct Ranking {
    std::size_t winner;
    double lead;  // as a fraction of the vote
  };

  // Counts the votes of the open rows. Unless it `stops`, it asks all trees, and leaves open the
  // rows whose winner changed after the point where it could have stopped.
  void count(bool stops) {
    const std::size_t trees = forest_.trees().size();
    for (const std::uint32_t row : open_) {
      std::fill_n(&sums_[row * places_], places_, 0.0);
      totals_[row] = {};
      winners_[row] = kUndecided;
    }
    for (std::size_t done = 0; !open_.empty() && done < trees;) {
      std::size_t end = done + kStage;
      while (end < trees && needed_lead(end) > 1) end += kStage;
      end = std::min(end, trees);
      consult(done, end);
      done = end;
      const double needed = done < trees ? needed_lead(done) : 0;
      std::erase_if(open_, [&](std::uint32_t row) {
        if (winners_[row] != kUndecided && done < trees) return false;
        const Ranking ranking = rank(row);
        if (ranking.lead < needed) return false;
        if (winners_[row] == kUndecided) winners_[row] = ranking.winner;
        if ((done < trees && !stops) || ranking.winner != winners_[row]) return false;
        finish(row, done, ranking);
        return true;
      });
    }
  }

  // As a fraction of the vote, after this many trees.
  double needed_lead(std::size_t trees) const {
    if (rule_.lead == 0) return std::numeric_limits<double>::infinity();
    return rule_.lead / static_cast<double>(trees) + (rule_.is_automatic ? kMargin : 0);
  }

  // Many rows go down one tree, which then stays in the cache; few go down many trees together.
  void consult(std::size_t first, std::size_t last) {
    const std::size_t at_once = std::max<std::size_t>(kMaxWalkers / open_.size(), 1);
    for (std::size_t tree = first; tree < last; tree += at_once) {
      for (std::size_t row = 0; row < open_.size(); row += kMaxWalkers) {
        walk(tree, std::min(last, tree + at_once),
             std::span(open_).subspan(row, std::min(kMaxWalkers, open_.size() - row)));
      }
    }
  }

  void walk(std::size_t first, std::size_t last, std::span<const std::uint32_t> rows) {
    const Examples& examples = forest_.examples();
    const std::size_t views = examples.views(), width = examples.width();
    Walker walkers[kMaxWalkers];
    const Tally* tallies[kMaxWalkers];
    std::int32_t squares[kMaxWalkers];
    float nearness[kMaxWalkers], factors[kMaxWalkers];
    std::size_t count = 0;
    for (const Tree& tree : forest_.trees().subspan(first, last - first)) {
      Walker walker = tree.start(nullptr, 0, examples);
      const std::size_t view = tree.rule().view;
      for (const std::uint32_t row : rows) {
        walker.query = &points_[(row * views + view) * width];
        walker.distance = norms_[row * views + view];
        walkers[count++] = walker;
      }
    }
    forest_.kernel().walk(walkers, count, width, examples.stride());

    for (std::size_t t = first, i = 0; t < last; ++t) {
      const Tally* all = &forest_.trees()[t].tally(0);
      for (const std::size_t end = i + rows.size(); i < end; ++i) {
        tallies[i] = all + walkers[i].link;
        factors[i] = tallies[i]->weight();
        squares[i] = walkers[i].distance;
      }
    }
    const bool is_sharp = forest_.is_sharp();
    for (std::size_t i = 0; i < count; ++i) {
      nearness[i] = nearness_at(squares[i]);
      factors[i] = vote_factor(nearness[i], factors[i], is_sharp);
    }
    for (std::size_t t = first, i = 0; t < last; ++t) {
      const double trust = forest_.trust().is_active() ? forest_.trust().weights()[t] : 1;
      for (const std::uint32_t row : rows) {
        const double factor = trust * factors[i];
        double* sums = &sums_[row * places_];
        tallies[i]->each([&](Tally::Entry entry) { sums[entry.place] += factor * entry.sum; });
        Totals& totals = totals_[row];
        totals.weight += factor * tallies[i]->weight();
        totals.squares += factor * tallies[i]->squares();
        totals.nearness += nearness[i];
        if (!votes_.nodes.empty()) [[unlikely]] {
          const std::size_t at = (begin_ + row) * forest_.trees().size() + t;
          votes_.nodes[at] = walkers[i].link;
          votes_.node_distances[at] = std::sqrt(walkers[i].distance);
          votes_.node_weights[at] = factor * tallies[i]->weight();
        }
        ++i;
      }
    }
  }

  Ranking rank(std::uint32_t row) const {
    const double *sums = &sums_[row * places_], scale = 1 / totals_[row].weight;
    double best = 0, second = 0;
    std::size_t winner = 0;
    for (std::size_t column = 0; column < rule_.labels.size(); ++column) {
      const double score =
          (sums[rule_.labels[column]] * scale + rule_.floor) * rule_.factors[column];
      if (score <= second) continue;
      second = std::min(best, score);
      winner = score > best ? column : winner;
      best = std::max(best, score);
    }
    // Both scores are put back into the winner's fractions.
    return {winner, rule_.labels.empty() ? 0 : (best - second) / rule_.factors[winner]};
  }

  void finish(std::uint32_t row, std::size_t consulted, Ranking ranking) const {
    const Totals& totals = totals_[row];
    const double *sums = &sums_[row * places_], scale = 1 / totals.weight;
    const std::size_t at = begin_ + row, trees = forest_.trees().size();
    if (!votes_.winners.empty()) votes_.winners[at] = static_cast<std::int64_t>(ranking.winner);
    if (!votes_.means.empty()) {
      const std::size_t columns = rule_.labels.empty() ? places_ : rule_.labels.size();
      for (std::size_t column = 0; column < columns; ++column) {
        const auto place =
            rule_.labels.empty() ? column : static_cast<std::size_t>(rule_.labels[column]);
        votes_.means[at * columns + column] = sums[place] * scale;
      }
    }
    if (!votes_.spreads.empty()) {
      const double explained = std::inner_product(sums, sums + places_, sums, 0.0) * scale;
      votes_.spreads[at] = std::sqrt(std::max(totals.squares - explained, 0.0) * scale);
    }
    if (!votes_.distances.empty()) {
      votes_.distances[at] = static_cast<double>(consulted) / totals.nearness;
    }
    if (votes_.nodes.empty()) return;
    for (std::size_t t = at * trees; t < at * trees + consulted; ++t)
      votes_.node_weights[t] *= scale;
    for (std::size_t t = at * trees + consulted; t < (at + 1) * trees; ++t) {
      votes_.nodes[t] = NarrowIndex::kNone;
      votes_.node_distances[t] = std::numeric_limits<double>::infinity();
      votes_.node_weights[t] = 0;
    }
  }

  const Forest& forest_;
  const VotingRule& rule_;
  const Votes& votes_;
  std::size_t places_, begin_ = 0;
  std::vector<std::int8_t> points_;
  std::vector<std::int32_t> norms_;
  std::vector<double> sums_;
  std::vector<Totals> totals_;
  std::vector<std::size_t> winners_;
  std::vector<std::uint32_t> open_;  // the rows that are still being counted
};

std::size_t count_places(const Forest& forest, const VotingRule& rule) {
  const std::size_t classes = rule.labels.size(), outputs = forest.examples().outputs();
  const auto is_class = [](auto label) { return label >= 0 && label < Examples::kMaxClasses; };
  if (forest.examples().count() == 0) throw std::invalid_argument("the model has no examples left");
  if ((classes == 0) == (outputs == 0) || rule.factors.size() != classes ||
      !std::ranges::all_of(rule.labels, is_class) ||
      !(rule.lead >= 0 && rule.lead <= Forest::kMaxTrees)) {
    throw std::invalid_argument("the rule of the vote does not fit the forest");
  }
  if (classes == 0) return outputs;
  // A class whose rows have all been removed leaves a gap among the labels.
  return std::max(forest.label_limit(),
                  static_cast<std::size_t>(std::ranges::max(rule.labels)) + 1);
}

}  // namespace

void vote(const Forest& forest, std::size_t rows, const PointSource& source, const VotingRule& rule,
          const Votes& votes, Job& job) {
  const std::size_t places = count_places(forest, rule), trees = forest.trees().size();
  const std::size_t workers = std::clamp<std::size_t>(rows * trees / kWorkPerThread, 1,
                                                      static_cast<std::size_t>(job.threads()));
  const std::size_t most =
      std::clamp<std::size_t>(kMostSums / std::max(places, trees), 1, kMostRows);
  // Blocks of one size, as many as the workers can share evenly.
  const std::size_t blocks =
      std::min(rows, (rows + most * workers - 1) / (most * workers) * workers);
  std::vector<Count> counts(workers, Count(forest, rule, votes, places));
  parallel_for(
      job, blocks,
      [&](std::size_t block, int worker) {
        const std::size_t begin = rows * block / blocks, end = rows * (block + 1) / blocks;
        counts[static_cast<std::size_t>(worker)].run(begin, end - begin, source, worker);
      },
      static_cast<int>(workers));
}

}  // namespace hedgerow::counting
