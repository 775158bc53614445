#include "forest/voting.hpp"

#include <atomic>
#include <bit>
#include <cmath>
#include <stdexcept>

#include "forest/asking.hpp"
#include "forest/novelty.hpp"

namespace hedgerow {
namespace {

// Bounds the memory of a block's ballots, however many trees there are.
constexpr std::size_t kBallotsPerBlock = std::size_t{1} << 20U;

// Consults the trees for one block of queries, then counts each query's votes.
class VoteCounter {
 public:
  VoteCounter(const Forest& forest, const VotingRule& rule, const VoteOutputs& outputs,
              const QueryBlock& block)
      : forest_(forest),
        store_(forest.store()),
        rule_(rule),
        out_(outputs),
        block_(block),
        trees_(forest.settings().trees),
        comparer_(block.queries),
        box_(block.all.size(), trees_, rule.stopping, hears_all()),
        sums_(forest.classes()),
        slots_(trees_),
        distances_(trees_),
        weights_(trees_) {}

  std::uint64_t run(Job& job) {
    const bool wants_answers = !out_.winners.empty() || !out_.fractions.empty() ||
                               !out_.values.empty() || !out_.novelty.empty() || !out_.slots.empty();
    Descent descent(comparer_, job, wants_answers);
    if (block_.all.size() > Descent::kMostAlone) {
      consult_together(descent);
    } else {
      for (const Query query : block_.all) consult_alone(descent, query);
    }
    for (const Query query : block_.all) {
      if (query % 64 == 63) job.checkpoint();
      count(query);
    }
    return comparer_.pairs();
  }

 private:
  bool hears_all() const {
    return rule_.stopping.is_for_winners && !(out_.fractions.empty() && out_.slots.empty());
  }

  // One query goes down as many trees together as it is sure to need.
  void consult_alone(Descent& descent, Query query) {
    grow_to(reached_, trees_);
    Node* reached = reached_.data();
    const std::span<const Tree> trees = forest_.trees();
    // A row that is about to be learned needs all trees anyway, and they are faster together.
    const bool needs_all = query == 0 && forest_.query_cache().expects_learning();
    std::size_t done = 0;
    for (std::size_t tree = 0; box_.missing(query) > 0; ++tree) {
      if (tree == done) {
        const std::size_t more = needs_all ? trees_ : box_.missing(query);
        descent.run_across(trees.subspan(done, more), query, reached + done);
        done += more;
      }
      const Slot slot = trees[tree].shape().example(reached[tree]);
      box_.cast(query, {slot}, store_.label(slot));
    }
    if (query == 0) forest_.query_cache().keep(block_.queries, query, {reached, done});
  }

  void consult_together(Descent& descent) {
    std::vector<Query> open(block_.all.begin(), block_.all.end());
    reached_.resize(open.size());
    std::vector<Ballot> ends(open.size());
    std::vector<std::int64_t> labels(open.size());
    const auto choose = [&](Indices some, const Neighborhood& around, std::uint32_t* choices) {
      comparer_.nearest(some, around.slots, choices);
      for (std::size_t i = 0; i < some.size(); ++i) {
        ends[some[i]] = {around.slots[choices[i]], comparer_.chosen_score(i)};
      }
    };
    for (const Tree& tree : forest_.trees()) {
      const Shape& shape = tree.shape();
      if (descent.uses_top(tree) || shape.is_leaf(0)) {
        descent.run(tree, open, reached_.data());
        for (const Query query : open) ends[query] = {shape.example(reached_[query])};
      } else {
        descent.run(shape, open, nullptr, choose);
      }
      // In a loop of their own, the labels load side by side.
      for (const Query query : open) labels[query] = store_.label(ends[query].slot);
      std::size_t left = 0;
      for (const Query query : open) {
        box_.cast(query, ends[query], labels[query]);
        open[left] = query;
        left += box_.missing(query) > 0 ? 1 : 0;
      }
      open.resize(left);
      if (left == 0) break;
    }
  }

  // Turns the ballots' scores into distances, and computes those that the descents did not keep.
  // Trees often agree on the example, and each distance is computed once.
  void measure(Query query, Indices slots) {
    const auto distances = std::span(distances_).first(slots.size());
    if (std::ranges::find(distances, BallotBox::kUnmeasured) != distances.end()) {
      const std::size_t mask = std::bit_ceil(4 * slots.size()) - 1;
      table_.assign(mask + 1, kNoSlot);
      places_.resize(slots.size());
      distinct_.clear();
      distinct_.reserve(slots.size());
      for (std::size_t i = 0; i < slots.size(); ++i) {
        std::size_t at = (slots[i] * std::uint64_t{0x9e3779b1} >> 16U) & mask;
        while (table_[at] != kNoSlot && distinct_[table_[at]] != slots[i]) at = (at + 1) & mask;
        if (table_[at] == kNoSlot) {
          table_[at] = static_cast<std::uint32_t>(distinct_.size());
          distinct_.push_back(slots[i]);
        }
        places_[i] = table_[at];
      }
      const double* scores = comparer_.scores(query, distinct_);
      for (std::size_t i = 0; i < slots.size(); ++i) distances[i] = scores[places_[i]];
    }
    if (block_.queries.layout().metric.kind == Metric::Kind::kEuclidean) {
      for (double& distance : distances) distance = std::sqrt(distance);  // in vectors
    } else {
      for (double& distance : distances) distance = comparer_.distance(distance);
    }
  }

  // Returns the sum of the weights. They are relative to the nearest, so none overflows.
  double weigh(Indices slots) {
    const auto distances = std::span(distances_).first(slots.size());
    const double nearest = rule_.by_distance ? std::ranges::min(distances) : 0;
    double total = 0;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      double weight = !rule_.by_distance || distances[i] == nearest ? 1 : nearest / distances[i];
      if (!rule_.class_weights.empty()) weight *= rule_.class_weights[store_.label(slots[i])];
      weights_[i] = weight;
      total += weight;
    }
    return total;
  }

  // Whether the leader wins even if its own examples are the furthest, and the others the nearest.
  bool is_sure(const BallotBox::Standing& standing) const {
    constexpr double kRounding = 1 + 1e-9;
    if (!rule_.class_weights.empty()) return false;
    if (!rule_.by_distance) return standing.first > standing.second;
    return standing.first * comparer_.distance(standing.others_lowest) >
           standing.second * comparer_.distance(standing.own_highest) * kRounding;
  }

  void count(Query query) {
    const std::size_t row = block_.which[query];
    const bool explains = !out_.slots.empty();
    const bool needs_distances = explains || !out_.novelty.empty();
    const BallotBox::Standing standing = box_.standing(query);
    if (!sums_.empty() && !needs_distances &&
        (standing.second == 0 || (out_.fractions.empty() && is_sure(standing)))) {
      if (!out_.winners.empty()) out_.winners[row] = standing.leader;
      if (!out_.fractions.empty()) out_.fractions[row * sums_.size() + standing.leader] = 1;
      return;
    }
    const Indices slots(slots_.data(), box_.read(query, slots_.data(), distances_.data()));
    if (rule_.by_distance || needs_distances) measure(query, slots);
    // Trees that were heard after the vote was decided count only if they leave its winner.
    const Indices deciders = slots.first(box_.deciders(query));
    const bool has_latecomers = deciders.size() < slots.size();
    const std::int64_t early = has_latecomers ? elect(deciders, weigh(deciders), nullptr).label : 0;
    Indices voters = slots;
    double total = weigh(voters);
    if (!sums_.empty() && classify(row, voters, total) != early && has_latecomers) {
      if (!out_.fractions.empty())
        std::ranges::fill(out_.fractions.subspan(row * sums_.size(), sums_.size()), 0);
      voters = deciders;
      total = weigh(voters);
      classify(row, voters, total);
    }
    if (!out_.values.empty()) average(row, voters, total);
    for (std::size_t tree = 0, at = row * trees_; explains && tree < trees_; ++tree, ++at) {
      const bool asked = tree < slots.size();
      out_.slots[at] = asked ? slots[tree] : kNoSlot;
      out_.distances[at] = asked ? distances_[tree] : HUGE_VAL;
      out_.weights[at] = tree < voters.size() ? weights_[tree] / total : 0;
    }
  }

  struct Winner {
    std::int64_t label = 0;
    double fraction = 0;
  };

  // Counts the weights. `fractions`, by class, may be null.
  Winner elect(Indices slots, double total, double* fractions) {
    for (std::size_t i = 0; i < slots.size(); ++i) sums_[store_.label(slots[i])] += weights_[i];
    Winner best;
    for (const Slot slot : slots) {
      const std::int64_t label = store_.label(slot);
      if (sums_[label] == 0) continue;
      const double fraction = std::exchange(sums_[label], 0) / total;
      if (fractions != nullptr) fractions[label] = fraction;
      if (fraction > best.fraction || (fraction == best.fraction && label < best.label))
        best = {label, fraction};
    }
    return best;
  }

  std::int64_t classify(std::size_t row, Indices slots, double total) {
    const Winner winner =
        elect(slots, total, out_.fractions.empty() ? nullptr : &out_.fractions[row * sums_.size()]);
    if (!out_.winners.empty()) out_.winners[row] = winner.label;
    if (!out_.novelty.empty())
      out_.novelty[row] =
          novelty(slots, std::span(distances_).first(slots.size()), winner.fraction);
    return winner.label;
  }

  // Averages differences from the weightiest vote, so that equal votes give exactly their value.
  void average(std::size_t row, Indices slots, double total) {
    const auto weights = std::span(weights_).first(slots.size());
    const auto base =
        store_.target(slots[std::ranges::max_element(weights) - weights.begin()]).values;
    const auto out = out_.values.subspan(row * base.size(), base.size());
    std::ranges::fill(out, 0);
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const auto values = store_.target(slots[i]).values;
      for (std::size_t k = 0; k < out.size(); ++k) out[k] += weights[i] * (values[k] - base[k]);
    }
    for (std::size_t k = 0; k < out.size(); ++k) out[k] = base[k] + out[k] / total;
  }

  const Forest& forest_;
  const ExampleStore& store_;
  const VotingRule& rule_;
  const VoteOutputs& out_;
  const QueryBlock& block_;
  std::size_t trees_;
  Comparer comparer_;
  BallotBox box_;
  std::vector<Node> reached_;  // by tree for one query, or by query for one tree
  std::vector<double> sums_;   // by class; all 0 between queries
  std::vector<Slot> slots_;    // by tree, as are the next
  std::vector<double> distances_, weights_;
  std::vector<std::uint32_t> table_, places_;
  std::vector<Slot> distinct_;
};

}  // namespace

std::uint64_t vote(const Forest& forest, const Rows& rows, const VotingRule& rule,
                   const VoteOutputs& outputs, Job& job) {
  check_can_answer(forest);
  const bool needs_classes = rule.stopping.lead != 0 || !outputs.winners.empty() ||
                             !outputs.fractions.empty() || !outputs.novelty.empty();
  if ((needs_classes && forest.classes() == 0) ||
      (!rule.class_weights.empty() && rule.class_weights.size() != forest.classes())) {
    throw std::invalid_argument("the vote does not fit the forest's classes");
  }
  std::ranges::fill(outputs.fractions, 0);
  const std::size_t trees = forest.settings().trees;
  std::atomic<std::uint64_t> pairs = 0;
  const auto count_votes = [&](const QueryBlock& block) {
    pairs += VoteCounter(forest, rule, outputs, block).run(job);
  };
  for_each_block(forest.store().points(), rows,
                 rule.stopping.lead != 0 ? std::min(rule.stopping.lead, trees) : trees, job,
                 std::cref(count_votes), kBallotsPerBlock / trees);
  return pairs;
}

}  // namespace hedgerow
