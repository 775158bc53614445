#pragma once

#include <algorithm>
#include <vector>

#include "forest/queries.hpp"

namespace hedgerow {

// When a vote among classes may end before the last tree.
struct StoppingRule {
  // Chosen on held-out training rows, as the fewest trees that cost next to no accuracy. The trees
  // of a small forest are more often wrong, and are quick to ask.
  static StoppingRule automatic(std::size_t examples) {
    return examples < 5000 ? StoppingRule{10, 6, true} : StoppingRule{7, 5, true};
  }

  std::size_t lead = 0;            // of one class over the next; 0 consults all trees
  std::size_t unanimous_lead = 0;  // in its place, while all trees agree
  // Fractions and explanations then hear all trees, but keep the winner of the early vote.
  bool is_for_winners = false;
};

// One tree's answer to one query.
struct Ballot {
  Slot slot;
  ScoreBounds score = {};
};

// The ballots of a block of queries, which knows when each vote is decided. Memory grows with the
// ballots that are cast, since most queries need few trees.
class BallotBox {
 public:
  static constexpr double kUnmeasured = -1;

  // The class with the most votes, those, and the next class's. None of the leader's scores is
  // above `own_highest`, and no other is below `others_lowest`.
  struct Standing {
    std::int64_t leader;
    std::uint32_t first, second;
    double own_highest, others_lowest;
  };

  // With `hears_all`, a vote that is decided still misses the other trees.
  BallotBox(std::size_t queries, std::size_t trees, const StoppingRule& rule, bool hears_all)
      : trees_(static_cast<std::uint32_t>(trees)),
        lead_(rule.lead == 0 ? trees_ + 1
                             : static_cast<std::uint32_t>(std::min(rule.lead, trees + 1))),
        unanimous_lead_(rule.lead == 0
                            ? lead_
                            : static_cast<std::uint32_t>(std::min(rule.unanimous_lead, trees + 1))),
        hears_all_(hears_all || rule.lead == 0),
        polls_(queries, {.deciders = trees_}) {
    entries_.reserve(queries * trees);
  }

  void cast(Query query, Ballot ballot, std::int64_t label) {
    Poll& poll = polls_[query];
    const auto [low, high] = ballot.score;
    entries_.push_back({ballot.slot, poll.last, low == high ? low : kUnmeasured});
    poll.scores = {std::min(poll.scores.low, low), std::max(poll.scores.high, high)};
    poll.last = static_cast<std::uint32_t>(entries_.size() - 1);
    const auto number = static_cast<std::uint32_t>(label);
    if (poll.cast++ == 0) poll.leader = number;
    if (number == poll.leader) {
      ++poll.first;
      poll.own_highest = std::max(poll.own_highest, high);
    } else {
      poll.others_lowest = std::min(poll.others_lowest, low);
      count_rival(query, number);
    }
    if (poll.cast < poll.deciders && short_by(poll) <= 0) poll.deciders = poll.cast;
  }

  // How many more trees the query is sure to need.
  std::size_t missing(Query query) const {
    const Poll& poll = polls_[query];
    const std::int64_t left = trees_ - poll.cast;
    return static_cast<std::size_t>(hears_all_ ? left
                                               : std::clamp<std::int64_t>(short_by(poll), 0, left));
  }
  // How many trees it took to decide the vote.
  std::size_t deciders(Query query) const { return polls_[query].deciders; }
  Standing standing(Query query) const {
    const Poll& poll = polls_[query];
    return {poll.leader, poll.first, poll.second, poll.own_highest, poll.others_lowest};
  }

  // Writes the query's ballots in the order cast, and returns their number. A score that is not
  // known exactly is kUnmeasured.
  std::size_t read(Query query, Slot* slots, double* scores) const {
    std::uint32_t at = polls_[query].last;
    for (std::size_t tree = polls_[query].cast; tree-- > 0; at = entries_[at].previous) {
      // The next queries' ballots from this tree follow.
      prefetch(&entries_[std::min<std::size_t>(at + 8, entries_.size() - 1)]);
      slots[tree] = entries_[at].slot;
      scores[tree] = entries_[at].score;
    }
    return polls_[query].cast;
  }

 private:
  struct Entry {
    Slot slot;
    std::uint32_t previous;  // the same query's
    double score;
  };
  struct Poll {
    std::uint32_t deciders;
    std::uint32_t cast = 0, last = 0;
    std::uint32_t leader = 0, first = 0, second = 0;  // a class, its votes, and the next one's
    std::uint32_t rivals = 0;
    ScoreBounds scores = {HUGE_VAL, 0};  // of all its ballots
    double own_highest = 0, others_lowest = HUGE_VAL;
  };
  struct Rival {
    std::uint32_t label, votes;
  };

  std::int64_t short_by(const Poll& poll) const {
    return std::int64_t{poll.second == 0 ? unanimous_lead_ : lead_} - (poll.first - poll.second);
  }

  void count_rival(Query query, std::uint32_t label) {
    Poll& poll = polls_[query];
    const auto place = [&](std::size_t rank) { return rank * polls_.size() + query; };
    std::size_t rank = 0;
    while (rank < poll.rivals && rivals_[place(rank)].label != label) ++rank;
    if (rank == poll.rivals) {
      grow_to(rivals_, ++poll.rivals * polls_.size());
      rivals_[place(rank)] = {label, 0};
    }
    Rival& rival = rivals_[place(rank)];
    if (++rival.votes > poll.first) {
      std::swap(rival.label, poll.leader);
      std::swap(rival.votes, poll.first);
      poll.own_highest = poll.scores.high;
      poll.others_lowest = poll.scores.low;
    }
    poll.second = std::max(poll.second, rival.votes);
  }

  std::uint32_t trees_, lead_, unanimous_lead_;
  bool hears_all_;
  std::vector<Poll> polls_;
  std::vector<Entry> entries_;
  std::vector<Rival> rivals_;  // [rank][query]: the classes with votes, but for the leader
};

}  // namespace hedgerow
