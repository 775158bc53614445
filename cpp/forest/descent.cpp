#include "forest/descent.hpp"

namespace hedgerow {
namespace {

constexpr std::size_t kMostWalkers = 128;
constexpr std::uint32_t kLargeGroup = 32;
// A row takes about as long to load as this many pairs to compare.
constexpr std::size_t kPairsPerLoad = 16;
// Rows that must have been asked for after a group's own, for those to have arrived.
constexpr std::size_t kLeadRows = 8;
constexpr std::size_t kMostWanted = 192, kMostWantedByOne = 64, kGroupsAhead = 48;

// One descent, and the place for its answer.
struct Trip {
  const Tree& tree;
  Query query;
  Node* reached;
};

}  // namespace

void Descent::start(Indices queries, Node* reached) {
  order_.assign(queries.begin(), queries.end());
  grow_to(choices_, queries.size());
  grow_to(sorted_, queries.size());
  if (reached != nullptr) {
    for (const Query query : queries) reached[query] = 0;
  }
  large_.assign(1, {0, 0, static_cast<std::uint32_t>(queries.size())});
  small_.clear();
  wanted_.clear();
  current_ = {};
  queued_ = unchecked_ = checked_ = listed_ = served_ = loaded_ = 0;
}

// Each stage reads what the stage before it asked for in an earlier call, a step ago.
void Descent::look_ahead(const Shape& shape) {
  for (; listed_ < checked_ && wanted_.size() - loaded_ < kMostWanted; ++listed_) {
    Group& group = small_[listed_];
    const Indices slots = shape.around(group.node).slots;
    const Indices some = slots.first(std::min(slots.size(), kMostWantedByOne));
    comparer_.prefetch_norms(some);
    if (loads_at_once_) {
      comparer_.prefetch_rows(some);
      continue;
    }
    wanted_.insert(wanted_.end(), some.begin(), some.end());
    group.ready = wanted_.size() + kLeadRows;
  }
  // Groups at leaves are dropped, with no branch, since half of them are.
  for (; unchecked_ < queued_ && checked_ < served_ + kGroupsAhead; ++unchecked_) {
    const Group group = small_[checked_] = small_[unchecked_];
    shape.prefetch_around(group.node);
    checked_ += shape.is_leaf(group.node) ? 0 : 1;
  }
  queued_ = small_.size();
}

bool Descent::has_small_groups() const { return served_ < checked_ || unchecked_ < small_.size(); }

// Makes the next large group current. Failing that, waits for the next small one.
void Descent::take_up_a_group(const Shape& shape) {
  if (!large_.empty()) {
    const Group group = large_.back();
    large_.pop_back();
    if (shape.is_leaf(group.node)) return;
    comparer_.prefetch(shape.around(group.node).slots);
    current_ = {group, 0, 0};
    return;
  }
  if (served_ == listed_) return;
  Group& group = small_[served_];
  group.ready = std::min(group.ready, wanted_.size());
  if (group.ready <= loaded_) return;
  comparer_.prefetch_rows(Indices(wanted_).subspan(loaded_, group.ready - loaded_));
  loaded_ = group.ready;
}

bool Descent::next(const Shape& shape, Piece& piece) {
  while (current_.done + current_.size == current_.group.size || has_small_groups()) {
    // A few at a time, which spares the processor most of its guesses.
    if (listed_ - served_ < kGroupsAhead / 3 || small_[served_].ready > loaded_) look_ahead(shape);
    if (served_ < listed_ && small_[served_].ready <= loaded_) {
      // A small group needs pieces only if its node has very many children.
      piece = {small_[served_++], 0, 0};
      piece.size = piece.group.size;
      if (piece.size * shape.around(piece.group.node).size() <= pairs_per_piece_) {
        load_during(shape, piece);
        return true;
      }
      large_.push_back(piece.group);
    } else if (current_.done + current_.size < current_.group.size) {
      break;
    } else if (large_.empty() && !has_small_groups()) {
      return false;
    } else {
      take_up_a_group(shape);
    }
  }
  // Pieces keep the scores in cache and the job responsive, however many children there are.
  const std::size_t candidates = shape.around(current_.group.node).size();
  const std::size_t most = std::max<std::size_t>(pairs_per_piece_ / candidates / 4, 1) * 4;
  current_.done += current_.size;
  current_.size =
      static_cast<std::uint32_t>(std::min<std::size_t>(most, current_.group.size - current_.done));
  piece = current_;
  load_during(shape, piece);
  return true;
}

void Descent::load_during(const Shape& shape, const Piece& piece) {
  if (loaded_ == wanted_.size()) return;
  const std::size_t pairs = piece.size * shape.around(piece.group.node).size();
  const std::size_t rows = std::min(pairs / kPairsPerLoad, wanted_.size() - loaded_);
  comparer_.load_meanwhile(Indices(wanted_).subspan(loaded_, rows));
  loaded_ += rows;
}

// Sorts the group by choice, and queues each part that moves on.
void Descent::split(const Shape& shape, const Neighborhood& around, Group group, Node* reached) {
  Query* members = order_.data() + group.begin;
  const std::uint32_t* choices = choices_.data() + group.begin;
  if (reached != nullptr) {
    const Node* links = around.children - around.own;
    for (std::uint32_t i = 0; i < group.size; ++i) {
      const std::array<Node, 2> next{group.node, links[choices[i]]};
      reached[members[i]] = next[choices[i] >= around.own];
    }
  }
  const auto pass_on = [&](std::uint32_t choice, std::uint32_t first, std::uint32_t size) {
    if (choice < around.own) return;
    const Node child = around.children[choice - around.own];
    shape.prefetch_node(child);
    (size < kLargeGroup ? small_ : large_).push_back({child, group.begin + first, size});
  };
  if (group.size == 1) return pass_on(choices[0], 0, 1);

  // Only the candidates that were chosen are visited, and their counts are left at 0 again.
  if (starts_.size() < around.size()) {
    starts_.resize(around.size());
    open_.resize(around.size() + 1);
  }
  std::size_t chosen = 0;
  for (std::uint32_t i = 0; i < group.size; ++i) {
    const std::uint32_t choice = choices[i], rank = starts_[choice]++;
    sorted_[i] = {members[i], rank};
    open_[chosen] = choice;
    chosen += rank == 0 ? 1 : 0;
  }
  std::uint32_t end = 0;
  for (const std::uint32_t choice : Indices(open_).first(chosen)) {
    const std::uint32_t size = std::exchange(starts_[choice], end);
    pass_on(choice, end, size);
    end += size;
  }
  for (std::uint32_t i = 0; i < group.size; ++i)
    members[starts_[choices[i]] + sorted_[i].second] = sorted_[i].first;
  for (const std::uint32_t choice : Indices(open_).first(chosen)) starts_[choice] = 0;
}

Node Descent::run_one(const Shape& shape, Query query, Node node) {
  while (!shape.is_leaf(node)) {
    const Neighborhood around = shape.around(node);
    std::uint32_t choice = 0;
    comparer_.nearest({&query, 1}, around.slots, &choice);
    count_work(around.size());
    if (around[choice] == node) break;
    node = around[choice];
  }
  return node;
}

// Queries that each go their own way, in any trees. `*nodes[i]` is where one stands.
class Descent::Walkers {
 public:
  void add(const Trip& trip, Node node, bool goes_on) {
    shapes[count] = &trip.tree.shape();
    queries[count] = trip.query;
    nodes[count] = trip.reached;
    *trip.reached = node;
    trip.tree.shape().prefetch_node(node);
    count += goes_on ? 1 : 0;
  }
  void move(std::size_t from, std::size_t to) {
    shapes[to] = shapes[from];
    queries[to] = queries[from];
    nodes[to] = nodes[from];
  }

  std::array<const Shape*, kMostWalkers> shapes;
  std::array<Query, kMostWalkers> queries;
  std::array<Node*, kMostWalkers> nodes;
  std::size_t count = 0;
};

template <class TripAt>
void Descent::walk(std::size_t count, const TripAt& trip_at) {
  const Queries& queries = comparer_.queries();
  const NarrowRows rows = TreeTop::rows_of(queries.points());
  std::array<kernels::narrow::Walker, kMostWalkers> in_tops;
  std::array<std::size_t, kMostWalkers> which;
  Walkers walkers;
  for (std::size_t first = 0; first < count; first += kMostWalkers) {
    std::size_t fast = 0;
    for (std::size_t i = first; i < std::min(count, first + kMostWalkers); ++i) {
      const Trip trip = trip_at(i);
      if (uses_top(trip.tree)) {
        in_tops[fast] = trip.tree.top().start(queries.centered(trip.query), rows);
        which[fast++] = i;
      } else {
        walkers.add(trip, 0, true);
      }
    }
    if (fast > 0) queries.layout().isa->narrow.walk(in_tops.data(), fast, rows.width, rows.stride);
    for (std::size_t i = 0; i < fast; ++i) {
      const Trip trip = trip_at(which[i]);
      const TreeTop::End end = trip.tree.top().end(in_tops[i]);
      walkers.add(trip, end.node, end.is_final == 0);
    }
    count_work(fast * kernels::narrow::kMaxCandidates);
    finish(walkers);
  }
}

void Descent::run(const Tree& tree, Indices queries, Node* reached) {
  if (!uses_top(tree)) return run(tree.shape(), queries, reached);
  walk(queries.size(), [&](std::size_t i) { return Trip{tree, queries[i], reached + queries[i]}; });
}

void Descent::run_across(std::span<const Tree> trees, Query query, Node* reached) {
  walk(trees.size(), [&](std::size_t i) { return Trip{trees[i], query, reached + i}; });
}

// Takes all the walkers down a level at a time. No branch depends on where one has got to.
void Descent::finish(Walkers& walkers) {
  std::array<kernels::Run, kMostWalkers> runs;
  std::array<const Node*, kMostWalkers> links;
  std::array<std::uint32_t, kMostWalkers> choices, owns;
  const bool is_narrow = comparer_.is_narrow();
  for (std::size_t count = walkers.count; count > 0;) {
    std::size_t inner = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Shape& shape = *walkers.shapes[i];
      const Node node = *walkers.nodes[i];
      shape.prefetch_around(node);
      walkers.move(i, inner);
      inner += shape.is_leaf(node) ? 0 : 1;
    }
    std::size_t pairs = 0;
    for (std::size_t i = 0; i < inner; ++i) {
      const Neighborhood around = walkers.shapes[i]->around(*walkers.nodes[i]);
      runs[i] = {around.slots.data(), around.size()};
      links[i] = around.children - around.own;
      owns[i] = around.own;
      pairs += around.size();
    }
    if (is_narrow) {
      comparer_.nearest_in_runs({walkers.queries.data(), inner}, runs.data(), choices.data());
      count_work(pairs);
    } else {
      choose_in_turn({walkers.queries.data(), inner}, runs.data(), choices.data());
    }
    count = 0;
    for (std::size_t i = 0; i < inner; ++i) {
      const bool moves = choices[i] >= owns[i];
      const std::array<Node, 2> next{*walkers.nodes[i], links[i][choices[i]]};
      walkers.shapes[i]->prefetch_node(*walkers.nodes[i] = next[moves]);
      walkers.move(i, count);
      count += moves;
    }
  }
  walkers.count = 0;
}

void Descent::choose_in_turn(Indices queries, const kernels::Run* runs, std::uint32_t* choices) {
  for (std::size_t i = 0; i < queries.size(); ++i) {
    if (i + 1 < queries.size()) comparer_.prefetch({runs[i + 1].rows, runs[i + 1].count});
    comparer_.nearest(queries.subspan(i, 1), {runs[i].rows, runs[i].count}, &choices[i]);
    count_work(runs[i].count);
  }
}

}  // namespace hedgerow
