#pragma once

#include <optional>

#include "counting/corrections.hpp"
#include "counting/tree.hpp"
#include "counting/trust.hpp"
#include "kernels/kernels.hpp"
#include "support/job.hpp"

namespace hedgerow::counting {

// The trees of a forest in flat arrays, tree after tree. Their counts follow from the cells.
struct Structure {
  std::span<const std::uint32_t> sizes;
  std::span<const Node> parents;
  std::span<const Slot> slots;
  std::span<const Node> cells;
};

// Counting trees over one set of examples, which it owns. Const calls, and the functions that take
// a const Forest, may overlap; other calls must run alone. No result depends on the threads.
class Forest {
 public:
  static constexpr std::size_t kMaxTrees = 10'000;

  // Each tree learns the examples in a random order of its own, unless its counts fade: then it
  // learns the newest, in order, and counts the others in its root. The job counts an example once
  // for each tree.
  Forest(Examples examples, std::span<const Rule> rules, Job& job);
  // Throws std::invalid_argument unless the structure is one that a forest could have had.
  Forest(Examples examples, std::span<const Rule> rules, const Structure& structure, Job& job);

  // Removes some examples without a trace, and then learns the batch in order, as if one by one:
  // all of that or, if it throws, none. The rows that a removed node and those below it counted are
  // learned again. `corrections` are the positions of those in the batch.
  void update(std::span<const Slot> removed, const Batch& batch, std::span<const Slot> corrections,
              Job& job);
  // The same for one ordinary row. `ends` are its finished walkers by tree, or empty.
  void learn_one(const Batch& row, std::span<const Walker> ends);
  // Makes these examples, in rising order, the corrections. With no horizons, it measures them.
  void set_corrections(std::span<const Slot> slots, std::span<const double> horizons, Job& job) {
    corrections_ = Corrections(examples_, slots, horizons, job);
  }
  // From now on, weighs the trees by these groups. See `Trust`.
  void group_trees(std::vector<std::uint32_t> groups, std::vector<double> errors) {
    trust_ = Trust(trees_.size(), examples_.outputs(), std::move(groups), std::move(errors));
  }

  // See voting.hpp.
  void set_sharp(bool is_sharp) { is_sharp_ = is_sharp; }

  bool is_sharp() const { return is_sharp_; }
  const Trust& trust() const { return trust_; }
  const Corrections& corrections() const { return corrections_; }
  const Examples& examples() const { return examples_; }
  std::span<const Tree> trees() const { return trees_; }
  const kernels::narrow::Kernel& kernel() const { return *kernel_; }
  // Every label is below this.
  std::size_t label_limit() const { return label_limit_; }
  std::size_t memory() const;

 private:
  using Order = std::vector<Slot>;

  // How some rows are taught.
  struct Lesson {
    // Draws are numbered from here on, so that empty slots, which a saved forest lacks, change
    // nothing. With none, they are numbered by slot.
    std::optional<std::size_t> first_draw = {};
    // These steps get no draw: a correction should not reshape the cells around it.
    std::span<const Slot> corrections = {};
    // These steps are the first rows of their classes, which the rows around them would outvote.
    std::span<const Slot> firsts = {};
    bool is_test = false;  // whether each answer is noted before its row is learned
  };

  Forest(Examples examples, std::span<const Rule> rules);
  void note_labels(std::span<const std::int32_t> labels);
  Order firsts_of_classes(std::span<const Slot> removed, const Batch& batch) const;
  template <class Action>
  void in_groups(std::size_t rows, Job& job, const Action& action);
  template <class Action>
  void change(std::span<const Slot> removed, const Batch& batch, std::span<const Slot> corrections,
              Job& job, const Action& action);
  void settle(Tree& tree, Slot slot, const Walker& end, std::size_t step, const Lesson& lesson);
  void teach(std::span<Tree> group, std::span<const std::span<const Slot>> orders,
             const Lesson& lesson, Job& job);
  void recount(Tree& tree, Job& job) const;
  void grow(Job& job);
  void relearn(std::span<Tree> group, std::span<const Slot> removed, std::size_t kept, Job& job);

  Examples examples_;
  std::vector<Tree> trees_;
  Trust trust_;
  Corrections corrections_;
  bool is_sharp_ = false;
  const kernels::narrow::Kernel* kernel_;
  std::size_t label_limit_ = 0;
};

}  // namespace hedgerow::counting
