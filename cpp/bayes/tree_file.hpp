#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// The first `wanted` trees of a Newick or NEXUS text, and at least one. What follows them is not
// read. Throws std::invalid_argument with the line, the column and the cause.
// `weights` receives the number in each tree's comment [&W 0.5], or else 1.
std::vector<RootedTree> read_trees(std::string_view text, std::size_t wanted, Job& job,
                                   std::vector<double>* weights = nullptr);

}  // namespace hedgerow::bayes
