#include "forest/tree_top.hpp"

#include <algorithm>
#include <array>
#include <exception>

namespace hedgerow {
namespace {

constexpr std::size_t kNever = ~std::size_t{0};

// How often a node is visited goes with the number of nodes below it.
std::vector<std::uint32_t> count_descendants(const Shape& shape) {
  std::vector<std::uint32_t> counts(shape.size());
  for (auto node = static_cast<Node>(shape.size()); node-- > 1;)
    counts[shape.parent(node)] += counts[node] + 1;
  return counts;
}

// The fewest descendants for which the budget lets a node have its children laid out.
std::size_t fewest_affordable(const Shape& shape, Indices descendants, std::size_t width,
                              std::size_t budget) {
  std::array<std::size_t, 256> costs{};
  for (Node node = 0; node < shape.size(); ++node) {
    if (descendants[node] == 0) continue;
    const auto children = static_cast<std::uint32_t>(shape.children(node).size());
    costs[std::min<std::size_t>(descendants[node], costs.size() - 1)] +=
        NarrowIndex::memory_for(children, width) + children * sizeof(TreeTop::End);
  }
  std::size_t fewest = kNever, total = 0;
  for (std::size_t count = costs.size() - 1; count > 0; --count) {
    total += costs[count];
    if (total > budget) break;
    fewest = count;
  }
  return fewest;
}

}  // namespace

bool TreeTop::suits(const Layout& layout) {
  return is_bytes(layout.dtype) && layout.metric.kind == Metric::Kind::kEuclidean &&
         layout.columns <= kernels::narrow::kMaxWidth;
}

NarrowRows TreeTop::rows_of(const Points& points) {
  const Layout& layout = points.layout();
  return {reinterpret_cast<const std::uint8_t*>(points.rows().row(0)), layout.stride,
          round_up(layout.columns, kernels::narrow::kWidthStep)};
}

NarrowIndex::Node TreeTop::find(Node node) const {
  const auto found =
      std::ranges::lower_bound(ends_, node, {}, [](End end) -> Node { return end.node; });
  if (found == ends_.end() || found->node != node) return NarrowIndex::kNone;
  return static_cast<NarrowIndex::Node>(found - ends_.begin());
}

void TreeTop::follow(const Shape& shape, const NarrowRows& rows, std::size_t budget,
                     std::size_t learned) noexcept {
  learned_since_build_ += learned;
  if (covered_ == 0) return;
  try {
    for (; covered_ < shape.size(); ++covered_) {
      const auto node = static_cast<Node>(covered_);
      const NarrowIndex::Node parent = find(shape.parent(node));
      if (parent == NarrowIndex::kNone || ends_[parent].is_final == 0) continue;
      make_room(ends_, ends_.size() + 1);
      index_.push(parent, shape.example(node), rows);
      ends_.push_back({node, 0});
    }
    if (memory() > budget) drop();
  } catch (const std::exception&) {
    drop();
  }
}

bool TreeTop::is_due(const Shape& shape) const {
  return shape.size() > size_at_build_ + size_at_build_ / 4 &&
         learned_since_build_ >= shape.size() / 5;
}

void TreeTop::build(const Shape& shape, std::uint32_t max_children, const NarrowRows& rows,
                    std::size_t budget) noexcept {
  drop();
  size_at_build_ = shape.size();
  learned_since_build_ = 0;
  try {
    const std::vector<std::uint32_t> descendants = count_descendants(shape);
    // The rest of the budget is room to grow.
    const std::size_t fewest = fewest_affordable(shape, descendants, rows.width, budget * 5 / 8);
    if (shape.empty() || descendants[0] < fewest) return;
    std::vector<Node> places(shape.size()), parents{NarrowIndex::kNone};
    std::vector<Slot> slots{shape.example(0)};
    ends_.push_back({0, 1});
    for (Node node = 1; node < shape.size(); ++node) {
      if (descendants[shape.parent(node)] < fewest) continue;
      places[node] = static_cast<Node>(parents.size());
      parents.push_back(places[shape.parent(node)]);
      slots.push_back(shape.example(node));
      ends_.push_back({node, descendants[node] >= fewest});
    }
    ends_.shrink_to_fit();
    index_ = NarrowIndex(max_children, parents, slots, rows);
    covered_ = shape.size();
  } catch (const std::exception&) {
    drop();
  }
}

void TreeTop::drop() noexcept {
  index_.wipe();
  index_ = NarrowIndex(0);
  ends_ = std::vector<End>();
  covered_ = size_at_build_ = 0;
}

}  // namespace hedgerow
