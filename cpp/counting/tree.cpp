#include "counting/tree.hpp"

#include <stdexcept>

#include "support/buffer.hpp"
#include "support/random.hpp"

namespace hedgerow::counting {
namespace {

constexpr Node kNone = NarrowIndex::kNone;

}  // namespace

Tree::Tree(const Rule& rule, const Examples& examples, std::span<const Node> parents,
           std::span<const Slot> slots, std::vector<Node> cells)
    : rule_(rule), index_(rule.max_children), tallies_(slots.size()), cells_(std::move(cells)) {
  bool is_sound = parents.size() == slots.size() && cells_.size() == examples.size();
  for (Node node = 0; is_sound && node < slots.size(); ++node) {
    is_sound = slots[node] < cells_.size() && cells_[slots[node]] == node;
  }
  for (const Node cell : cells_) is_sound &= cell == kNone || cell < slots.size();
  if (!is_sound) throw std::invalid_argument("the nodes and the cells of a tree disagree");
  index_ = NarrowIndex(rule.max_children, parents, slots, examples.in_view(rule.view));
  for (const Slot slot : slots) count_node_of(examples.target(slot));
  for (Slot slot = 0; slot < cells_.size(); ++slot) {
    if (cells_[slot] != kNone) tallies_[cells_[slot]].add(examples.target(slot), rule.fade);
  }
}

void Tree::count_node_of(const Target& target) {
  const auto label = static_cast<std::size_t>(target.label);
  grow_to(class_nodes_, label + 1);
  ++class_nodes_[label];
}

bool Tree::admits(Slot slot, const Target& target, const Walker& walker) const {
  const Tally& tally = tallies_[walker.link];
  const bool is_right = target.values.empty() ? tally.is_led_by(target.label)
                                              : tally.squared_error(target.values) <=
                                                    rule_.tolerance * rule_.tolerance;
  if (is_right || walker.distance == 0) return false;
  const auto label = static_cast<std::size_t>(target.label);
  if (label >= class_nodes_.size() || class_nodes_[label] == 0) return true;
  return Random(rule_.seed, slot).uniform() < rule_.admit;
}

void Tree::learn(const Examples& examples, Slot slot, const Walker& walker) {
  const Target target = examples.target(slot);
  Node node = size() == 0 ? kNone : walker.link;
  if (node == kNone || admits(slot, target, walker)) {
    make_room(tallies_, size() + 1);
    grow_to(class_nodes_, static_cast<std::size_t>(target.label) + 1);
    index_.push(node, slot, examples.in_view(rule_.view));
    node = static_cast<Node>(tallies_.size());
    tallies_.emplace_back();
    count_node_of(target);
  } else if (can_undo_ && node < old_size_) {
    overwritten_.emplace_back(node, tallies_[node]);
  }
  tallies_[node].add(target, rule_.fade);
  cells_[slot] = node;
}

void Tree::begin(const Examples& examples, bool can_undo) {
  can_undo_ = can_undo;
  old_size_ = size();
  old_examples_ = cells_.size();
  overwritten_.clear();
  make_room(cells_, examples.size());
  cells_.resize(examples.size(), kNone);
}

void Tree::roll_back(const Examples& examples) noexcept {
  for (; !overwritten_.empty(); overwritten_.pop_back()) {
    tallies_[overwritten_.back().first] = std::move(overwritten_.back().second);
  }
  while (size() > old_size_) {
    const Slot slot = index_.row(static_cast<Node>(size() - 1));
    --class_nodes_[static_cast<std::size_t>(examples.target(slot).label)];
    index_.pop(examples.in_view(rule_.view));
    tallies_.pop_back();
  }
  cells_.resize(old_examples_);
}

Tree Tree::without(std::span<const Slot> new_slots, const Examples& rest) const {
  std::vector<Node> new_nodes(size(), kNone), parents, cells(rest.size());
  std::vector<Slot> slots;
  for (Node node = 0; node < size(); ++node) {
    const Node parent = node == 0 ? kNone : new_nodes[index_.parent(node)];
    if (new_slots[index_.row(node)] == kNone || (node != 0 && parent == kNone)) continue;
    new_nodes[node] = static_cast<Node>(parents.size());
    parents.push_back(parent);
    slots.push_back(new_slots[index_.row(node)]);
  }
  for (Slot slot = 0; slot < cells_.size(); ++slot) {
    if (new_slots[slot] != kNone) cells[new_slots[slot]] = new_nodes[cells_[slot]];
  }
  return {rule_, rest, parents, slots, std::move(cells)};
}

Tree Tree::with_cells(const Examples& examples, std::vector<Node> cells) const {
  for (Node node = 0; node < size(); ++node) cells[index_.row(node)] = node;
  return {rule_, examples, parents(), slots(), std::move(cells)};
}

std::vector<Node> Tree::parents() const {
  std::vector<Node> result(size());
  for (Node node = 0; node < size(); ++node) result[node] = index_.parent(node);
  return result;
}

std::vector<Slot> Tree::slots() const {
  std::vector<Slot> result(size());
  for (Node node = 0; node < size(); ++node) result[node] = index_.row(node);
  return result;
}

std::size_t Tree::memory() const {
  std::size_t bytes = index_.memory() + bytes_of(tallies_) + bytes_of(cells_) +
                      bytes_of(class_nodes_) + bytes_of(overwritten_);
  for (const Tally& tally : tallies_) bytes += tally.extra_memory();
  return bytes;
}

}  // namespace hedgerow::counting
