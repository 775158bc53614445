#pragma once

#include "forest/descent.hpp"
#include "forest/example_store.hpp"
#include "forest/settings.hpp"
#include "forest/tree.hpp"

namespace hedgerow {

// A stored example on its way into the trees.
struct Sample {
  Slot slot;
  Query query;
  double tolerance;
  NodeData data = {};  // what its node starts with
};

// Whether the example in `other` would be a wrong answer for the sample.
bool conflicts(const ExampleStore& store, Task task, const Sample& sample, Slot other);

// Inserts samples into trees, with exactly the result of taking the samples one by one.
//
// It descends a run of samples together through the tree as it stands. Nodes are only ever
// appended, so a sample's descent still holds unless a node on its path has a child from after
// that moment, and then only those children need comparing. Each thread needs its own Learner.
class Learner {
 public:
  // With `review`, the samples are old examples, which must not displace newer identical ones.
  Learner(const ExampleStore& store, const Settings& settings, const Queries& queries, Job& job,
          bool review = false);

  void learn(Tree& tree, std::span<const Sample> samples);
  // One sample for all the trees, none of which is empty. `known` is where it ends in the first.
  void learn_across(std::span<Tree> trees, const Sample& sample, std::span<const Node> known);

 private:
  std::size_t learn_run(Tree& tree, std::span<const Sample> run);
  Node catch_up(const Shape& shape, Query query, Node reached, std::size_t old_size);
  bool apply(Tree& tree, const Sample& sample, Node node);
  void attach(Tree& tree, const Sample& sample, Node parent) const;
  void record(Tree& tree, Node node, bool is_right) const;
  bool settle(Tree& tree, const Sample& sample, Node node);

  const ExampleStore& store_;
  const Settings& settings_;
  Job& job_;
  bool review_;
  Comparer comparer_;
  Descent descent_;
  std::vector<Query> run_queries_;
  std::vector<Node> reached_, path_;
  std::vector<Slot> rivals_;
};

// Inserts examples that this tree, or another, once held. The samples' `query` is ignored.
void review(const ExampleStore& store, const Settings& settings, Tree& tree,
            std::vector<Sample> samples, Job& job);

}  // namespace hedgerow
