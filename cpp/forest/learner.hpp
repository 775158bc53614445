#pragma once

#include "forest/descent.hpp"
#include "forest/example_store.hpp"
#include "forest/settings.hpp"
#include "forest/tree.hpp"
#include "forest/uses.hpp"

namespace hedgerow {

// One stored example, to be learned.
struct Lesson {
  Slot slot;
  Probe probe;
  double tolerance;
  std::uint64_t uses = uses::kNew;  // the record that its node starts with
};

// Whether the example in `other` would be a wrong answer for the lesson.
bool conflicts(const ExampleStore& store, Task task, const Lesson& lesson, Slot other);

// Teaches trees, with exactly the result of taking the lessons one by one.
//
// It descends a run of lessons together through the tree as it stands. Nodes are only ever
// appended, so a lesson's descent still holds unless a node on its path has a child from after
// that moment, and then only those children need comparing. Each thread needs its own Learner.
class Learner {
 public:
  // With `review`, the lessons are old examples, which must not displace newer identical ones.
  Learner(const ExampleStore& store, const Settings& settings, const Probes& probes, Job& job,
          bool review = false);

  void learn(Tree& tree, std::span<const Lesson> lessons);
  // One lesson for all the trees, none of which is empty. `known` is where it ends in the first.
  void learn_across(std::span<Tree> trees, const Lesson& lesson, std::span<const Node> known);

 private:
  std::size_t learn_run(Tree& tree, std::span<const Lesson> run);
  Node catch_up(const Shape& shape, Probe probe, Node reached, std::size_t old_size);
  bool apply(Tree& tree, const Lesson& lesson, Node node);
  void attach(Tree& tree, const Lesson& lesson, Node parent) const;
  void record(Tree& tree, Node node, bool is_right) const;
  bool settle(Tree& tree, const Lesson& lesson, Node node);

  const ExampleStore& store_;
  const Settings& settings_;
  Job& job_;
  bool review_;
  Comparer comparer_;
  Descent descent_;
  std::vector<Probe> run_probes_;
  std::vector<Node> reached_, path_;
  std::vector<Slot> rivals_;
};

// Teaches a tree examples that it, or another tree, once held. The lessons' probes are ignored.
void review(const ExampleStore& store, const Settings& settings, Tree& tree,
            std::vector<Lesson> lessons, Job& job);

}  // namespace hedgerow
