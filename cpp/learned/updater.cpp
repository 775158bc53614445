#include "learned/updater.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "forest/ordering.hpp"
#include "learned/answers.hpp"
#include "learned/final_trees.hpp"
#include "support/pacer.hpp"
#include "support/random.hpp"

namespace hedgerow::learned {
namespace {

// Each wrong row changes the later answers, so only a short window of rows is asked at a time.
constexpr std::size_t kFirstWindow = 16, kLongestWindow = 1024;

Ids part_of(const Ids& ids, std::size_t begin, std::size_t count) {
  const auto part = [&](auto all) { return all.empty() ? all : all.subspan(begin, count); };
  return {part(ids.numbers), part(ids.texts), ids.first + static_cast<std::int64_t>(begin)};
}

}  // namespace

Updater::Updater(Forest& forest, Memory& memory, Job& job, SharedLock* lock)
    : forest_(forest), memory_(memory), job_(job), lock_(lock) {}

void Updater::admit(const Embedded& rows, std::span<const std::int64_t> labels, const Ids& ids) {
  const std::size_t size = rows.size();
  if (rows.sketches.size() != size * kSketchWidth ||
      (!ids.numbers.empty() && ids.numbers.size() != size)) {
    throw std::invalid_argument("each row needs a sketch and an id");
  }
  check_targets({labels}, size, 0, forest_.classes());
  check_values(rows.point_rows(), Dtype::kFloat32, job_);
  points_.assign(rows.points.begin(), rows.points.end());
  rows_ = {points_, rows.sketches, rows.width};
  labels_ = labels;
  ids_ = ids;
}

void Updater::restore(const Embedded& rows, std::span<const std::int64_t> labels, const Ids& ids) {
  admit(rows, labels, ids);
  if (rows.size() > (forest_.store().size() == 0 ? 0 : Memory::room(forest_))) {
    throw std::invalid_argument("the corrections must have trees, and fit within max_nodes");
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Slot known = memory_.find(ids[row]);
    if (known != kNoSlot && memory_.is_correction(known)) {
      throw std::invalid_argument("the corrections must have distinct ids");
    }
    memory_.add_correction(example(row));
  }
}

void Updater::learn(const Embedded& rows, std::span<const std::int64_t> labels, const Ids& ids,
                    bool is_new) {
  admit(rows, labels, ids);
  const std::size_t size = rows.size();
  Pacer pacer(job_);
  for (std::size_t row = 0; row < size; ++row) {
    pacer.step(kSketchWidth);
    const Slot known = memory_.find(ids[row]);
    if (known != kNoSlot && !memory_.has_sketch(known, rows_.part(row, 1).sketches)) {
      throw std::invalid_argument("row " + std::to_string(row) + " has the id " +
                                  ids[row].describe() +
                                  ", which names another stored row: forget that one first, or "
                                  "give other ids");
    }
    take_point(row, known);
  }
  is_trained_ = classes_with_nodes(true);
  // Of errors alone, each is kept: a row that its neighbor mends can be taken by a later one.
  const bool keeps_all = is_new && memory_.reach.limit > 0 && is_all_wrong();
  for (std::size_t row = 0, window = kFirstWindow; row < size;) {
    job_.checkpoint();
    if (lock_ != nullptr && lock_->waiting() > 0) while_unlocked(lock_, job_, [] {});
    if (!is_new) store(row, false);
    const std::size_t done = is_new ? learn_window(row, window, keeps_all) : 1;
    job_.advance(done);
    row += done;
    window = std::min(2 * done, kLongestWindow);
  }
}

// The encoder may have rounded the same row differently.
void Updater::take_point(std::size_t row, Slot known) {
  if (known != kNoSlot) {
    std::ranges::copy(memory_.example(known).row.points, &points_[row * rows_.width]);
  }
}

std::vector<Updater::Verdict> Updater::judge(std::size_t begin, std::size_t most) const {
  std::vector<Verdict> verdicts(std::min(most, rows_.size() - begin));
  if (forest_.store().size() == 0) return verdicts;
  const Ballots ballots(forest_, memory_, rows_.part(begin, verdicts.size()), job_);
  const std::size_t trees = forest_.settings().trees;
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const std::int64_t label = labels_[begin + i];
    const auto right = static_cast<std::size_t>(
        std::ranges::count(Indices(ballots.slots).subspan(i * trees, trees), label,
                           [&](Slot slot) { return forest_.store().label(slot); }));
    const Match& match = ballots.matches[i];
    const bool is_mended = match.slot != kNoSlot && memory_.store().label(match.slot) == label;
    verdicts[i] = {right == trees,
                   match.answers ? !is_mended : right < trees,
                   {match.ratio, 2 * right > trees, is_mended}};
  }
  return verdicts;
}

bool Updater::is_all_wrong() const {
  for (std::size_t row = 0; row < rows_.size(); row += kFirstWindow) {
    if (!std::ranges::all_of(judge(row, kFirstWindow), &Verdict::is_wrong)) return false;
  }
  return true;
}

// Learns up to the first row that must be stored. Returns how many rows that is.
std::size_t Updater::learn_window(std::size_t begin, std::size_t most, bool keeps_all) {
  const std::vector<Verdict> verdicts = judge(begin, most);
  const auto kept = std::ranges::find_if(verdicts, [&](const Verdict& verdict) {
    // The radius of near copies can shrink, and leave a row that a correction answers now.
    return verdict.is_wrong || keeps_all || (memory_.reach.limit == 0 && !verdict.trees_agree);
  });
  const std::span<const Verdict> passed(verdicts.begin(), kept);
  pass_over(begin, passed);
  if (kept == verdicts.end()) return passed.size();
  store(begin + passed.size(), true);
  memory_.reach.note(kept->trial);
  memory_.reach.revise();
  return passed.size() + 1;
}

// The trees count the rows that they all get right as uses of their nodes.
void Updater::pass_over(std::size_t begin, std::span<const Verdict> verdicts) {
  const std::size_t size = verdicts.size();
  std::vector<std::int64_t> used;
  for (std::size_t i = 0; i < size; ++i) {
    memory_.reach.note(verdicts[i].trial);
    if (verdicts[i].trees_agree) used.push_back(static_cast<std::int64_t>(i));
  }
  count(size - used.size());
  if (used.empty()) return;
  const Rows points = rows_.part(begin, size).point_rows();
  forest_.learn({points, {labels_.subspan(begin, size)}, part_of(ids_, begin, size), used},
                uninterrupted_);
  // A forest that was emptied stores its first rows, right or wrong.
  for (const std::int64_t i : used) {
    const Example taught = example(begin + static_cast<std::size_t>(i));
    if (forest_.store().ids().find(taught.id) != kNoSlot) memory_.add_node(taught);
  }
  memory_.drop_lost_nodes(forest_);
}

// Keeps a row as a correction, and in the trees too if it belongs there.
void Updater::store(std::size_t row, bool is_new) {
  const Example taught = example(row);
  const std::size_t size = forest_.store().size();
  // The same row under another id is replaced.
  const auto is_twin = [&](Slot slot) { return memory_.has_sketch(slot, taught.row.sketches); };
  std::vector<Slot> replaced;
  std::ranges::copy_if(memory_.corrections(), std::back_inserter(replaced), is_twin);
  const Slot twin = replaced.empty() ? kNoSlot : replaced[0], own = memory_.find(taught.id);
  replaced.push_back(own);
  Slot node = kNoSlot;
  for (std::size_t tree = 0; size > 0 && node == kNoSlot && tree < forest_.trees().size(); ++tree) {
    const Node reached = descend_one(forest_, tree, taught.row, uninterrupted_);
    const Slot slot = memory_.of_node(forest_, forest_.shape(tree).example(reached));
    if (is_twin(slot)) node = slot;
  }
  for (const Slot known : {twin, node, own}) take_point(row, known);

  const bool is_repeat = is_new && twin != kNoSlot && memory_.store().label(twin) == taught.label;
  // A class that training gave no node needs ground of its own, and a full tree must evict.
  const bool is_inserted = node != kNoSlot || (own != kNoSlot && memory_.is_node(own)) ||
                           !is_trained_[static_cast<std::size_t>(taught.label)] ||
                           Memory::room(forest_) == 0;
  if (!is_repeat) memory_.drop_corrections(replaced);
  if (is_inserted) {
    insert(taught, is_new);
  } else if (is_new) {
    count(1);
  }
  if (!is_repeat) memory_.add_correction(taught);
  trim();
  if (is_inserted &&
      forest_.store().size() <= size) {  // A node was relabeled, replaced or evicted.
    promote();
    is_trained_ = classes_with_nodes(true);
  }
}

void Updater::insert(const Example& taught, bool is_new) {
  const std::string text(taught.id.text);
  const Ids id{{&taught.id.key, 1}, {&text, 1}};
  if (!is_new && forest_.store().ids().find(taught.id) == kNoSlot) {
    // The forest has not counted this correction, and a class with no count seems to be unused.
    History history = forest_.history();
    history.classes.add(taught.label);
    forest_.set_history(std::move(history));
  }
  forest_.learn({taught.row.point_rows(), {{&taught.label, 1}}, id, std::nullopt, is_new},
                uninterrupted_);
  if (forest_.store().ids().find(taught.id) != kNoSlot) memory_.add_node(taught);
  memory_.drop_lost_nodes(forest_);
}

// Counts rows that the trees are not shown.
void Updater::count(std::size_t rows) {
  if (rows == 0) return;
  History history = forest_.history();
  history.seen = std::min<std::uint64_t>(history.seen + rows, kMostCounted);
  forest_.set_history(std::move(history));
}

// Drops the oldest corrections that max_nodes has no room for.
void Updater::trim() {
  const Indices all = memory_.corrections();
  memory_.drop_corrections(all.first(all.size() - std::min(all.size(), Memory::room(forest_))));
}

// Inserts the corrections of any class that has lost its last node.
void Updater::promote() {
  const std::vector<bool> is_held = classes_with_nodes(false);
  for (const Slot slot : memory_.corrections()) {
    const Example correction = memory_.example(slot);
    if (!is_held[static_cast<std::size_t>(correction.label)]) insert(correction, false);
  }
  trim();
}

std::vector<bool> Updater::classes_with_nodes(bool only_chosen) const {
  std::vector<bool> found(forest_.classes());
  for (const Slot slot : memory_.store().slots()) {
    if (!memory_.is_node(slot) || (only_chosen && !memory_.is_chosen(slot))) continue;
    found[static_cast<std::size_t>(memory_.store().label(slot))] = true;
  }
  return found;
}

std::size_t Updater::forget(Indices slots) {
  std::vector<Slot> stored(slots.begin(), slots.end()), nodes;
  std::erase(stored, kNoSlot);
  std::ranges::sort(stored);
  stored.erase(std::unique(stored.begin(), stored.end()), stored.end());
  for (const Slot slot : stored) {
    if (memory_.is_node(slot))
      nodes.push_back(forest_.store().ids().find(memory_.example(slot).id));
  }
  forest_.forget(nodes, job_);
  memory_.drop_corrections(stored);
  memory_.drop_lost_nodes(forest_);
  promote();
  return stored.size();
}

void Updater::rebuild(std::size_t trees, std::size_t max_nodes) {
  Settings settings = forest_.settings();
  settings.trees = trees;
  settings.max_nodes = max_nodes;
  settings.seed = Random(settings.seed).next() >> 1U;
  std::optional<Forest> draft;
  while_unlocked(lock_, job_, [&] { draft.emplace(rebuilt(settings)); });
  if (draft) forest_ = std::move(*draft);
  memory_.drop_lost_nodes(forest_);
  promote();
}

Forest Updater::rebuilt(const Settings& settings) const {
  const ExampleStore& store = forest_.store();
  // Each tree starts with the oldest nodes of an old one, as far as training chose them.
  std::vector<TreeNodes> tops;
  for (std::size_t tree = 0; tree < settings.trees && store.size() > 0; ++tree) {
    const Shape& shape = forest_.shape(tree % forest_.settings().trees);
    Node size = 0;
    while (size < shape.size() && (settings.max_nodes == 0 || size < settings.max_nodes) &&
           memory_.is_chosen(memory_.of_node(forest_, shape.example(size)))) {
      ++size;
    }
    tops.push_back(top_of(shape, std::max<Node>(size, 1)));
  }
  const Gathered kept(store, number_examples(tops)), all(store, store.slots_oldest_first());
  Forest draft = forest_of(settings, forest_.classes(), kept.views(), tops, job_);
  draft.set_history(forest_.history());

  const ExampleViews examples = all.views();
  const Rows& points = examples.rows;
  std::vector<std::int64_t> order(points.count);
  std::iota(order.begin(), order.end(), 0);
  Random(settings.seed, forest_.history().seen).shuffle(std::span(order));
  keep_copies_in_order(points, order, job_);
  const std::vector<std::int64_t> current = current_rows(points, examples.targets, job_);
  std::erase_if(order, [&](std::int64_t row) {
    return !std::ranges::binary_search(current, row) ||
           draft.store().ids().find(examples.ids[static_cast<std::size_t>(row)]) != kNoSlot;
  });
  draft.learn({points, examples.targets, examples.ids, order, false}, job_);
  draft.trim(job_);
  return draft;
}

}  // namespace hedgerow::learned
