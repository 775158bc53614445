#include "counting/tree.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include "kernels/dispatch.hpp"
#include "support/buffer.hpp"
#include "support/random.hpp"

namespace hedgerow::counting {
namespace {

constexpr Node kNone = NarrowIndex::kNone;
// Below this, a float holds every multiple of an eighth.
constexpr float kLargestExactSum = 1U << 20U;

std::size_t class_of(const Examples& examples, Slot slot) {
  return static_cast<std::size_t>(examples.target(slot).label);
}

}  // namespace

Tree::Tree(const Rule& rule, const Examples& examples, std::span<const Node> parents,
           std::span<const Slot> slots, std::vector<Node> cells)
    : rule_(rule),
      index_(rule.max_children),
      tallies_(slots.size()),
      cells_(std::move(cells)),
      members_(slots.size()) {
  bool is_sound = parents.size() == slots.size() && cells_.size() == examples.size();
  for (Node node = 0; is_sound && node < slots.size(); ++node) {
    is_sound = slots[node] < cells_.size() && cells_[slots[node]] == node;
  }
  for (const Node cell : cells_) is_sound &= cell < slots.size();
  if (!is_sound) throw std::invalid_argument("the nodes and the cells of a tree disagree");
  index_ = NarrowIndex(rule.max_children, parents, slots, examples.in_view(rule.view));
  std::vector<std::uint32_t> sizes(slots.size());
  for (const Node cell : cells_) ++sizes[cell];
  for (Node node = 0; node < slots.size(); ++node) {
    members_[node].reserve(sizes[node]);
    grow_to(class_nodes_, class_of(examples, slots[node]) + 1);
  }
  recount_all(examples);
}

// Allocates nothing for a state that the tree has had before.
void Tree::recount_all(const Examples& examples) {
  std::ranges::fill(class_nodes_, 0);
  for (Node node = 0; node < size(); ++node) {
    tallies_[node].clear();
    members_[node].clear();
    if (index_.row(node) != kNone) ++class_nodes_[class_of(examples, index_.row(node))];
  }
  for (Slot slot = 0; slot < cells_.size(); ++slot) {
    if (cells_[slot] == kNone) continue;
    tallies_[cells_[slot]].add(examples.target(slot), rule_.fade);
    members_[cells_[slot]].push_back(slot);
  }
}

void Tree::recount(const Examples& examples, std::vector<Node>& nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  for (const Node node : nodes) {
    std::vector<Slot>& members = members_[node];
    std::erase_if(members, [&](Slot slot) { return cells_[slot] != node; });
    if (!std::ranges::is_sorted(members)) std::ranges::sort(members);
    tallies_[node].clear();
    for (const Slot slot : members) tallies_[node].add(examples.target(slot), rule_.fade);
  }
}

void Tree::recount_cells_of(const Examples& examples, std::span<const Slot> slots) {
  std::vector<Node> nodes(slots.size());
  std::ranges::transform(slots, nodes.begin(), [&](Slot slot) { return cells_[slot]; });
  recount(examples, nodes);
}

bool Tree::admits(const Target& target, std::optional<std::uint64_t> draw,
                  const Walker& walker) const {
  const Tally& tally = tallies_[walker.link];
  const bool is_right = target.values.empty() ? tally.is_led_by(target.label)
                                              : tally.squared_error(target.values) <=
                                                    rule_.tolerance * rule_.tolerance;
  if (is_right || walker.distance == 0) return false;
  const auto label = static_cast<std::size_t>(target.label);
  if (label >= class_nodes_.size() || class_nodes_[label] == 0) return true;
  return draw && Random(rule_.seed, *draw).uniform() < rule_.admit;
}

void Tree::set_cell(Slot slot, Node node) {
  if (learning_ != Learning::kGrowing) {
    if (slot < journal_.examples) journal_.cells.emplace_back(slot, cells_[slot]);
    if (node != kNone) members_[node].push_back(slot);
  }
  cells_[slot] = node;
}

void Tree::learn(const Examples& examples, Slot slot, std::optional<std::uint64_t> draw,
                 const Walker& walker) {
  const Target target = examples.target(slot);
  if (size() == 0 || admits(target, draw, walker)) {
    attach(examples, size() == 0 ? kNone : walker.link, slot);
    return;
  }
  tallies_[walker.link].add(target, rule_.fade);
  set_cell(slot, walker.link);
}

void Tree::attach(const Examples& examples, Node parent, Slot slot) {
  const auto node = static_cast<Node>(size());
  grow_to(tallies_, size() + 1);
  grow_to(members_, size() + 1);
  grow_to(class_nodes_, class_of(examples, slot) + 1);
  index_.push(parent, slot, examples.in_view(rule_.view));
  ++class_nodes_[class_of(examples, slot)];
  tallies_[node].add(examples.target(slot), rule_.fade);
  set_cell(slot, node);
  if (node != 0 && learning_ == Learning::kTakeOver) take_over(examples, node);
}

void Tree::isolate(const Examples& examples, Slot slot) {
  const NarrowRows rows = examples.in_view(rule_.view);
  const Node node = cells_[slot];
  if (index_.row(node) != slot || learning_ != Learning::kTakeOver) return;
  std::vector<Node> own{node}, children;
  // A full node would be no candidate of its own.
  for (index_.list_children(node, rows.width, children); children.size() + 1 < rule_.max_children;
       children.push_back(static_cast<Node>(size() - 1))) {
    std::pair<std::int32_t, Slot> nearest{std::numeric_limits<std::int32_t>::max(), kNone};
    each_member(node, [&](Slot other) {
      const std::int32_t distance = squared_distance(rows[other], rows[slot], rows.width);
      if (distance > 0 && !examples.have_same_target(other, slot)) {
        nearest = std::min(nearest, {distance, other});
      }
    });
    if (nearest.second == kNone) return;
    attach(examples, node, nearest.second);
    recount(examples, own);
  }
}

void Tree::list_subtree(Node top, std::size_t width, std::vector<Node>& out) const {
  std::size_t next = out.size();
  for (out.push_back(top); next < out.size(); ++next) index_.list_children(out[next], width, out);
}

// Otherwise one wrong label would answer alone for all the rows that lie nearest to it.
void Tree::take_over(const Examples& examples, Node node) {
  const NarrowRows rows = examples.in_view(rule_.view);
  const Node parent = index_.parent(node);
  const std::uint8_t* own = rows[index_.row(node)];
  std::vector<Node> rivals, cells, changed;
  index_.list_children(parent, rows.width, rivals);
  rivals.back() = parent;
  for (const Node rival : rivals) {
    cells.clear();
    if (rival != parent) list_subtree(rival, rows.width, cells);
    if (rival == parent && !index_.is_full(parent)) cells.push_back(parent);
    const std::uint8_t* theirs = rows[index_.row(rival)];
    for (const Node cell : cells) {
      const std::size_t before = members_[node].size();
      each_member(cell, [&](Slot slot) {
        if (slot != index_.row(cell) && squared_distance(rows[slot], own, rows.width) <
                                            squared_distance(rows[slot], theirs, rows.width)) {
          set_cell(slot, node);
        }
      });
      if (members_[node].size() > before) changed.push_back(cell);
    }
  }
  if (index_.is_full(parent)) {  // No walk ends there any more.
    const kernels::narrow::Kernel& kernel = kernels::active().narrow;
    std::array<std::int8_t, kernels::narrow::kMaxWidth> query{};
    each_member(parent, [&](Slot slot) {
      if (slot == index_.row(parent)) return;
      examples.copy_point(slot, rule_.view, rows.width, query.data());
      Walker walker = start(query.data(), kernel.query_norm(query.data(), rows.width), examples);
      kernel.walk(&walker, 1, rows.width, rows.stride);
      set_cell(slot, walker.link);
      changed.push_back(walker.link);
    });
    changed.push_back(parent);
  }
  changed.push_back(node);
  recount(examples, changed);
}

std::vector<Slot> Tree::remove(const Examples& examples, std::span<const Slot> slots) {
  const NarrowRows rows = examples.in_view(rule_.view);
  std::vector<Node> tops, changed;
  const bool can_subtract = rule_.fade == 1 && examples.has_exact_sums();
  for (const Slot slot : slots) {
    const Node cell = cells_[slot];
    set_cell(slot, kNone);
    if (index_.row(cell) == slot) {
      tops.push_back(cell);
    } else if (can_subtract && tallies_[cell].weight() < kLargestExactSum) {
      Target target = examples.target(slot);
      target.weight = -target.weight;
      tallies_[cell].add(target, 1);
    } else {
      changed.push_back(cell);
    }
  }
  recount(examples, changed);

  std::vector<Slot> orphans;
  std::ranges::sort(tops);
  if (!tops.empty() && tops[0] == 0) {
    for (Slot slot = 0; slot < cells_.size(); ++slot) {
      if (cells_[slot] != kNone) orphans.push_back(slot);
    }
    Tree empty(rule_);
    empty.begin(examples, learning_);
    empty.journal_.whole.push_back(std::move(*this));
    *this = std::move(empty);
    return orphans;
  }
  for (const Node top : tops) {
    const Node parent = index_.parent(top);
    Node above = parent;
    while (above != 0 && !std::ranges::binary_search(tops, above)) above = index_.parent(above);
    if (above != 0) continue;  // It went with a node above it.
    std::vector<Node> children;
    index_.list_children(parent, rows.width, children);
    journal_.children.emplace_back(parent, children);
    std::erase(children, top);
    index_.set_children(parent, children, rows);
    const std::size_t first = journal_.cut.size();
    list_subtree(top, rows.width, journal_.cut);
    for (const Node node : std::span(journal_.cut).subspan(first)) {
      each_member(node, [&](Slot slot) { orphans.push_back(slot); });
      members_[node].clear();
      --class_nodes_[class_of(examples, index_.row(node))];
    }
  }
  for (const Slot slot : orphans) set_cell(slot, kNone);
  std::ranges::sort(orphans);
  return orphans;
}

void Tree::begin(const Examples& examples, Learning learning) {
  make_room(cells_, examples.size());
  learning_ = learning;
  journal_.nodes = size();
  journal_.examples = cells_.size();
  cells_.resize(examples.size(), kNone);
}

void Tree::commit(const Examples& examples) noexcept {
  for (const Node node : journal_.cut) {
    index_.erase(node, examples.width());
    tallies_[node] = Tally();
    members_[node] = std::vector<Slot>();
  }
  journal_ = {};
}

// NOLINTNEXTLINE(bugprone-exception-escape): the tree has had room for all that it gets back.
void Tree::roll_back(const Examples& examples) noexcept {
  if (!journal_.whole.empty()) {
    Tree whole = std::move(journal_.whole.back());
    *this = std::move(whole);
  }
  const NarrowRows rows = examples.in_view(rule_.view);
  while (size() > journal_.nodes) index_.pop(rows);
  for (; !journal_.children.empty(); journal_.children.pop_back()) {
    index_.set_children(journal_.children.back().first, journal_.children.back().second, rows);
  }
  for (; !journal_.cells.empty(); journal_.cells.pop_back()) {
    cells_[journal_.cells.back().first] = journal_.cells.back().second;
  }
  cells_.resize(journal_.examples);
  tallies_.resize(size());
  members_.resize(size());
  journal_ = {};
  recount_all(examples);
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
                      bytes_of(class_nodes_) + bytes_of(members_);
  for (const std::vector<Slot>& members : members_) bytes += bytes_of(members);
  for (const Tally& tally : tallies_) bytes += tally.extra_memory();
  return bytes;
}

}  // namespace hedgerow::counting
