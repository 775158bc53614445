#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "bayes/newick.hpp"
#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// The first `wanted` trees of a Newick or NEXUS text, and at least one. What follows them is not
// read. Throws std::invalid_argument with the line, the column and the cause.
// `notes` receives an entry for each tree. Its weight is the number in [&W 0.5], or else 1.
std::vector<RootedTree> read_trees(std::string_view text, std::size_t wanted, Job& job,
                                   std::vector<TreeNotes>* notes = nullptr);

}  // namespace hedgerow::bayes
