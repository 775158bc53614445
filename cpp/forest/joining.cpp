#include "forest/joining.hpp"

#include <algorithm>

namespace hedgerow {
namespace {

using Numbers = std::vector<std::uint32_t>;

void require(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(rule);
}

// Copies the trees of one structure, in order, into another that numbers its examples differently.
class TreeCopier {
 public:
  TreeCopier(const Structure& source, Numbers renumbered)
      : source_(source), renumbered_(std::move(renumbered)) {}

  bool is_done() const { return tree_ == source_.tree_sizes.size(); }

  void copy_next(Structure& out) {
    const auto& twins = source_.twins;
    for (; twin_ < twins.size() && twins[twin_] == tree_; twin_ += 3) {
      out.twins.insert(out.twins.end(), {static_cast<std::uint32_t>(out.tree_sizes.size()),
                                         twins.at(twin_ + 1), renumbered_.at(twins.at(twin_ + 2))});
    }
    out.tree_sizes.push_back(source_.tree_sizes[tree_++]);
    for (const std::size_t end = node_ + out.tree_sizes.back(); node_ < end; ++node_) {
      out.parents.push_back(source_.parents.at(node_));
      out.examples.push_back(renumbered_.at(source_.examples.at(node_)));
      if (!source_.node_data.empty()) out.node_data.push_back(source_.node_data.at(node_));
    }
  }

 private:
  const Structure& source_;
  Numbers renumbered_;
  std::size_t tree_ = 0, node_ = 0, twin_ = 0;
};

// Numbers the parts' examples by the first appearance of their ids, and then builds the forest.
class Merger {
 public:
  Merger(std::span<const MergePart> parts, std::size_t classes, Job& job)
      : parts_(parts), classes_(classes), job_(job) {
    for (std::size_t part = 0; part < parts.size(); ++part) add(part);
  }

  Forest build(const Settings& settings, const Layout& layout) const {
    Structure out;
    out.clock = starts_.back();
    out.is_seeding = std::ranges::all_of(structures_, &Structure::is_seeding);
    ExampleStore store(layout, settings.outputs);
    store.reserve(examples_.size());
    Numbers slots(examples_.size());
    for (std::size_t number = 0; number < examples_.size(); ++number) {
      if (number % 1024 == 1023) job_.checkpoint();
      const Example& example = examples_[number];
      // A seed that no tree took is needed only while the trees may be planted again.
      if (!example.in_tree && !example.in_sample && !out.is_seeding) continue;
      ExampleData data = store_of(example).data(example.slot);
      data.time += starts_[example.part];
      slots[number] = store.add_copy(store_of(example).points(), example.slot, id(example),
                                     target(example), data);
      if (example.in_sample && !example.in_tree) out.replay.push_back(slots[number]);
    }
    std::vector<TreeCopier> copiers;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      Numbers renumbered = numbers_[part];
      for (std::uint32_t& number : renumbered) number = slots[number];
      copiers.emplace_back(structures_[part], std::move(renumbered));
    }
    while (out.tree_sizes.size() < settings.trees) {
      job_.checkpoint();
      for (TreeCopier& copier : copiers) {
        if (!copier.is_done()) copier.copy_next(out);
      }
    }
    return {settings, std::move(store), out, history(), job_};
  }

 private:
  struct Example {
    std::size_t part;
    Slot slot;
    bool in_tree = false, in_sample = false;
  };

  const ExampleStore& store_of(const Example& example) const {
    return parts_[example.part].forest->store();
  }

  Id id(const Example& example) const {
    const Id own = store_of(example).ids()[example.slot];
    return own.is_text() ? own : Id{own.key + parts_[example.part].id_offset};
  }

  Target target(const Example& example) const {
    Target own = store_of(example).target(example.slot);
    if (classes_ != 0) own.label = parts_[example.part].labels[own.label];
    return own;
  }

  // A float32 forest holds a rounded copy of the row that a float64 forest holds whole.
  bool same_row(const Example& a, const Example& b) const {
    const auto is_single = [&](const Example& example) {
      return store_of(example).points().layout().dtype == Dtype::kFloat32;
    };
    const auto values = [&](const Example& example) {
      const Points& points = store_of(example).points();
      std::vector<double> row(points.layout().columns);
      points.layout().decode_doubles(points.rows().row(example.slot), row.data());
      if (is_single(a) || is_single(b)) {
        for (double& value : row) value = static_cast<float>(std::clamp(value, -1e38, 1e38));
      }
      return row;
    };
    return values(a) == values(b);
  }

  void add(std::size_t part) {
    const Forest& forest = *parts_[part].forest;
    const std::vector<Slot> slots = forest.store().slots_oldest_first();
    const Structure& structure = structures_.emplace_back(forest.structure(slots));
    starts_.push_back(starts_.back() + structure.clock);
    Numbers& numbers = numbers_.emplace_back();
    index_.grow(examples_.size() + slots.size());
    for (const Slot slot : slots) {
      if (numbers.size() % 1024 == 1023) job_.checkpoint();
      const Example example{part, slot};
      std::uint32_t number = index_.find(id(example));
      if (number == kNoSlot) {
        number = static_cast<std::uint32_t>(examples_.size());
        index_.insert(number, id(example));
        examples_.push_back(example);
      } else if (const Example& known = examples_[number]; !same_row(known, example)) {
        throw IdClash(known.part, part, slot, "rows");
      } else if (target(known) != target(example)) {
        throw IdClash(known.part, part, slot, "targets");
      }
      numbers.push_back(number);
    }
    for (const std::uint32_t own : structure.examples) examples_[numbers[own]].in_tree = true;
    for (std::size_t i = 2; i < structure.twins.size(); i += 3)
      examples_[numbers[structure.twins[i]]].in_tree = true;
    for (const std::uint32_t own : structure.replay) examples_[numbers[own]].in_sample = true;
  }

  bool share_an_example(std::size_t a, std::size_t b) const {
    std::vector<bool> in_a(examples_.size());
    for (const std::uint32_t number : numbers_[a]) in_a[number] = true;
    return std::ranges::any_of(numbers_[b], [&](std::uint32_t number) { return in_a[number]; });
  }

  // Forests that share an example and all their totals have learned the same rows: count them once.
  History history() const {
    std::vector<std::pair<std::size_t, History>> distinct;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      History own = parts_[part].forest->history();
      own.classes = own.classes.renumbered(parts_[part].labels, classes_);
      const auto is_same = [&](const auto& other) {
        return own.has_totals_of(other.second) && share_an_example(part, other.first);
      };
      if (std::ranges::none_of(distinct, is_same)) distinct.emplace_back(part, std::move(own));
    }
    History total = distinct[0].second;
    for (std::size_t i = 1; i < distinct.size(); ++i) total.append(distinct[i].second);
    return total;
  }

  std::span<const MergePart> parts_;
  std::size_t classes_;
  Job& job_;
  IdIndex index_;
  std::vector<Example> examples_;
  // By part.
  std::vector<Structure> structures_;
  std::vector<Numbers> numbers_;
  std::vector<std::uint64_t> starts_{0};
};

// The positions in the batch of the rows that one call would have kept as its replay sample.
std::vector<std::size_t> replay_sample(const Settings& settings, const Batch& batch,
                                       std::span<const bool> taken) {
  const Replay replay(settings.replay, settings.seed);
  std::vector<std::size_t> dropped;
  // The first rows are the trees' seeds, and are never offered to the sample.
  for (std::size_t i = settings.trees; settings.replay != 0 && i < batch.size(); ++i) {
    if (!taken[batch.row_at(i)]) dropped.push_back(i);
  }
  const std::size_t count = std::min(settings.replay, dropped.size());
  std::ranges::nth_element(dropped, dropped.begin() + static_cast<std::ptrdiff_t>(count), {},
                           [&](std::size_t i) { return replay.rank(batch.ids[batch.row_at(i)]); });
  dropped.resize(count);
  std::ranges::sort(dropped);
  return dropped;
}

}  // namespace

Forest merge_forests(std::span<const MergePart> parts, std::size_t classes, std::uint64_t seed,
                     Job& job) {
  require(!parts.empty(), "there must be a forest to merge");
  const Layout& first = parts[0].forest->layout();
  Settings settings = parts[0].forest->settings();
  settings.trees = settings.replay = 0;
  settings.seed = seed;
  Dtype dtype = first.dtype;
  for (const MergePart& part : parts) {
    const Forest& forest = *part.forest;
    const auto is_class = [&](std::int64_t label) {
      return static_cast<std::size_t>(label) < classes;
    };
    require(forest.layout().columns == first.columns &&
                forest.settings().outputs == settings.outputs &&
                part.labels.size() == forest.classes() && (classes == 0) == part.labels.empty() &&
                std::ranges::all_of(part.labels, is_class),
            "the forests must have the same columns and kind of target");
    settings.trees += forest.settings().trees;
    settings.replay += forest.settings().replay;
    const Dtype own = forest.layout().dtype;
    dtype = own == Dtype::kFloat64 ? own : widened(dtype, own);
  }
  return Merger(parts, classes, job).build(settings, Layout(dtype, first.columns, first.metric));
}

Forest join_tree_ranges(const Forest& empty, const Batch& batch, std::span<const Structure> ranges,
                        std::span<const bool> taken, History history, Job& job) {
  check_batch(batch, empty.store(), empty.classes(), job);
  require(!ranges.empty() && taken.size() == batch.rows.count, "the ranges must be of this table");
  // Each row took one tick of the clock, so an example's time is its position in the batch.
  std::vector<std::optional<ExampleData>> stored(batch.size());
  const std::vector<std::size_t> sample = replay_sample(empty.settings(), batch, taken);
  for (const std::size_t position : sample) stored[position] = {position};
  for (const Structure& range : ranges) {
    for (const ExampleData& data : range.example_data) stored.at(data.time) = data;
  }
  ExampleStore store(empty.layout(), empty.settings().outputs);
  store.reserve(std::ranges::count_if(stored, [](const auto& row) { return row.has_value(); }));
  Numbers slots(batch.size());
  for (std::size_t position = 0; position < batch.size(); ++position) {
    if (position % 1024 == 1023) job.checkpoint();
    const std::size_t row = batch.row_at(position);
    if (const auto& data = stored[position])
      slots[position] = store.add(batch.rows[row], batch.ids[row], batch.targets[row], *data);
  }
  Structure out;
  out.clock = ranges[0].clock;
  out.is_seeding = ranges[0].is_seeding;
  for (const std::size_t position : sample) out.replay.push_back(slots[position]);
  for (const Structure& range : ranges) {
    Numbers renumbered;
    for (const ExampleData& data : range.example_data) renumbered.push_back(slots[data.time]);
    for (TreeCopier copier(range, std::move(renumbered)); !copier.is_done();) copier.copy_next(out);
  }
  history.seen = batch.rows.count;
  return {empty.settings(), std::move(store), out, std::move(history), job};
}

Forest with_given_trees(const Forest& empty, const ExampleViews& examples,
                        std::span<const GivenTree> trees, Job& job) {
  const std::size_t count = examples.rows.count;
  check_targets(examples.targets, count, empty.settings().outputs, empty.classes());
  Structure structure;
  History history = empty.history();
  history.seen = structure.clock = count;
  for (std::size_t i = 0; i < count; ++i) {
    structure.example_data.push_back({i});
    history.classes.add(examples.targets[i].label);
  }
  for (const GivenTree& tree : trees) {
    structure.tree_sizes.push_back(static_cast<std::uint32_t>(tree.parents.size()));
    for (const std::int64_t parent : tree.parents)
      structure.parents.push_back(static_cast<Node>(parent));
    for (const std::int64_t example : tree.examples)
      structure.examples.push_back(static_cast<Slot>(example));
  }
  if (empty.settings().max_nodes != 0)
    structure.node_data.assign(structure.parents.size(), {uses::kProven});
  return {empty.settings(), empty.layout().metric, examples, structure, std::move(history), job};
}

}  // namespace hedgerow
