#include "forest/shape.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string>

namespace hedgerow {
namespace {

void check_size(std::size_t nodes) {
  if (nodes <= Shape::kMaxNodes) return;
  throw std::length_error("a tree can have at most " + std::to_string(Shape::kMaxNodes) +
                          " nodes; set max_nodes to learn on in fixed memory");
}

}  // namespace

Shape Shape::with_nodes(Indices parents, Indices examples, std::span<const NodeData> data) const {
  check_size(parents.size());
  Shape shape(full_count_, has_data_);
  shape.nodes_.resize(parents.size());
  for (Node node = 0; node < parents.size(); ++node) {
    if (node == 0 ? parents[0] != kNoNode : parents[node] >= node) {
      throw std::invalid_argument("the root must come first, and each parent before its children");
    }
    shape.nodes_[node] = {examples[node], parents[node], 0};
  }
  if (has_data_) {
    shape.data_.assign(data.begin(), data.end());
    shape.data_.resize(parents.size());
  }
  shape.lay_out_runs();
  return shape;
}

// Packs the runs, which the parents alone determine. Changes nothing if it throws.
void Shape::lay_out_runs() {
  std::vector<std::uint32_t> counts(size());
  for (Node node = 1; node < size(); ++node) ++counts[parent(node)];
  std::size_t total = 1;
  std::uint32_t most = 0;
  for (const std::uint32_t count : counts) {
    total += count + (count > 0 ? 1 : 0);
    most = std::max(most, count);
  }
  if (most > full_count_) throw std::invalid_argument("a node has more than max_children children");
  std::vector<Node> links(total);
  std::vector<Slot> slots(total);
  std::uint32_t next = 1;
  for (Node node = 0; node < size(); ++node) {
    Record& record = nodes_[node];
    const std::uint32_t inner = counts[node] > 0 ? 1 : 0;
    record.run = inner * next;
    next += counts[node] + inner;
    slots[record.run] = record.example;
    if (node == 0) continue;
    const std::uint32_t run = nodes_[record.parent].run;
    const std::uint32_t at = run + ++links[run];
    links[at] = node;
    slots[at] = record.example;
  }
  links_.swap(links);
  slots_.swap(slots);
  packed_ = total;
}

void Shape::make_room_for_child(Node parent) {
  const std::uint32_t used = links_[nodes_[parent].run] + 1;
  if (nodes_[parent].run >= packed_ && !std::has_single_bit(used)) return;
  // Packed runs take under two entries a node.
  if (links_.size() > 64 + 4 * size()) lay_out_runs();
  const std::size_t run = links_.size();
  const std::size_t end = run + std::bit_ceil(used + 1);
  make_room(slots_, end);
  grow_to(links_, end);
  slots_.resize(end);
  Record& record = nodes_[parent];
  std::copy_n(&links_[record.run], used, &links_[run]);
  std::copy_n(&slots_[record.run], used, &slots_[run]);
  slots_[run] = record.example;
  record.run = static_cast<std::uint32_t>(run);
}

void Shape::push_node(Node parent, Slot example, NodeData data) {
  const auto node = static_cast<Node>(size());
  check_size(size() + 1);
  make_room(nodes_, size() + 1);
  if (has_data_) make_room(data_, size() + 1);
  if (parent != kNoNode) {
    make_room_for_child(parent);
    const std::uint32_t run = nodes_[parent].run;
    const std::uint32_t at = run + ++links_[run];
    links_[at] = node;
    slots_[at] = example;
  }
  nodes_.push_back({example, parent, 0});
  if (has_data_) data_.push_back(data);
}

void Shape::pop_node() noexcept {
  if (size() > 1) {
    std::uint32_t& run = nodes_[nodes_.back().parent].run;
    if (--links_[run] == 0) run = 0;
  }
  nodes_.pop_back();
  if (has_data_) data_.pop_back();
}

void Shape::erase_leaf(Node leaf) noexcept {
  const auto link_to = [&](Node node) {
    const Indices siblings = children(parent(node));
    return &*std::ranges::lower_bound(siblings, node) - links_.data();
  };
  const std::ptrdiff_t at = link_to(leaf);
  std::uint32_t& run = nodes_[parent(leaf)].run;
  const std::ptrdiff_t end = run + links_[run] + 1;
  std::shift_left(links_.begin() + at, links_.begin() + end, 1);
  std::shift_left(slots_.begin() + at, slots_.begin() + end, 1);
  if (--links_[run] == 0) run = 0;
  for (Node node = leaf + 1; node < size(); ++node) {
    --links_[link_to(node)];
    if (parent(node) > leaf) --nodes_[node].parent;
  }
  for (auto next = twins_.upper_bound(leaf); next != twins_.end();) {
    auto entry = twins_.extract(next++);
    --entry.key();
    twins_.insert(std::move(entry));
  }
  nodes_.erase(nodes_.begin() + leaf);
  if (has_data_) data_.erase(data_.begin() + leaf);
}

std::size_t Shape::depth(Node node) const {
  std::size_t steps = 0;
  for (; node != 0; node = parent(node)) ++steps;
  return steps;
}

Indices Shape::twins(Node node) const {
  const auto found = twins_.find(node);
  return found == twins_.end() ? Indices() : found->second;
}

void Shape::push_twin(Node node, Slot example) {
  const auto found = twins_.find(node);
  if (found == twins_.end()) {
    twins_.emplace(node, std::vector{example});
  } else {
    found->second.push_back(example);
  }
}

void Shape::pop_twin(Node node) noexcept {
  const auto found = twins_.find(node);
  found->second.pop_back();
  if (found->second.empty()) twins_.erase(found);
}

void Shape::set(Node node, Slot example, NodeData data) noexcept {
  if (has_data_) data_[node] = data;
  Record& record = nodes_[node];
  if (record.example == example) return;
  record.example = slots_[record.run] = example;
  if (node == 0) return;
  const Indices siblings = children(record.parent);
  slots_[&*std::ranges::lower_bound(siblings, node) - links_.data()] = example;
}

void Shape::trim() {
  nodes_.shrink_to_fit();
  data_.shrink_to_fit();
  lay_out_runs();
}

std::size_t Shape::memory() const {
  constexpr std::size_t kMapEntry = sizeof(Twins::value_type) + 4 * sizeof(void*);
  std::size_t total = bytes_of(nodes_) + bytes_of(links_) + bytes_of(slots_) + bytes_of(data_);
  for (const auto& [node, slots] : twins_) total += kMapEntry + bytes_of(slots);
  return total;
}

}  // namespace hedgerow
