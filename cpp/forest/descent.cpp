#include "forest/descent.hpp"

#include <bit>

namespace hedgerow {
namespace {

constexpr std::size_t kNarrowBytes = 256;
constexpr std::size_t kMostAtOnce = std::size_t{1} << 16U;

// Scores are not negative, so their bits sort as they do, and integers need no branch.
std::uint32_t first_lowest(std::span<const double> scores) {
  auto lowest = std::bit_cast<std::uint64_t>(scores[0]);
  std::uint32_t where = 0;
  for (std::uint32_t i = 1; i < scores.size(); ++i) {
    const auto bits = std::bit_cast<std::uint64_t>(scores[i]);
    where += (i - where) * static_cast<std::uint32_t>(bits < lowest);
    lowest = std::min(lowest, bits);
  }
  return where;
}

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

void Descent::run_across(std::span<const Tree> trees, Query query, Node* reached) {
  grow_to(open_, trees.size());
  for (std::uint32_t tree = 0; tree < trees.size(); ++tree) {
    open_[tree] = tree;
    reached[tree] = 0;
  }
  for (std::size_t count = trees.size(); count > 0;) {
    std::size_t inner = 0;
    for (const std::uint32_t tree : Indices(open_).first(count)) {
      const Shape& shape = trees[tree].shape();
      shape.prefetch_around(reached[tree]);
      open_[inner] = tree;
      inner += shape.is_leaf(reached[tree]) ? 0 : 1;
    }
    grow_to(level_, inner);
    grow_to(choices_, inner);
    std::size_t pairs = 0;
    for (std::size_t i = 0; i < inner; ++i) {
      level_[i] = trees[open_[i]].shape().around(reached[open_[i]]);
      pairs += level_[i].size();
    }
    const auto level = std::span(level_).first(inner);
    if (comparer_.row_bytes() <= kNarrowBytes && comparer_.is_plain() && pairs <= kMostAtOnce) {
      choose_at_once(query, level, pairs);
    } else {
      choose_in_turn(query, level);
    }
    count = 0;
    for (std::size_t i = 0; i < inner; ++i) {
      const Node next = reached[open_[i]] = level[i][choices_[i]];
      trees[open_[i]].shape().prefetch_node(next);
      open_[count] = open_[i];
      count += next == level[i].node ? 0 : 1;
    }
  }
}

void Descent::choose_in_turn(Query query, std::span<const Neighborhood> level) {
  for (std::size_t i = 0; i < level.size(); ++i) {
    if (i + 1 < level.size()) comparer_.prefetch(level[i + 1].slots);
    comparer_.nearest({&query, 1}, level[i].slots, &choices_[i]);
    count_work(level[i].size());
  }
}

// A few narrow rows cost less than the call that compares them, so one call takes the whole level.
void Descent::choose_at_once(Query query, std::span<const Neighborhood> level, std::size_t pairs) {
  if (pairs == 0) return;
  grow_to(slots_, pairs);
  auto out = slots_.begin();
  for (const Neighborhood& around : level) out = std::ranges::copy(around.slots, out).out;
  const double* scores = comparer_.counted_scores(query, Indices(slots_).first(pairs));
  for (std::size_t i = 0; i < level.size(); scores += level[i++].size())
    choices_[i] = first_lowest({scores, level[i].size()});
  count_work(pairs);
}

}  // namespace hedgerow
