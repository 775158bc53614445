#include "counting/voting.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "kernels/widest.hpp"
#include "support/parallel.hpp"

namespace hedgerow::counting {
namespace {

using kernels::narrow::kMaxWalkers;

// The lead is looked at after this many trees at a time.
constexpr std::size_t kStage = 3;
constexpr double kMargin = 0.2;
constexpr std::size_t kUndecided = ~std::size_t{0};
constexpr std::size_t kMostRows = 16384, kMostSums = std::size_t{1} << 19U;
// Descents that are worth a thread.
constexpr std::size_t kWorkPerThread = 6000;
constexpr std::uint32_t kNoColumn = ~std::uint32_t{0};

void set_bit(std::uint64_t* words, std::int32_t place) {
  const auto bit = static_cast<std::uint32_t>(place);
  words[bit / 64] |= std::uint64_t{1} << bit % 64;
}

// Otherwise no class is compared with another, so none need be marked as named.
bool ranks(const VotingRule& rule, const Votes& votes) {
  return !rule.labels.empty() && (rule.lead > 0 || !votes.winners.empty());
}

}  // namespace

Ensemble Ensemble::of(const Forest& forest) {
  const Examples& examples = forest.examples();
  if (examples.count() == 0) throw std::invalid_argument("the model has no examples left");
  const std::span<const float> trusts = forest.trust().weights();
  std::vector<Member> trees;
  trees.reserve(forest.trees().size());
  for (const Tree& tree : forest.trees()) {
    trees.push_back({tree.start(nullptr, 0, examples), &tree.tally(0), tree.rule().view,
                     trusts.empty() ? 1 : trusts[trees.size()]});
  }
  return {std::move(trees),   examples.views(),     examples.width(),  examples.stride(),
          examples.outputs(), forest.label_limit(), forest.is_sharp(), &forest.kernel()};
}

std::size_t Count::places(const Ensemble& ensemble, const VotingRule& rule) {
  const std::size_t classes = rule.labels.size();
  const auto is_class = [](auto label) { return label >= 0 && label < Examples::kMaxClasses; };
  if ((classes == 0) == (ensemble.outputs == 0) || rule.factors.size() != classes ||
      !std::ranges::all_of(rule.labels, is_class) ||
      !(rule.lead >= 0 && rule.lead <= Forest::kMaxTrees)) {
    throw std::invalid_argument("the rule of the vote does not fit the forest");
  }
  if (classes == 0) return ensemble.outputs;
  // A class whose rows have all been removed leaves a gap among the labels.
  return std::max(ensemble.label_limit,
                  static_cast<std::size_t>(std::ranges::max(rule.labels)) + 1);
}

void Count::run(const Ensemble& ensemble, const VotingRule& rule,
                std::span<const std::int8_t> points, const Votes& votes, std::size_t begin,
                const ViewSource& source) {
  const std::size_t width = ensemble.width, rows = points.size() / (ensemble.views * width);
  ensemble_ = &ensemble;
  rule_ = rule;
  votes_ = votes;
  points_ = points;
  places_ = places(ensemble, rule);
  begin_ = begin;
  norms_.resize(rows * ensemble.views);
  source_ = &source;
  is_prepared_.assign(ensemble.views, 0);
  if (ranks(rule_, votes_)) lay_out_classes();
  sums_.assign(rows * places_, 0);
  if (ranks(rule_, votes_)) named_.assign(rows * favored_.size(), 0);
  totals_.assign(rows, {});
  winners_.assign(rows, kUndecided);
  open_.resize(rows);
  std::iota(open_.begin(), open_.end(), 0U);
  // All trees give better probabilities, but may not overturn the early answer.
  if (rule.is_automatic && !rule.always_stops && !(votes.means.empty() && votes.nodes.empty())) {
    count(false);
    for (const std::uint32_t row : open_) {
      std::fill_n(&sums_[row * places_], places_, 0.0);
      totals_[row] = {};
      winners_[row] = kUndecided;
    }
  }
  count(true);
}

// Counts the votes of the open rows. Unless it `stops`, it asks all trees, and leaves open the
// rows whose winner changed after the point where it could have stopped.
void Count::count(bool stops) {
  const std::size_t trees = ensemble_->trees.size();
  for (std::size_t done = 0; !open_.empty() && done < trees;) {
    std::size_t end = rule_.lead == 0 ? trees : done + kStage;
    while (end < trees && needed_lead(end) > 1) end += kStage;
    end = std::min(end, trees);
    consult(done, end);
    done = end;
    if (done == trees && rule_.lead == 0 && votes_.winners.empty()) {
      for (const std::uint32_t row : open_) finish(row, done, {});
      open_.clear();
    }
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
double Count::needed_lead(std::size_t trees) const {
  if (rule_.lead == 0) return std::numeric_limits<double>::infinity();
  return rule_.lead / static_cast<double>(trees) + (rule_.is_automatic ? kMargin : 0);
}

void Count::prepare(std::size_t view) {
  if (std::exchange(is_prepared_[view], 1) != 0) return;
  if (*source_) (*source_)(view, open_);
  const std::size_t views = ensemble_->views, width = ensemble_->width;
  for (const std::size_t row : open_) {
    const std::size_t at = row * views + view;
    norms_[at] = ensemble_->kernel->query_norm(&points_[at * width], width);
  }
}

// Many rows go down one tree, which then stays in the cache; few go down many trees together.
void Count::consult(std::size_t first, std::size_t last) {
  for (std::size_t tree = first; tree < last; ++tree) prepare(ensemble_->trees[tree].view);
  const std::size_t at_once = std::max<std::size_t>(kMaxWalkers / open_.size(), 1);
  for (std::size_t tree = first; tree < last; tree += at_once) {
    for (std::size_t row = 0; row < open_.size(); row += kMaxWalkers) {
      walk(tree, std::min(last, tree + at_once),
           std::span(open_).subspan(row, std::min(kMaxWalkers, open_.size() - row)));
    }
  }
}

// Writes the node that each tree gives each row, and the squared distance to it.
void Count::descend(std::span<const Ensemble::Member> trees, std::span<const std::uint32_t> rows,
                    Node* nodes, std::int32_t* squares) const {
  const std::size_t views = ensemble_->views, width = ensemble_->width;
  if (trees.size() == 1) {
    Walker root = trees[0].root;
    root.query = points_.data() + trees[0].view * width;
    ensemble_->kernel->walk_crowd({root, rows.data(), rows.size(), views * width, nodes, squares},
                                  width, ensemble_->table_stride);
    const std::int32_t* norms = norms_.data() + trees[0].view;
    for (std::size_t i = 0; i < rows.size(); ++i) squares[i] += norms[rows[i] * views];
    return;
  }
  Walker walkers[kMaxWalkers];
  std::size_t count = 0;
  for (const Ensemble::Member& tree : trees) {
    const Walker root = tree.root;
    const std::int8_t* points = points_.data() + tree.view * width;
    const std::int32_t* norms = norms_.data() + tree.view;
    for (const std::size_t row : rows) {
      walkers[count++] = {points + row * views * width, root.lines, root.table, root.link,
                          norms[row * views]};
    }
  }
  ensemble_->kernel->walk(walkers, count, width, ensemble_->table_stride);
  for (std::size_t i = 0; i < count; ++i) {
    nodes[i] = walkers[i].link;
    squares[i] = walkers[i].distance;
  }
}

void Count::walk(std::size_t first, std::size_t last, std::span<const std::uint32_t> rows) {
  const auto trees = std::span(ensemble_->trees).subspan(first, last - first);
  const std::size_t count = trees.size() * rows.size();
  Node nodes[kMaxWalkers];
  const Tally* tallies[kMaxWalkers];
  std::int32_t squares[kMaxWalkers];
  float nearness[kMaxWalkers], factors[kMaxWalkers];
  descend(trees, rows, nodes, squares);
  std::size_t i = 0;
  for (const Ensemble::Member& tree : trees) {
    const Tally* all = tree.tallies;
    for (const std::size_t end = i + rows.size(); i < end; ++i) {
      tallies[i] = all + nodes[i];
      factors[i] = tallies[i]->weight();
    }
  }
  kernels::with_widest_vectors([&, count, is_sharp = ensemble_->is_sharp](auto) {
    for (std::size_t k = 0; k < count; ++k) {
      nearness[k] = nearness_at(squares[k]);
      factors[k] = vote_factor(nearness[k], factors[k], is_sharp);
    }
  });
  for (std::size_t t = 0; t < trees.size(); ++t) {
    const std::size_t at = t * rows.size();
    const Ballots ballots{rows, tallies + at, factors + at, nearness + at, trees[t].trust};
    ranks(rule_, votes_) ? add<true>(ballots) : add<false>(ballots);
  }
  for (i = 0; i < count && !votes_.nodes.empty(); ++i) {
    const std::size_t t = i / rows.size();
    const std::size_t at = (begin_ + rows[i % rows.size()]) * ensemble_->trees.size() + first + t;
    votes_.nodes[at] = nodes[i];
    votes_.node_distances[at] = std::sqrt(squares[i]);
    votes_.node_weights[at] = trees[t].trust * factors[i] * tallies[i]->weight();
  }
}

template <bool IsRanked>
void Count::add(const Ballots ballots) {
  const std::size_t places = places_, words = favored_.size();
  std::uint64_t* all_named = named_.data();
  double* all_sums = sums_.data();
  Totals* all_totals = totals_.data();
  for (std::size_t i = 0; i < ballots.rows.size(); ++i) {
    const Tally& tally = *ballots.tallies[i];
    const double factor = ballots.trust * ballots.factors[i];
    double* sums = all_sums + ballots.rows[i] * places;
    Totals& totals = all_totals[ballots.rows[i]];
    std::uint64_t* named = IsRanked ? all_named + ballots.rows[i] * words : nullptr;
    tally.each([&](Tally::Entry entry) {
      sums[entry.place] += factor * entry.sum;
      if constexpr (IsRanked) set_bit(named, entry.place);
    });
    totals.weight += factor * tally.weight();
    totals.nearness += ballots.nearness[i];
    if constexpr (!IsRanked) totals.squares += factor * tally.squares();
  }
}

// A class with no vote can come first or second only if it has one of the two largest factors.
void Count::lay_out_classes() {
  columns_.assign(rule_.labels.empty() ? 0 : places_, kNoColumn);
  std::size_t first = 0, second = 0;
  for (std::size_t column = 0; column < rule_.labels.size(); ++column) {
    columns_[static_cast<std::size_t>(rule_.labels[column])] = static_cast<std::uint32_t>(column);
    if (rule_.factors[column] > rule_.factors[first]) {
      second = std::exchange(first, column);
    } else if (second == first || rule_.factors[column] > rule_.factors[second]) {
      second = column;
    }
  }
  favored_.assign((columns_.size() + 63) / 64, 0);
  if (columns_.empty()) return;
  for (const std::size_t column : {first, second}) set_bit(favored_.data(), rule_.labels[column]);
}

Count::Ranking Count::rank(std::uint32_t row) const {
  if (rule_.labels.empty()) return {0, 0};
  const double *sums = &sums_[row * places_], scale = 1 / totals_[row].weight;
  double best = 0, second = 0;
  std::size_t winner = 0;
  static constexpr double kNoVote = 0;
  for (std::size_t word = 0; word < favored_.size(); ++word) {
    const std::uint64_t named = named_[row * favored_.size() + word];
    for (std::uint64_t left = named | favored_[word]; left != 0; left &= left - 1) {
      const auto bit = static_cast<unsigned>(std::countr_zero(left));
      const std::size_t place = 64 * word + bit, column = columns_[place];
      if (column == kNoColumn) continue;
      // With many classes, a sum that nothing was added to is not in the cache.
      const std::array<const double*, 2> sum{&kNoVote, sums + place};
      const double score = (*sum[named >> bit & 1U] * scale + rule_.floor) * rule_.factors[column];
      // With no branch, which would be mispredicted.
      const std::size_t wins =
          std::size_t{score > best} | (std::size_t{score == best} & std::size_t{column < winner});
      winner += (column - winner) * wins;
      second = std::max(second, std::min(best, score));
      best = std::max(best, score);
    }
  }
  // Both scores are put back into the winner's fractions.
  return {winner, (best - second) / rule_.factors[winner]};
}

void Count::finish(std::uint32_t row, std::size_t consulted, Ranking ranking) const {
  const Totals& totals = totals_[row];
  const double *sums = &sums_[row * places_], scale = 1 / totals.weight;
  const std::size_t at = begin_ + row, trees = ensemble_->trees.size();
  if (!votes_.winners.empty()) votes_.winners[at] = static_cast<std::int64_t>(ranking.winner);
  if (!votes_.leads.empty()) votes_.leads[at] = ranking.lead;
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
  for (std::size_t t = at * trees; t < at * trees + consulted; ++t) votes_.node_weights[t] *= scale;
  for (std::size_t t = at * trees + consulted; t < (at + 1) * trees; ++t) {
    votes_.nodes[t] = NarrowIndex::kNone;
    votes_.node_distances[t] = std::numeric_limits<double>::infinity();
    votes_.node_weights[t] = 0;
  }
}

void in_blocks(const Ensemble& ensemble, std::size_t places, std::size_t rows, Job& job,
               const std::function<void(std::size_t, std::size_t, int)>& body) {
  const std::size_t trees = ensemble.trees.size();
  const std::size_t workers = std::clamp<std::size_t>(rows * trees / kWorkPerThread, 1,
                                                      static_cast<std::size_t>(job.threads()));
  const std::size_t most =
      std::clamp<std::size_t>(kMostSums / std::max(places, trees), 1, kMostRows);
  // Blocks of one size, as many as the workers can share evenly.
  const std::size_t blocks =
      std::min(rows, (rows + most * workers - 1) / (most * workers) * workers);
  if (blocks == 1) {
    body(0, rows, 0);
    return;
  }
  parallel_for(
      job, blocks,
      [&](std::size_t block, int worker) {
        const std::size_t begin = rows * block / blocks;
        body(begin, rows * (block + 1) / blocks - begin, worker);
      },
      static_cast<int>(workers));
}

void vote(const Forest& forest, std::size_t rows, const PointSource& source, const VotingRule& rule,
          const Votes& votes, Job& job) {
  const Ensemble ensemble = Ensemble::of(forest);
  in_blocks(ensemble, Count::places(ensemble, rule), rows, job,
            [&](std::size_t begin, std::size_t count, int worker) {
              std::vector<std::int8_t> points(count * forest.examples().stride());
              source(begin, count, points.data(), worker);
              Count().run(ensemble, rule, points, votes, begin);
            });
}

}  // namespace hedgerow::counting
