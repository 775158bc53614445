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
        pitch_(block.all.size() | (block.all.size() > 64 ? 16U : 0U)),
        ballots_(pitch_ * trees_),
        ballot_(trees_),
        consulted_(block.all.size(), static_cast<std::uint32_t>(trees_)),
        sums_(forest.classes()),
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
  Slot& entry(std::size_t tree, Query query) { return ballots_[tree * pitch_ + query]; }

  // The answers of the first trees. Valid until the next call.
  Indices ballot(Query query, std::size_t trees) {
    for (std::size_t tree = 0; tree < trees; ++tree) ballot_[tree] = entry(tree, query);
    return {ballot_.data(), trees};
  }

  // One query goes down as many trees together as it is sure to need.
  void consult_alone(Descent& descent, Query query) {
    grow_to(reached_, trees_);
    Node* reached = reached_.data();
    std::size_t done = 0;
    for (std::size_t due = rule_.lead != 0 ? std::min(rule_.lead, trees_) : trees_; due > done;) {
      descent.run_across(forest_.trees().subspan(done, due - done), query, reached + done);
      for (; done < due; ++done) entry(done, query) = forest_.shape(done).example(reached[done]);
      if (done < trees_) due = std::min(done + rule_.lead - lead(ballot(query, done)), trees_);
    }
    consulted_[query] = static_cast<std::uint32_t>(done);
    if (query == 0) forest_.query_cache().keep(block_.queries, query, {reached, done});
  }

  void consult_together(Descent& descent) {
    std::vector<Query> open(block_.all.begin(), block_.all.end());
    std::vector<Node> reached(open.size());
    // A lead grows by at most one a tree, so there is no need to count before it is due.
    std::vector<std::size_t> due(rule_.lead != 0 ? open.size() : 0, rule_.lead);
    for (std::size_t tree = 0; tree < trees_ && !open.empty(); ++tree) {
      const Shape& shape = forest_.shape(tree);
      descent.run(forest_.trees()[tree], open, reached.data());
      for (const Query query : open) entry(tree, query) = shape.example(reached[query]);
      if (rule_.lead == 0 || tree + 1 < rule_.lead) continue;
      std::erase_if(open, [&](Query query) {
        if (due[query] > tree + 1) return false;
        due[query] += rule_.lead - lead(ballot(query, tree + 1));
        if (due[query] > tree + 1) return false;
        consulted_[query] = static_cast<std::uint32_t>(tree + 1);
        return true;
      });
    }
  }

  std::size_t lead(Indices slots) {
    for (const Slot slot : slots) ++sums_[store_.label(slot)];
    double first = 0, second = 0;
    for (const Slot slot : slots) {
      const double votes = std::exchange(sums_[store_.label(slot)], 0);
      second = std::max(second, std::min(first, votes));
      first = std::max(first, votes);
    }
    return static_cast<std::size_t>(first - second);
  }

  // Trees often agree on the example, and each distance is computed once.
  void measure(Query query, Indices slots) {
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
    for (std::size_t i = 0; i < slots.size(); ++i)
      distances_[i] = comparer_.distance(scores[places_[i]]);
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

  void count(Query query) {
    const std::size_t row = block_.which[query];
    const Indices slots = ballot(query, consulted_[query]);
    const bool explains = !out_.slots.empty();
    const std::int64_t label = store_.label(slots[0]);
    const bool needs_distances = explains || !out_.novelty.empty();
    if (!sums_.empty() && !needs_distances &&
        std::ranges::all_of(slots, [&](Slot slot) { return store_.label(slot) == label; })) {
      if (!out_.winners.empty()) out_.winners[row] = label;
      if (!out_.fractions.empty()) out_.fractions[row * sums_.size() + label] = 1;
      return;
    }
    if (rule_.by_distance || needs_distances) measure(query, slots);
    const double total = weigh(slots);
    if (!sums_.empty()) classify(row, slots, total);
    if (!out_.values.empty()) average(row, slots, total);
    for (std::size_t tree = 0, at = row * trees_; explains && tree < trees_; ++tree, ++at) {
      const bool asked = tree < slots.size();
      out_.slots[at] = asked ? slots[tree] : kNoSlot;
      out_.distances[at] = asked ? distances_[tree] : HUGE_VAL;
      out_.weights[at] = asked ? weights_[tree] / total : 0;
    }
  }

  void classify(std::size_t row, Indices slots, double total) {
    for (std::size_t i = 0; i < slots.size(); ++i) sums_[store_.label(slots[i])] += weights_[i];
    std::int64_t winner = 0;
    double best = 0;
    for (const Slot slot : slots) {
      const std::int64_t label = store_.label(slot);
      if (sums_[label] == 0) continue;
      const double fraction = std::exchange(sums_[label], 0) / total;
      if (!out_.fractions.empty()) out_.fractions[row * sums_.size() + label] = fraction;
      if (fraction > best || (fraction == best && label < winner)) {
        best = fraction;
        winner = label;
      }
    }
    if (!out_.winners.empty()) out_.winners[row] = winner;
    if (!out_.novelty.empty())
      out_.novelty[row] = novelty(slots, std::span(distances_).first(slots.size()), best);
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
  std::size_t pitch_;  // no large power of two, which would map all trees to one set of the cache
  std::vector<Slot> ballots_, ballot_;
  std::vector<Node> reached_;  // by tree, for one query
  std::vector<std::uint32_t> consulted_;
  std::vector<double> sums_;  // by class; all 0 between queries
  std::vector<double> distances_, weights_;
  std::vector<std::uint32_t> table_, places_;
  std::vector<Slot> distinct_;
};

}  // namespace

std::uint64_t vote(const Forest& forest, const Rows& rows, const VotingRule& rule,
                   const VoteOutputs& outputs, Job& job) {
  check_can_answer(forest);
  const bool needs_classes = rule.lead != 0 || !outputs.winners.empty() ||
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
  for_each_block(forest.store().points(), rows, rule.lead != 0 ? std::min(rule.lead, trees) : trees,
                 job, std::cref(count_votes), kBallotsPerBlock / trees);
  return pairs;
}

}  // namespace hedgerow
