#pragma once

#include "learned/memory.hpp"

namespace hedgerow::learned {

// Makes one change to a learned model. It must run alone, and owns nothing. An interruption leaves
// the model as it was, except that `learn` keeps the rows that it had finished.
class Updater {
 public:
  // `lock` is null, or as for `Forest::learn`.
  Updater(Forest& forest, Memory& memory, Job& job, SharedLock* lock = nullptr);

  // Stores the rows that are answered wrongly, in order, or all of them unless `is_new`. A stored
  // id must come with its sketch.
  void learn(const Embedded& rows, std::span<const std::int64_t> labels, const Ids& ids,
             bool is_new);
  // Adds saved corrections, oldest first. Throws std::invalid_argument if they are unsound.
  void restore(const Embedded& rows, std::span<const std::int64_t> labels, const Ids& ids);
  // Returns how many examples it removed. Slots are the memory's, and may be kNoSlot.
  std::size_t forget(Indices slots);
  // Keeps the nodes that training chose, and learns the other nodes again, shuffled.
  void rebuild(std::size_t trees, std::size_t max_nodes);

 private:
  // How the model does on a labeled row.
  struct Verdict {
    bool trees_agree = false;  // every tree gives the row its label
    bool is_wrong = true;      // a correction gives it another, or none answers and some tree does
    Reach::Trial trial{HUGE_VAL, false, false};
  };

  Example example(std::size_t row) const { return {ids_[row], labels_[row], rows_.part(row, 1)}; }
  void admit(const Embedded& rows, std::span<const std::int64_t> labels, const Ids& ids);
  void take_point(std::size_t row, Slot known);
  std::vector<Verdict> judge(std::size_t begin, std::size_t most) const;
  bool is_all_wrong() const;
  std::size_t learn_window(std::size_t begin, std::size_t most, bool keeps_all);
  void pass_over(std::size_t begin, std::span<const Verdict> verdicts);
  void store(std::size_t row, bool is_new);
  void insert(const Example& example, bool is_new);
  void count(std::size_t rows);
  void trim();
  void promote();
  std::vector<bool> classes_with_nodes(bool only_chosen) const;
  Forest rebuilt(const Settings& settings) const;

  Forest& forest_;
  Memory& memory_;
  Job& job_;
  Job uninterrupted_;  // for the steps between which the forest and the memory disagree
  SharedLock* lock_;
  std::vector<bool> is_trained_;  // by class: whether it has a node that training chose

  // The rows of `learn`, in which known ones have their stored points.
  std::vector<float> points_;
  Embedded rows_{};
  std::span<const std::int64_t> labels_;
  Ids ids_;
};

}  // namespace hedgerow::learned
