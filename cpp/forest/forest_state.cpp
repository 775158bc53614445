// A forest as flat arrays, and back. The arrays may come from a file, so none is trusted.
#include <numeric>
#include <stdexcept>
#include <string>

#include "forest/forest.hpp"

namespace hedgerow {
namespace {

void require(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(std::string("the forest is inconsistent: ") + rule);
}

void require_below(Indices values, std::size_t bound, const char* rule) {
  std::uint32_t highest = 0;
  for (const std::uint32_t value : values) highest = std::max(highest, value);
  require(values.empty() || highest < bound, rule);
}

}  // namespace

Structure Forest::structure(Indices examples) const {
  Structure out;
  std::vector<std::uint32_t> place(store_.slot_count());
  for (std::uint32_t i = 0; i < examples.size(); ++i) {
    place[examples[i]] = i;
    out.example_data.push_back(store_.data(examples[i]));
  }
  for (std::uint32_t tree = 0; tree < trees_.size(); ++tree) {
    const Shape& nodes = shape(tree);
    out.tree_sizes.push_back(static_cast<std::uint32_t>(nodes.size()));
    for (Node node = 0; node < nodes.size(); ++node) {
      out.parents.push_back(nodes.parent(node));
      out.examples.push_back(place[nodes.example(node)]);
      if (nodes.has_data()) out.node_data.push_back(nodes.data(node));
    }
    for (const auto& [node, twins] : nodes.twins()) {
      for (const Slot slot : twins) out.twins.insert(out.twins.end(), {tree, node, place[slot]});
    }
  }
  for (const Slot slot : replay_.slots()) out.replay.push_back(place[slot]);
  std::ranges::sort(out.replay);
  out.clock = clock_;
  out.is_seeding = is_seeding_;
  return out;
}

Forest::Forest(const Settings& settings, Metric metric, const ExampleViews& examples,
               const Structure& structure, History history, Job& job)
    : Forest(settings, examples.rows.dtype, examples.rows.columns, std::move(metric)) {
  set_history(std::move(history));
  const std::size_t count = examples.rows.count;
  const auto& data = structure.example_data;
  require(data.size() == count && examples.ids.numbers.size() == count,
          "each example needs an id and a time");
  require(
      std::ranges::adjacent_find(data, std::greater_equal(), &ExampleData::time) == data.end() &&
          (count == 0 || data.back().time < structure.clock) &&
          structure.clock < std::uint64_t{1} << 62U,
      "times must rise, up to the clock");
  check_values(examples.rows, examples.rows.dtype, job);
  check_targets(examples.targets, count, settings_.outputs, classes());
  store_.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (i % 1024 == 1023) job.checkpoint();
    require(store_.ids().find(examples.ids[i]) == kNoSlot, "two examples have one id");
    store_.add(examples.rows[i], examples.ids[i], examples.targets[i], data[i]);
  }
  restore_trees(structure, job);
}

Forest::Forest(const Settings& settings, ExampleStore store, const Structure& structure,
               History history, Job& job)
    : Forest(settings, store.points().layout().dtype, store.points().layout().columns) {
  set_history(std::move(history));
  store_ = std::move(store);
  restore_trees(structure, job);
}

void Forest::restore_trees(const Structure& structure, Job& job) {
  const std::size_t count = store_.size();
  const auto& sizes = structure.tree_sizes;
  const std::size_t nodes = std::accumulate(sizes.begin(), sizes.end(), std::size_t{0});
  require(sizes.size() == trees_.size() && structure.parents.size() == nodes &&
              structure.examples.size() == nodes &&
              structure.node_data.size() == (settings_.max_nodes != 0 ? nodes : 0),
          "the arrays of nodes must agree with the sizes of the trees");
  require_below(structure.examples, count, "a node names an example that is not there");
  require_below(structure.replay, count, "the replay sample names an example that is not there");
  std::size_t first = 0;
  for (std::size_t tree = 0; tree < trees_.size(); first += sizes[tree++]) {
    job.checkpoint();
    require(sizes[tree] > 0 || count == 0, "a tree is empty");
    require(settings_.max_nodes == 0 || sizes[tree] <= settings_.max_nodes,
            "a tree exceeds max_nodes");
    const auto part = [&](const auto& all) {
      return all.empty() ? std::span(all) : std::span(all).subspan(first, sizes[tree]);
    };
    trees_[tree] = Tree(shape(tree).with_nodes(part(structure.parents), part(structure.examples),
                                               part(structure.node_data)));
  }
  for (const Slot slot : structure.examples) store_.hold(slot);

  const auto& twins = structure.twins;
  require(twins.size() % 3 == 0 && (twins.empty() || settings_.task == Task::kRetrieval),
          "only retrieval has twins");
  for (std::size_t i = 0; i < twins.size(); i += 3) {
    require(twins[i] < sizes.size() && twins[i + 1] < sizes[twins[i]] && twins[i + 2] < count,
            "a twin is out of range");
    trees_[twins[i]].attach_twin(twins[i + 1], twins[i + 2]);
  }
  commit();
  if (settings_.task == Task::kRetrieval) graph_ = NeighborGraph(trees_, store_);

  require(structure.replay.size() <= settings_.replay &&
              (structure.replay.empty() || !structure.is_seeding) &&
              std::ranges::adjacent_find(structure.replay, std::greater_equal()) ==
                  structure.replay.end(),
          "the replay sample must be sorted, and within its size");
  replay_.reserve(structure.replay.size());
  for (const Slot slot : structure.replay) replay_.offer(store_, slot);

  is_seeding_ = structure.is_seeding;
  require(is_seeding_ ? count < settings_.roots() : count > 0,
          "seeding must end with one example for each tree");
  if (is_seeding_) replace_seeds(store_.slots());
  for (Slot slot = 0; slot < count; ++slot) {
    require(store_.holders(slot) > 1, "an example belongs to no tree");
    store_.release(slot);
  }
  clock_ = structure.clock;
  store_.refresh_screen(job);
  build_missing_tops();
}

void Forest::trim(Job& job) {
  // Rows that were dropped leave gaps in the store. Closing them costs a copy of the rest.
  if (store_.slot_count() - store_.size() <= store_.size() / 4) {
    for (Tree& tree : trees_) tree.trim();
    build_missing_tops();
    return;
  }
  const std::vector<Slot> examples = store_.slots_oldest_first();
  ExampleStore store(layout(), settings_.outputs);
  store.reserve(examples.size());
  for (const Slot slot : examples)
    store.add_copy(store_.points(), slot, store_.ids()[slot], store_.target(slot),
                   store_.data(slot));
  Forest packed(settings_, std::move(store), structure(examples), history_, job);
  packed.depth_ = depth_;
  *this = std::move(packed);
}

}  // namespace hedgerow
