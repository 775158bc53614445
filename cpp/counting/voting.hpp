#pragma once

#include <functional>

#include "counting/forest.hpp"

namespace hedgerow::counting {

// Writes the points of `count` rows from `begin` on. Calls for different workers may overlap.
using PointSource =
    std::function<void(std::size_t begin, std::size_t count, std::int8_t* points, int worker)>;

// All that a vote needs of some trees. It borrows them, and is valid until they change.
struct Ensemble {
  struct Member {
    Walker root;
    const Tally* tallies;
    std::size_t view;
    double trust;
  };

  // Throws std::invalid_argument if the forest has no examples.
  static Ensemble of(const Forest& forest);

  std::vector<Member> trees;
  std::size_t views, width;
  std::size_t table_stride;  // of the rows that the trees refer to
  std::size_t outputs;       // 0 for classes
  std::size_t label_limit;
  bool is_sharp;
  const kernels::narrow::Kernel* kernel;
};

// Each tree answers with the node that it reaches, at distance d. The node's mean target counts by
// w / (w + 2) / sqrt(d² + 1), where w is the weight of its rows, or in a sharp forest by
// 1 / (d² + 1)². That is multiplied by the trust in the tree.
struct VotingRule {
  // For classes: the label of each column of the answers. The winner is the first column with the
  // largest factor * (fraction + floor).
  std::span<const std::int32_t> labels = {};
  std::span<const double> factors = {};
  double floor = 0;
  // Stop once the winner leads the next class by this many trees' worth of the vote. 0 never stops.
  double lead = 0;
  // Then the winner needs a fifth of the vote on top of `lead`. The results other than winners
  // come from all the trees, except in a row where those would choose another winner.
  bool is_automatic = false;
  // All the results come from the trees that were consulted, also in an automatic vote.
  bool always_stops = false;
};

// Where the results go, row after row. Only those that are not empty are computed.
struct Votes {
  std::span<std::int64_t> winners = {};
  std::span<double> means = {};      // by column: fractions of the vote, or numbers
  std::span<double> spreads = {};    // for numbers: the root mean square distance from the mean
  std::span<double> distances = {};  // the harmonic mean over the trees
  // By tree, all or none. A tree that was not consulted has kNone, infinity and 0.
  std::span<Node> nodes = {};
  std::span<double> node_distances = {};
  std::span<double> node_weights = {};  // they sum to 1
  std::span<double> leads = {};  // with `winners`: over the next class, as a fraction of the vote
};

// The votes of a block of rows. A row's results depend on no other row. It is scratch space, so
// each thread needs its own.
class Count {
 public:
  // How many sums a row has. Throws std::invalid_argument unless the rule fits the trees.
  static std::size_t places(const Ensemble& ensemble, const VotingRule& rule);

  // Writes one view of the points of these rows.
  using ViewSource = std::function<void(std::size_t view, std::span<const std::uint32_t> rows)>;

  // The results go to the rows of `votes` from `begin` on. With a `source`, a view of the points is
  // asked for when a tree first needs it, and only for the rows that are still undecided.
  void run(const Ensemble& ensemble, const VotingRule& rule, std::span<const std::int8_t> points,
           const Votes& votes, std::size_t begin, const ViewSource& source = {});

 private:
  struct Totals {
    double weight, nearness, squares;
  };
  // What one tree says of some rows.
  struct Ballots {
    std::span<const std::uint32_t> rows;
    const Tally* const* tallies;
    const float *factors, *nearness;
    double trust;
  };
  struct Ranking {
    std::size_t winner;
    double lead;  // as a fraction of the vote
  };

  void count(bool stops);
  double needed_lead(std::size_t trees) const;
  void prepare(std::size_t view);
  void consult(std::size_t first, std::size_t last);
  void descend(std::span<const Ensemble::Member> trees, std::span<const std::uint32_t> rows,
               Node* nodes, std::int32_t* squares) const;
  void walk(std::size_t first, std::size_t last, std::span<const std::uint32_t> rows);
  template <bool IsRanked>
  void add(Ballots ballots);
  void lay_out_classes();
  Ranking rank(std::uint32_t row) const;
  void finish(std::uint32_t row, std::size_t consulted, Ranking ranking) const;

  const Ensemble* ensemble_ = nullptr;
  VotingRule rule_;
  Votes votes_;
  std::span<const std::int8_t> points_;
  std::size_t places_ = 0, begin_ = 0;
  std::vector<std::uint32_t> columns_;  // by place
  // For classes: a bit for each place that has a vote, by row, and for the two favored ones.
  std::vector<std::uint64_t> named_, favored_;
  const ViewSource* source_ = nullptr;
  std::vector<std::uint8_t> is_prepared_;  // by view
  std::vector<std::int32_t> norms_;
  std::vector<double> sums_;
  std::vector<Totals> totals_;
  std::vector<std::size_t> winners_;
  std::vector<std::uint32_t> open_;  // the rows that are still being counted
};

// Shares the rows among the job's threads, in blocks that suit a `Count` of that many places.
void in_blocks(const Ensemble& ensemble, std::size_t places, std::size_t rows, Job& job,
               const std::function<void(std::size_t begin, std::size_t count, int worker)>& body);

void vote(const Forest& forest, std::size_t rows, const PointSource& source, const VotingRule& rule,
          const Votes& votes, Job& job);

}  // namespace hedgerow::counting
