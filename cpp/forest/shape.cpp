#include "forest/shape.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string>

namespace hedgerow {
namespace {

std::uint32_t room_for(std::uint32_t children) {
  return children == 0 ? 0 : std::bit_ceil(children);
}

void check_size(std::size_t nodes) {
  if (nodes <= Shape::kMaxNodes) return;
  throw std::length_error("a tree can have at most " + std::to_string(Shape::kMaxNodes) +
                          " nodes; set max_nodes to learn on in fixed memory");
}

}  // namespace

Shape Shape::with_nodes(Indices parents, Indices examples,
                        std::span<const std::uint64_t> uses) const {
  check_size(parents.size());
  Shape shape(max_children_, timed_);
  shape.nodes_.resize(parents.size());
  for (Node node = 0; node < parents.size(); ++node) {
    const Node parent = parents[node];
    if (node == 0 ? parent != kNoNode : parent >= node) {
      throw std::invalid_argument("the root must come first, and each parent before its children");
    }
    shape.nodes_[node] = {examples[node], parent, 0, 0};
    if (node == 0) continue;
    if (shape.is_full(parent))
      throw std::invalid_argument("a node has more than max_children children");
    ++shape.nodes_[parent].count;
  }
  if (timed_) {
    shape.uses_.assign(uses.begin(), uses.end());
    shape.uses_.resize(parents.size());
  }
  shape.lay_out_links();
  return shape;
}

// Packs the runs of children, which `nodes_` alone determines.
void Shape::lay_out_links() {
  std::size_t total = 0;
  for (const Record& record : nodes_) total += room_for(record.count);
  std::vector<Node> packed(total);
  std::uint32_t next = 0;
  for (Node node = 0; node < nodes_.size(); ++node) {
    Record& record = nodes_[node];
    record.first = next;
    next += room_for(record.count);
    record.count = 0;
    if (node == 0) continue;
    Record& above = nodes_[record.parent];
    packed[above.first + above.count++] = node;
  }
  links_.swap(packed);
  abandoned_links_ = 0;
}

void Shape::make_room_for_child(Node parent) {
  Record& record = nodes_[parent];
  if (record.count < room_for(record.count)) return;
  if (abandoned_links_ > 64 + links_.size() / 4) lay_out_links();
  const std::size_t first = links_.size();
  grow_to(links_, first + room_for(record.count + 1));
  std::copy_n(links_.data() + record.first, record.count, links_.data() + first);
  abandoned_links_ += record.count;
  record.first = static_cast<std::uint32_t>(first);
}

void Shape::push_node(Node parent, Slot example, std::uint64_t time) {
  const auto node = static_cast<Node>(size());
  check_size(size() + 1);
  make_room(nodes_, size() + 1);
  if (timed_) make_room(uses_, size() + 1);
  if (parent != kNoNode) {
    make_room_for_child(parent);
    Record& above = nodes_[parent];
    links_[above.first + above.count++] = node;
  }
  nodes_.push_back({example, parent, 0, 0});
  if (timed_) uses_.push_back(time);
}

void Shape::pop_node() noexcept {
  if (size() > 1) --nodes_[nodes_.back().parent].count;
  nodes_.pop_back();
  if (timed_) uses_.pop_back();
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

void Shape::set(Node node, Slot example, std::uint64_t time) noexcept {
  nodes_[node].example = example;
  if (timed_) uses_[node] = time;
}

void Shape::trim() {
  nodes_.shrink_to_fit();
  uses_.shrink_to_fit();
  lay_out_links();
}

std::size_t Shape::memory() const {
  constexpr std::size_t kMapEntry = sizeof(Twins::value_type) + 4 * sizeof(void*);
  std::size_t total = bytes_of(nodes_) + bytes_of(links_) + bytes_of(uses_);
  for (const auto& [node, slots] : twins_) total += kMapEntry + bytes_of(slots);
  return total;
}

}  // namespace hedgerow
