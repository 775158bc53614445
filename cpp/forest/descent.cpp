#include "forest/descent.hpp"

namespace hedgerow {
namespace {

constexpr std::size_t kMostWalkers = 128;

// One descent, and the place for its answer.
struct Trip {
  const Tree& tree;
  Query query;
  Node* reached;
};

}  // namespace

void Descent::start(const Shape& shape, Indices queries, Node* reached) {
  order_.assign(queries.begin(), queries.end());
  grow_to(choices_, queries.size());
  grow_to(sorted_, queries.size());
  pending_.clear();
  entered_ = left_ = 0;
  pass_on(shape, kNoNode, {0, 0, static_cast<std::uint32_t>(queries.size())}, reached);
}

bool Descent::next(const Shape& shape, Group& group) {
  while (entered_ - left_ < due_.size() && !pending_.empty()) {
    const Group& entering = due_[entered_++ % due_.size()] = pending_.back();
    pending_.pop_back();
    comparer_.prefetch(shape.around(entering.node).slots);
  }
  if (entered_ == left_) return false;
  group = due_[left_++ % due_.size()];
  return true;
}

// Settles the queries if they have arrived, and otherwise queues them.
void Descent::pass_on(const Shape& shape, Node from, Group group, Node* reached) {
  if (group.node == from || shape.is_leaf(group.node)) {
    for (const Query query : Indices(order_).subspan(group.begin, group.size))
      reached[query] = group.node;
  } else {
    shape.prefetch_around(group.node);
    pending_.push_back(group);
  }
}

// Sorts the group by choice, and passes each part on.
void Descent::split(const Shape& shape, const Neighborhood& around, Group group, Node* reached) {
  if (group.size == 1)
    return pass_on(shape, group.node, {around[choices_[0]], group.begin, 1}, reached);
  Query* members = order_.data() + group.begin;
  // Only the candidates that were chosen are visited, and their counts are left at 0 again.
  grow_to(starts_, around.size());
  grow_to(open_, around.size() + 1);
  std::size_t chosen = 0;
  for (std::uint32_t i = 0; i < group.size; ++i) {
    open_[chosen] = choices_[i];
    chosen += starts_[choices_[i]]++ == 0 ? 1 : 0;
  }
  std::uint32_t end = 0;
  for (const std::uint32_t c : Indices(open_).first(chosen)) {
    shape.prefetch_node(around[c]);
    end += std::exchange(starts_[c], end);
  }
  for (std::uint32_t i = 0; i < group.size; ++i) sorted_[starts_[choices_[i]]++] = members[i];
  std::copy_n(sorted_.data(), group.size, members);
  std::uint32_t begin = 0;
  for (const std::uint32_t c : Indices(open_).first(chosen)) {
    end = std::exchange(starts_[c], 0);
    pass_on(shape, group.node, {around[c], group.begin + begin, end - begin}, reached);
    begin = end;
  }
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
      if (uses_tops_ && trip.tree.top().covers(trip.tree.shape())) {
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
  if (!uses_tops_ || !tree.top().covers(tree.shape())) return run(tree.shape(), queries, reached);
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
