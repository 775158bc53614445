#pragma once

#include <cstdint>
#include <span>

#include "bayes/skeleton.hpp"

namespace hedgerow::bayes {

// A labeled tree as a flat list of branches, for passes under a rate matrix. Nodes have *slots*,
// and the root's is 0. It refers to its labels, and any calls may overlap.
class Branches {
 public:
  struct Branch {
    Distance length;
    std::int32_t parent;  // A slot.
    std::int32_t child;   // A slot; or, for a leaf that has none, -1 minus its class.
  };

  // Only what the likelihood depends on.
  explicit Branches(const Skeleton& skeleton, Job& job);
  // Every branch, and a slot for every node. Throws as `Skeleton` does.
  Branches(const RootedTree& tree, const Labels& labels, Job& job);

  // A node's own branch comes before those to its children.
  std::span<const Branch> all() const { return branches_; }
  std::size_t n_slots() const { return ids_.size(); }
  NodeId id(std::size_t slot) const { return ids_[slot]; }
  double longest() const { return longest_; }
  const Labels& labels() const { return *labels_; }
  // Negative for a leaf without a slot.
  std::int32_t slot_of_label(std::size_t label) const { return label_slots_[label]; }

  // Fills slots by classes with 1 where a node's label allows the class, and 0 elsewhere.
  template <class Number>
  void fill_allowed(Number* rows) const {
    const std::size_t classes = labels_->n_classes();
    std::fill_n(rows, n_slots() * classes, Number(1));
    for (std::size_t label = 0; label < label_slots_.size(); ++label) {
      if (label_slots_[label] < 0) continue;
      Number* row = rows + static_cast<std::size_t>(label_slots_[label]) * classes;
      std::fill_n(row, classes, Number());
      for (const ClassId known : labels_->classes(label)) row[known] = Number(1);
    }
  }

 private:
  void add(Distance length, std::int32_t parent, std::int32_t child);
  std::int32_t new_slot(NodeId id);

  const Labels* labels_;
  Column<Branch> branches_;
  Column<NodeId> ids_;
  Column<std::int32_t> label_slots_;
  double longest_ = 0;
};

}  // namespace hedgerow::bayes
