#pragma once

#include <optional>

#include "bayes/newick.hpp"
#include "bayes/node_names.hpp"
#include "bindings/common.hpp"

namespace hedgerow::bindings {

// `_core.rooted_tree.Tree`: a tree with what its file said, if it came from one.
struct PyTree {
  // Call it with the GIL, and only once Python owns this: the names refer to `tree`.
  const bayes::NodeNames& shown() const {
    if (!names) {
      const auto make = [&](Job& job) { return bayes::NodeNames(tree, notes.has_value(), job); };
      bayes::NodeNames made = run_job(1, {}, make);
      if (!names) names.emplace(std::move(made));  // Another thread may have been first.
    }
    return *names;
  }

  double weight() const { return notes ? notes->weight : 1; }

  bayes::RootedTree tree;
  std::optional<bayes::TreeNotes> notes;
  mutable std::optional<bayes::NodeNames> names = std::nullopt;
};

}  // namespace hedgerow::bindings
