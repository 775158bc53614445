#include "counting/forest.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>
#include <unordered_map>

#include "kernels/dispatch.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace hedgerow::counting {
namespace {

// A tree's rows depend on each other, so several trees learn side by side and overlap their loads.
constexpr std::size_t kGroup = 8;
// So many of a class's first rows get a cell of their own.
constexpr std::size_t kFirstOfClass = 16;
// Descents that are worth a thread.
constexpr std::size_t kWorkPerThread = 2000;
// A tree whose counts fade is grown from so many of the newest examples.
constexpr std::size_t kMostFading = 3000;

// The examples before this one are counted in the root, where they fade without a descent.
std::size_t first_to_descend(const Rule& rule, std::size_t examples) {
  return rule.fade == 1 ? 0 : examples - std::min(examples, kMostFading);
}

}  // namespace

Forest::Forest(Examples examples, std::span<const Rule> rules)
    : examples_(std::move(examples)), kernel_(&kernels::active().narrow) {
  const auto is_sound = [&](const Rule& rule) {
    return rule.view < examples_.views() && rule.max_children >= 1 &&
           rule.max_children <= NarrowIndex::kMaxChildren && rule.admit >= 0 && rule.admit <= 1 &&
           rule.fade > 0 && rule.fade <= 1 && rule.tolerance >= 0;
  };
  if (rules.empty() || rules.size() > kMaxTrees || !std::ranges::all_of(rules, is_sound)) {
    throw std::invalid_argument("the trees' rules are out of range");
  }
  trees_.reserve(rules.size());
  for (const Rule& rule : rules) trees_.emplace_back(rule);
  note_labels(examples_.labels());
}

Forest::Forest(Examples examples, std::span<const Rule> rules, Job& job)
    : Forest(std::move(examples), rules) {
  grow(job);
}

Forest::Forest(Examples examples, std::span<const Rule> rules, const Structure& structure, Job& job)
    : Forest(std::move(examples), rules) {
  const std::size_t rows = examples_.size();
  std::vector<std::size_t> starts{0};
  for (const std::uint32_t size : structure.sizes) starts.push_back(starts.back() + size);
  if (structure.sizes.size() != trees_.size() || structure.parents.size() != starts.back() ||
      structure.slots.size() != starts.back() || structure.cells.size() != trees_.size() * rows) {
    throw std::invalid_argument("the arrays of the trees have sizes that disagree");
  }
  parallel_for(job, trees_.size(), [&](std::size_t t, int) {
    const auto cells = structure.cells.subspan(t * rows, rows);
    trees_[t] =
        Tree(rules[t], examples_, structure.parents.subspan(starts[t], structure.sizes[t]),
             structure.slots.subspan(starts[t], structure.sizes[t]), {cells.begin(), cells.end()});
  });
}

void Forest::note_labels(std::span<const std::int32_t> labels) {
  for (const auto label : labels) {
    label_limit_ = std::max(label_limit_, static_cast<std::size_t>(label) + 1);
  }
}

template <class Action>
void Forest::in_groups(std::size_t rows, Job& job, const Action& action) {
  const std::size_t count = trees_.size();
  const std::size_t workers = std::clamp<std::size_t>(rows * count / kWorkPerThread, 1,
                                                      static_cast<std::size_t>(job.threads()));
  const std::size_t share = (count + workers - 1) / workers, turns = (share + kGroup - 1) / kGroup;
  const std::size_t size = (share + turns - 1) / turns;
  parallel_for(
      job, (count + size - 1) / size,
      [&](std::size_t group, int) {
        action(std::span(trees_).subspan(group * size, std::min(size, count - group * size)));
      },
      static_cast<int>(workers));
}

inline void Forest::settle(Tree& tree, Slot slot, const Walker& end, std::size_t step,
                           const Lesson& lesson) {
  if (lesson.is_test) {
    trust_.note(step, static_cast<std::size_t>(&tree - trees_.data()), tree.tally(end.link),
                end.distance, examples_.target(slot));
  }
  const std::uint64_t draw = lesson.first_draw ? *lesson.first_draw + step : slot;
  const bool is_correction = std::ranges::binary_search(lesson.corrections, step);
  tree.learn(examples_, slot, is_correction ? std::nullopt : std::optional(draw), end);
  if (std::ranges::binary_search(lesson.firsts, step)) tree.isolate(examples_, slot);
}

void Forest::teach(std::span<Tree> group, std::span<const std::span<const Slot>> orders,
                   const Lesson& lesson, Job& job) {
  constexpr std::size_t kAhead = 4, kStepsPerCheck = 512;
  const std::size_t width = examples_.width();
  std::array<std::array<std::int8_t, kernels::narrow::kMaxWidth>, kGroup> queries{};
  std::array<Walker, kGroup> walkers{};
  std::array<std::size_t, kGroup> members{};
  const std::size_t steps = std::ranges::max(orders, {}, &std::span<const Slot>::size).size();
  for (std::size_t step = 0; step < steps; ++step) {
    std::size_t count = 0;
    for (std::size_t t = 0; t < group.size(); ++t) {
      if (step >= orders[t].size()) continue;
      Tree& tree = group[t];
      if (step + kAhead < orders[t].size()) {
        examples_.prefetch(orders[t][step + kAhead], tree.rule().view);
        tree.prefetch_cell(orders[t][step + kAhead]);
      }
      if (tree.size() == 0) {
        tree.learn(examples_, orders[t][step], 0, {});
        continue;
      }
      std::int8_t* query = queries[count].data();
      examples_.copy_point(orders[t][step], tree.rule().view, width, query);
      walkers[count] = tree.start(query, kernel_->query_norm(query, width), examples_);
      members[count++] = t;
    }
    kernel_->walk(walkers.data(), count, width, examples_.stride());
    for (std::size_t i = 0; i < count; ++i) prefetch(&group[members[i]].tally(walkers[i].link));
    for (std::size_t i = 0; i < count; ++i) {
      settle(group[members[i]], orders[members[i]][step], walkers[i], step, lesson);
    }
    if ((step + 1) % kStepsPerCheck == 0) {
      job.advance(kStepsPerCheck * group.size());
      job.checkpoint();
    }
  }
}

// Early rows were counted in cells that later nodes have since divided, so they descend again. The
// counts are then summed in the examples' order, as they are when a forest is restored.
void Forest::recount(Tree& tree, Job& job) const {
  using namespace kernels::narrow;
  const std::size_t width = examples_.width();
  std::vector<Node> cells(examples_.size());
  std::vector<std::int8_t> queries(kMaxWalkers * width);
  std::array<Walker, kMaxWalkers> walkers{};
  for (std::size_t begin = first_to_descend(tree.rule(), cells.size()); begin < cells.size();
       begin += kMaxWalkers) {
    const std::size_t count = std::min(kMaxWalkers, cells.size() - begin);
    for (std::size_t i = 0; i < count; ++i) {
      std::int8_t* query = &queries[i * width];
      examples_.copy_point(static_cast<Slot>(begin + i), tree.rule().view, width, query);
      walkers[i] = tree.start(query, 0, examples_);  // The distance is of no use here.
    }
    kernel_->walk(walkers.data(), count, width, examples_.stride());
    for (std::size_t i = 0; i < count; ++i) cells[begin + i] = walkers[i].link;
    job.checkpoint();
  }
  tree = tree.with_cells(examples_, std::move(cells));
}

void Forest::grow(Job& job) {
  in_groups(examples_.size(), job, [&](std::span<Tree> group) {
    std::vector<Order> orders(group.size());
    for (std::size_t t = 0; t < group.size(); ++t) {
      group[t].begin(examples_, Learning::kGrowing);
      const std::size_t first = first_to_descend(group[t].rule(), examples_.size());
      orders[t].resize(examples_.size() - first);
      std::iota(orders[t].begin(), orders[t].end(), static_cast<Slot>(first));
      if (group[t].rule().fade == 1) Random(~group[t].rule().seed).shuffle(std::span(orders[t]));
      job.checkpoint();
    }
    teach(group, std::vector<std::span<const Slot>>(orders.begin(), orders.end()), {}, job);
    for (Tree& tree : group) recount(tree, job);
  });
}

void Forest::relearn(std::span<Tree> group, std::span<const Slot> removed, std::size_t kept,
                     Job& job) {
  std::vector<Order> orders(group.size());
  for (std::size_t t = 0; t < group.size(); ++t) {
    orders[t] = group[t].remove(examples_, removed);
    if (group[t].rule().fade == 1) Random(~group[t].rule().seed).shuffle(std::span(orders[t]));
  }
  teach(group, std::vector<std::span<const Slot>>(orders.begin(), orders.end()),
        {.first_draw = kept}, job);
  for (std::size_t t = 0; t < group.size(); ++t) group[t].recount_cells_of(examples_, orders[t]);
}

Forest::Order Forest::firsts_of_classes(std::span<const Slot> removed, const Batch& batch) const {
  Order firsts;
  std::unordered_map<std::int32_t, std::size_t> more, fewer;
  for (const Slot slot : removed) ++fewer[examples_.target(slot).label];
  for (Slot row = 0; row < batch.labels.size(); ++row) {
    const std::int32_t label = batch.labels[row];
    const std::size_t before = examples_.count(label) - (removed.empty() ? 0 : fewer[label]);
    if (before < kFirstOfClass && before + more[label]++ < kFirstOfClass) firsts.push_back(row);
  }
  return firsts;
}

// `action(lesson)` changes the trees, with the batch already among the examples.
template <class Action>
void Forest::change(std::span<const Slot> removed, const Batch& batch,
                    std::span<const Slot> corrections, Job& job, const Action& action) {
  const std::size_t first = examples_.size(), kept = examples_.count() - removed.size();
  trust_.begin(batch.size());
  const Order firsts = firsts_of_classes(removed, batch);
  examples_.append(batch);
  std::size_t begun = 0;
  try {
    for (; begun < trees_.size(); ++begun) {
      // In a stream that drifts, a miss may be news. The trees with the finest cells or the
      // shortest memory follow it at once, and are trusted only while that pays.
      const Rule& rule = trees_[begun].rule();
      const bool follows = trust_.is_active() && (rule.admit == 1 || rule.fade < 1);
      trees_[begun].begin(examples_, follows ? Learning::kStartFresh : Learning::kTakeOver);
    }
    action(Lesson{kept, corrections, firsts, trust_.is_active()});
    corrections_.update(examples_, removed, static_cast<Slot>(first), corrections, job);
  } catch (...) {
    for (std::size_t t = 0; t < begun; ++t) trees_[t].roll_back(examples_);
    examples_.truncate(first);
    throw;
  }
  for (Tree& tree : trees_) tree.commit(examples_);
  for (const Slot slot : removed) examples_.erase(slot);
  note_labels(batch.labels);
  trust_.commit();
}

void Forest::update(std::span<const Slot> removed, const Batch& batch,
                    std::span<const Slot> corrections, Job& job) {
  if (std::ranges::adjacent_find(removed, std::greater_equal()) != removed.end() ||
      !std::ranges::all_of(removed, [&](Slot slot) { return examples_.holds(slot); })) {
    throw std::invalid_argument("there is no such example, or the slots do not rise");
  }
  const std::size_t kept = examples_.count() - removed.size();
  Order order(batch.size());
  std::iota(order.begin(), order.end(), static_cast<Slot>(examples_.size()));
  std::array<std::span<const Slot>, kGroup> orders;
  orders.fill(order);
  change(removed, batch, corrections, job, [&](const Lesson& lesson) {
    in_groups(order.size() + removed.size(), job, [&](std::span<Tree> group) {
      if (!removed.empty()) relearn(group, removed, kept, job);
      teach(group, std::span(orders).first(group.size()), lesson, job);
    });
  });
}

void Forest::learn_one(const Batch& row, std::span<const Walker> ends) {
  Job job;
  if (ends.empty()) {
    update({}, row, {}, job);
    return;
  }
  const auto slot = static_cast<Slot>(examples_.size());
  change({}, row, {}, job, [&](const Lesson& lesson) {
    for (std::size_t t = 0; t < trees_.size(); ++t) settle(trees_[t], slot, ends[t], 0, lesson);
  });
}

std::size_t Forest::memory() const {
  std::size_t bytes = examples_.memory() + corrections_.memory();
  for (const Tree& tree : trees_) bytes += tree.memory();
  return bytes;
}

}  // namespace hedgerow::counting
