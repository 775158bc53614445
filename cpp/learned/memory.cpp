#include "learned/memory.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include "forest/asking.hpp"

namespace hedgerow::learned {
namespace {

std::span<const float> floats_of(const Points& points, Slot slot) {
  return {reinterpret_cast<const float*>(points.rows().row(slot)), points.layout().columns};
}

// Calls `visit(row, slot, distance)` with each row's nearest candidate, the first among equals.
template <class Visit>
void find_nearest(const Points& points, Indices candidates, const Rows& rows, Job& job,
                  const Visit& visit) {
  constexpr std::size_t kQueries = 64, kCandidatesPerDescent = 50;
  const auto search = [&](const QueryBlock& block) {
    Comparer comparer(block.queries);
    std::array<std::uint32_t, kQueries> choices{};
    for (std::size_t start = 0; start < block.all.size(); start += kQueries) {
      job.checkpoint();
      const Indices some = block.all.subspan(start, std::min(kQueries, block.all.size() - start));
      comparer.nearest(some, candidates, choices.data());
      for (std::size_t i = 0; i < some.size(); ++i) {
        const Slot slot = candidates[choices[i]];
        visit(block.which[some[i]], slot, comparer.distance(comparer.score(some[i], slot)));
      }
    }
  };
  for_each_block(points, rows, 1 + candidates.size() / kCandidatesPerDescent, job, search);
}

double distance(std::span<const float> a, std::span<const float> b) {
  double square = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const double gap = double{a[k]} - b[k];
    square += gap * gap;
  }
  return std::sqrt(square);
}

}  // namespace

Gathered::Gathered(const ExampleStore& store, Indices slots)
    : width(store.points().layout().columns) {
  for (const Slot slot : slots) {
    const auto point = floats_of(store.points(), slot);
    points.insert(points.end(), point.begin(), point.end());
    labels.push_back(store.label(slot));
    numbers.push_back(store.ids()[slot].key);
    texts.emplace_back(store.ids()[slot].text);
  }
}

Memory::Memory(const Forest& forest, std::span<const float> sketches, std::span<const bool> chosen,
               double copy_radius, double softmax_temperature)
    : radius(copy_radius),
      temperature(softmax_temperature),
      store_(forest.layout(), 0),
      sketches_(Layout(Dtype::kFloat32, kSketchWidth, {})) {
  const ExampleStore& nodes = forest.store();
  const Layout& layout = forest.layout();
  if (layout.dtype != Dtype::kFloat32 || layout.metric.kind != Metric::Kind::kEuclidean ||
      forest.classes() == 0 || forest.settings().replay != 0 ||
      forest.settings().max_children != 0) {
    throw std::invalid_argument(
        "the trees must be Euclidean, over float32, with classes, no replay and no child limit");
  }
  if (sketches.size() != nodes.size() * kSketchWidth || chosen.size() != nodes.size()) {
    throw std::invalid_argument("each example needs a sketch and a flag");
  }
  const std::vector<Slot> order = nodes.slots_oldest_first();
  for (std::size_t i = 0; i < order.size(); ++i) {
    const Embedded row{floats_of(nodes.points(), order[i]),
                       sketches.subspan(i * kSketchWidth, kSketchWidth), layout.columns};
    const Slot slot = add_node({nodes.ids()[order[i]], nodes.label(order[i]), row});
    roles_[slot].is_chosen = chosen[i];
  }
}

Slot Memory::put(const Example& example) {
  Slot slot = find(example.id);
  if (slot != kNoSlot) {
    store_.set_target(slot, {example.label});
    return slot;
  }
  sketches_.grow(store_.slot_count() + 1);
  grow_to(roles_, store_.slot_count() + 1);
  Job uninterrupted;
  store_.refresh_screen(uninterrupted);
  slot = store_.add({Dtype::kFloat32, example.row.points.data()}, example.id, {example.label}, {});
  sketches_.write(slot, {Dtype::kFloat32, example.row.sketches.data()});
  return slot;
}

void Memory::release_if_unused(Slot slot) {
  if (is_node(slot) || is_correction(slot)) return;
  store_.release(slot);
  sketches_.wipe(slot);
  roles_[slot] = {};
}

Slot Memory::add_node(const Example& example) {
  const Slot slot = put(example);
  if (!std::exchange(roles_[slot].is_node, true)) ++nodes_;
  return slot;
}

void Memory::drop_lost_nodes(const Forest& forest) {
  for (Slot slot = 0; nodes_ > forest.store().size() && slot < store_.slot_count(); ++slot) {
    if (!is_node(slot) || forest.store().ids().find(store_.ids()[slot]) != kNoSlot) continue;
    roles_[slot].is_node = false;
    --nodes_;
    release_if_unused(slot);
  }
}

void Memory::add_correction(const Example& example) {
  make_room(corrections_, corrections_.size() + 1);
  const Slot slot = put(example);
  roles_[slot].is_correction = true;
  corrections_.push_back(slot);
}

void Memory::drop_corrections(Indices slots) {
  bool has_dropped = false;
  for (const Slot slot : slots) {
    if (slot == kNoSlot || !std::exchange(roles_[slot].is_correction, false)) continue;
    release_if_unused(slot);
    has_dropped = true;
  }
  if (has_dropped) std::erase_if(corrections_, [&](Slot slot) { return !is_correction(slot); });
}

std::vector<Match> Memory::match(const Embedded& rows, std::span<const double> to_nodes,
                                 Job& job) const {
  std::vector<Match> matches(rows.size());
  if (corrections_.empty() || rows.sketches.empty()) return matches;
  if (!to_nodes.empty()) {
    const auto weigh = [&](std::size_t row, Slot slot, double gap) {
      const double ratio = to_nodes[row] > 0 ? gap / to_nodes[row] : HUGE_VAL;
      matches[row] = {slot, reach.limit > 0 && ratio <= reach.limit, gap, ratio};
    };
    find_nearest(store_.points(), corrections_, rows.point_rows(), job, weigh);
  }
  const double near = radius_among(radius, corrections_.size());
  const auto take_copy = [&](std::size_t row, Slot slot, double gap) {
    if (gap > near) return;
    matches[row] = {slot, true, distance(rows.part(row, 1).points, example(slot).row.points)};
  };
  const Rows sketches{Dtype::kFloat32, rows.sketches.data(), rows.size(), kSketchWidth};
  find_nearest(sketches_, corrections_, sketches, job, take_copy);
  return matches;
}

std::vector<Slot> Memory::slots(const Forest& forest) const {
  std::vector<Slot> all = forest.store().slots_oldest_first();
  for (Slot& slot : all) slot = of_node(forest, slot);
  std::ranges::copy_if(corrections_, std::back_inserter(all),
                       [&](Slot slot) { return !is_node(slot); });
  return all;
}

Example Memory::example(Slot slot) const {
  const auto point = floats_of(store_.points(), slot);
  return {
      store_.ids()[slot], store_.label(slot), {point, floats_of(sketches_, slot), point.size()}};
}

bool Memory::has_sketch(Slot slot, std::span<const float> sketch) const {
  return std::ranges::equal(floats_of(sketches_, slot), sketch);
}

std::size_t Memory::room(const Forest& forest) {
  const std::size_t limit = forest.settings().max_nodes;
  if (limit == 0) return std::numeric_limits<std::size_t>::max();
  std::size_t largest = 0;
  for (const Tree& tree : forest.trees()) largest = std::max(largest, tree.shape().size());
  return limit - largest;
}

}  // namespace hedgerow::learned
