#include "learned/answers.hpp"

#include <algorithm>
#include <stdexcept>

#include "forest/asking.hpp"
#include "learned/final_trees.hpp"
#include "learned/scores.hpp"
#include "support/pacer.hpp"

namespace hedgerow::learned {
namespace {

std::vector<Slot> examples_of(const Shape& shape) {
  std::vector<Slot> slots(shape.size());
  for (Node node = 0; node < shape.size(); ++node) slots[node] = shape.example(node);
  return slots;
}

std::vector<Match> find_matches(const Forest& forest, const Memory& memory, const Embedded& rows,
                                Job& job) {
  const bool has_reach = memory.reach.limit > 0 && !memory.corrections().empty();
  return has_reach ? Ballots(forest, memory, rows, job).matches : memory.match(rows, {}, job);
}

// Graded scores from one tree, whose own answer is all or nothing.
void grade(const Forest& forest, const Memory& memory, const Embedded& rows,
           std::span<const Match> matches, const VoteOutputs& out, Job& job) {
  const std::size_t classes = forest.classes();
  const auto measure = [&](const Gathered& some, std::span<double> table) {
    class_distances(rows.points, {some.points, some.labels, some.width}, classes, table, job);
  };
  measure({forest.store(), examples_of(forest.shape(0))}, out.fractions);
  const double reach = memory.reach.limit;
  if (reach > 0 && !memory.corrections().empty()) {
    std::vector<double> corrected(out.fractions.size());
    measure({memory.store(), memory.corrections()}, corrected);
    for (std::size_t i = 0; i < corrected.size(); ++i) {
      out.fractions[i] = std::min(out.fractions[i], corrected[i] / reach);
    }
  }
  Pacer pacer(job);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    pacer.step(classes);
    const auto own = out.fractions.subspan(row * classes, classes);
    const auto winner = static_cast<std::size_t>(out.winners[row]);
    if (matches[row].answers) {
      own[winner] = std::min(own[winner], matches[row].distance / (reach > 0 ? reach : 1));
    }
    to_probabilities(own, winner, memory.temperature);
  }
}

template <class T>
void fill_row(std::span<T> table, std::size_t row, std::size_t width, T value) {
  if (!table.empty()) std::ranges::fill(table.subspan(row * width, width), value);
}

}  // namespace

Ballots::Ballots(const Forest& forest, const Memory& memory, const Embedded& rows, Job& job)
    : slots(rows.size() * forest.settings().trees) {
  const std::size_t trees = forest.settings().trees;
  std::vector<double> distances(slots.size()), weights(slots.size()), to_nodes(rows.size());
  vote(forest, rows.point_rows(), {}, {.slots = slots, .distances = distances, .weights = weights},
       job);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    to_nodes[row] = std::ranges::min(std::span(distances).subspan(row * trees, trees));
  }
  matches = memory.match(rows, to_nodes, job);
}

void answer(const Forest& forest, const Memory& memory, const Embedded& rows,
            const VoteOutputs& outputs, Job& job) {
  const std::size_t trees = forest.settings().trees, classes = forest.classes();
  std::vector<std::int64_t> winners(outputs.winners.empty() ? rows.size() : 0);
  VoteOutputs out = outputs;
  if (out.winners.empty()) out.winners = winners;
  vote(forest, rows.point_rows(), {}, out, job);
  for (Slot& slot : out.slots) slot = memory.of_node(forest, slot);
  const std::vector<Match> matches = find_matches(forest, memory, rows, job);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Match& match = matches[row];
    if (!match.answers) continue;
    out.winners[row] = memory.store().label(match.slot);
    fill_row(out.novelty, row, 1, match.distance);
    fill_row(out.slots, row, trees, match.slot);
    fill_row(out.distances, row, trees, match.distance);
    fill_row(out.weights, row, trees, 1 / static_cast<double>(trees));
    fill_row(out.fractions, row, classes, 0.0);
    fill_row(out.fractions, row * classes + static_cast<std::size_t>(out.winners[row]), 1, 1.0);
  }
  if (trees == 1 && !out.fractions.empty()) grade(forest, memory, rows, matches, out, job);
}

Node descend_one(const Forest& forest, std::size_t tree, const Embedded& row, Job& job) {
  std::int64_t node = 0;
  query_tree(forest, tree, row.part(0, 1).point_rows(), job, {&node, 1}, {});
  return static_cast<Node>(node);
}

std::vector<Slot> decision_path(const Forest& forest, const Memory& memory, std::size_t tree,
                                const Embedded& row, Job& job) {
  if (row.size() != 1) throw std::invalid_argument("a path is that of one row");
  const Match match = find_matches(forest, memory, row, job)[0];
  const Shape& shape = forest.shape(tree);
  Node end = descend_one(forest, tree, match.answers ? memory.example(match.slot).row : row, job);
  std::vector<Slot> path;
  if (match.answers) {
    const std::vector<Slot> examples = examples_of(shape);
    const Slot own = forest.store().ids().find(memory.store().ids()[match.slot]);
    // An example that was relabeled can have two nodes.
    if (const auto last = std::find(examples.rbegin(), examples.rend(), own);
        last != examples.rend()) {
      end = static_cast<Node>(examples.rend() - last - 1);
    } else {
      path.push_back(match.slot);
    }
  }
  for (Node node = end; node != kNoNode; node = shape.parent(node)) {
    path.push_back(memory.of_node(forest, shape.example(node)));
  }
  std::ranges::reverse(path);
  return path;
}

Forest with_leaves(const Forest& forest, const Memory& memory, Job& job) {
  const Indices corrections = memory.corrections();
  const Gathered leaves(memory.store(), corrections);
  std::vector<std::int64_t> reached(corrections.size());
  std::vector<TreeNodes> trees;
  for (std::size_t tree = 0; tree < forest.trees().size() && forest.store().size() > 0; ++tree) {
    query_tree(forest, tree, leaves.views().rows, job, reached, {});
    TreeNodes& nodes = trees.emplace_back(top_of(forest.shape(tree), forest.shape(tree).size()));
    std::vector<bool> is_held(memory.store().slot_count());
    for (std::int64_t& slot : nodes.rows) {
      slot = memory.of_node(forest, static_cast<Slot>(slot));
      is_held[static_cast<std::size_t>(slot)] = true;
    }
    for (std::size_t i = 0; i < corrections.size(); ++i) {
      if (is_held[corrections[i]]) continue;
      nodes.rows.push_back(corrections[i]);
      nodes.parent.push_back(reached[i]);
    }
  }
  const Gathered examples(memory.store(), number_examples(trees));
  return forest_of(forest.settings(), forest.classes(), examples.views(), trees, job);
}

NodeTable::NodeTable(const Forest& forest) {
  check_can_answer(forest);
  for (const Tree& tree : forest.trees()) {
    for (Node node = 0; node < tree.shape().size(); ++node) {
      if (tree.shape().is_leaf(node)) continue;
      const std::size_t level = tree.shape().depth(node);
      grow_to(widths, level + 1);
      widths[level] = std::max(widths[level], tree.shape().around(node).size());
    }
  }
  const std::size_t widest = widths.empty() ? 1 : std::ranges::max(widths);
  for (const Tree& tree : forest.trees()) {
    const std::int64_t root = roots.emplace_back(std::ssize(examples));
    for (Node node = 0; node < tree.shape().size(); ++node) {
      examples.push_back(tree.shape().example(node));
      neighborhoods.push_back(root + node);
      for (const Node child : tree.shape().children(node)) neighborhoods.push_back(root + child);
      neighborhoods.resize(examples.size() * widest, root + node);
    }
  }
}

}  // namespace hedgerow::learned
