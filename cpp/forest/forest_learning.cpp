// Forest::learn: a batch is cut into blocks, and each block is learned whole or not at all.
#include "forest/forest.hpp"
#include "support/time_slices.hpp"

namespace hedgerow {

// The rows of one block. It holds them in the store while the trees learn, and unless it is
// accepted, it leaves the store as it found it.
class Forest::Intake {
 public:
  explicit Intake(Forest& forest)
      : forest_(forest), store_(forest.store_), moments_(forest.history_.targets) {}
  Intake(const Intake&) = delete;
  Intake& operator=(const Intake&) = delete;

  ~Intake() {
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      const Slot slot = samples_[i].slot;
      if (!accepted_ && origins_[i].was_stored) store_.set_time(slot, origins_[i].time);
      if (!accepted_ && i == 0 && corrects_) store_.set_target(slot, {old_label_, old_values_});
      store_.release(slot);
    }
  }

  // Takes rows from `begin` on, while they can share a block. Returns how many it used up.
  std::size_t admit(const Batch& batch, std::size_t begin, std::size_t limit, Job& job) {
    const Layout& layout = forest_.layout();
    const Settings& settings = forest_.settings_;
    samples_.reserve(limit);
    origins_.reserve(limit);
    store_.reserve(limit);
    std::size_t used = 0;
    for (; used < limit; ++used) {
      if (used % 256 == 255) job.checkpoint();
      const std::size_t row = batch.row_at(begin + used);
      if (is_bytes(layout.dtype) && !fits(batch.rows[row], layout.columns, layout.dtype)) break;
      const Slot known = store_.ids().find(batch.ids[row]);
      if (known != kNoSlot && settings.task == Task::kRetrieval) continue;
      // Earlier rows of a block must not see a later row's change, nor decide if it is stored.
      if (known != kNoSlot && used > 0 &&
          (forest_.is_seeding_ || store_.time(known) >= forest_.clock_ || settings.replay != 0 ||
           settings.max_nodes != 0 || store_.target(known) != batch.targets[row])) {
        break;
      }
      take(batch, row, known);
    }
    return used;
  }

  std::span<const Sample> samples() const { return samples_; }

  std::vector<Slot> slots() const {
    std::vector<Slot> slots(samples_.size());
    std::ranges::transform(samples_, slots.begin(), &Sample::slot);
    return slots;
  }

  // Commits the trees, and records the block.
  void accept(bool is_new, std::span<bool> kept) noexcept {
    for (const Tree& tree : forest_.trees_) {
      for (const Slot slot : tree.taken()) {
        if (store_.time(slot) >= forest_.clock_)
          origins_[store_.time(slot) - forest_.clock_].is_taken = true;
      }
    }
    forest_.commit();
    ClassTally& tally = forest_.history_.classes;
    if (corrects_) tally.remove(old_label_);
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      const Slot slot = samples_[i].slot;
      if (i == 0 && corrects_) {
        tally.add(store_.label(slot));
      } else if (is_new) {
        tally.arrive(store_.label(slot));
      }
      const Origin& origin = origins_[i];
      if (!origin.is_taken && !origin.was_stored && !forest_.is_seeding_)
        forest_.replay_.offer(store_, slot);
      if (!kept.empty()) kept[origin.row] = origin.is_taken;
    }
    forest_.history_.targets = std::move(moments_);
    forest_.clock_ += samples_.size();
    accepted_ = true;
  }

 private:
  struct Origin {
    std::size_t row;
    bool was_stored;
    std::uint64_t time;  // before this block, if it was stored
    bool is_taken = false;
  };

  void take(const Batch& batch, std::size_t row, Slot slot) {
    const Target target = batch.targets[row];
    const std::uint64_t time = forest_.clock_ + samples_.size();
    const bool was_stored = slot != kNoSlot;
    const bool corrects = was_stored && store_.target(slot) != target;
    const Origin origin{row, was_stored, was_stored ? store_.time(slot) : 0};
    if (corrects) {
      const Target old = store_.target(slot);
      old_values_.assign(old.values.begin(), old.values.end());
      old_label_ = old.label;
      corrects_ = true;
      moments_.remove(old_values_);
      store_.set_target(slot, target);
    }
    if (was_stored) {
      store_.hold(slot);
      store_.set_time(slot, time);
    } else {
      slot = store_.add(batch.rows[row], batch.ids[row], target, {time});
    }
    if (batch.is_new || corrects) moments_.add(target.values);
    origins_.push_back(origin);
    samples_.push_back({slot, static_cast<Query>(samples_.size()), forest_.tolerance(moments_)});
  }

  Forest& forest_;
  ExampleStore& store_;
  Moments moments_;
  std::vector<Sample> samples_;
  std::vector<Origin> origins_;
  bool accepted_ = false;
  // Only a block's first row may change a stored target.
  bool corrects_ = false;
  std::int64_t old_label_ = 0;
  std::vector<double> old_values_;
};

void Forest::learn(const Batch& batch, Job& job, std::span<bool> kept, SharedLock* lock) {
  // A small store fits its screen so quickly that readers can wait, and its newest rows matter
  // most.
  constexpr std::size_t kSmallStore = 2048;
  std::size_t unordered = 0;
  while_unlocked(lock, job, [&] {
    check_batch(batch, store_, classes(), job);
    unordered = unordered_prefix(batch, job);
  });
  TimeSlices slices(lock, job);
  for (std::size_t done = 0; done < batch.size();) {
    if (done > 0) job.checkpoint();
    const Row first = batch.rows[batch.row_at(done)];
    if (is_bytes(layout().dtype) && !fits(first, layout().columns, layout().dtype)) {
      store_.widen(widened(layout().dtype, first.dtype), job, lock);
      for (Tree& tree : trees_) tree.top().drop();
    }
    const bool may_screen = lock == nullptr || store_.size() < kSmallStore;
    if (!may_screen) store_.refresh_screen(job, lock);
    const auto step = [&](std::size_t limit) {
      const std::size_t used =
          learn_block(batch, done, limit, done < unordered, may_screen, job, kept);
      if (batch.is_new) history_.seen = std::min<std::uint64_t>(history_.seen + used, kMostCounted);
      return used;
    };
    // Seeds are planted again for each block, and the unordered prefix must be one block.
    const std::size_t limit = block_limit(batch, done, unordered);
    const std::size_t used =
        is_seeding_ || done < unordered ? step(limit) : slices.run(limit, step);
    job.advance(used);
    done += used;
  }
  follow_with_tops(batch.size(), job, lock);
}

std::size_t Forest::block_limit(const Batch& batch, std::size_t begin,
                                std::size_t unordered) const {
  const std::size_t left = batch.size() - begin;
  if (is_seeding_) return std::min(left, settings_.roots() - seeds_.size());
  if (begin < unordered) return unordered - begin;
  // Blocks grow with the forest: a small one takes little room, and an interruption loses little.
  const std::size_t limit =
      std::min({Queries::block_size(store_.points()), 512 + 2 * store_.size(), left});
  // They shrink toward the end of a table, so that the last ones fill the gaps of dropped rows.
  return batch.order && left > 1024 ? std::min(limit, left / 2) : limit;
}

std::size_t Forest::learn_block(const Batch& batch, std::size_t begin, std::size_t limit,
                                bool is_unordered, bool may_screen, Job& job,
                                std::span<bool> kept) {
  Intake intake(*this);
  const std::size_t used = intake.admit(batch, begin, limit, job);
  if (intake.samples().empty()) return used;
  if (may_screen) store_.refresh_screen(job);
  replay_.reserve(used);
  std::vector<Slot> slots = intake.slots();
  if (is_seeding_) {
    std::vector<Slot> seeds = seeds_;
    std::erase(seeds, slots[0]);
    seeds.insert(seeds.end(), slots.begin(), slots.end());
    plant(seeds, intake.samples().back().tolerance, job);
    intake.accept(batch.is_new, kept);
    replace_seeds(std::move(seeds));
    return used;
  }
  Queries queries(store_.points());
  queries.assign(slots, job);
  if (is_unordered) {
    insert_unordered(queries, intake.samples(), job);
  } else {
    insert_samples(queries, intake.samples(), job);
  }
  intake.accept(batch.is_new, kept);
  return used;
}

}  // namespace hedgerow
