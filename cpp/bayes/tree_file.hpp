#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "bayes/tree.hpp"

namespace hedgerow::bayes {

// The first `wanted` trees of a Newick or NEXUS text, and at least one. What follows them is not
// read. Throws std::invalid_argument with the line, the column and the cause.
std::vector<RootedTree> read_trees(std::string_view text, std::size_t wanted, Job& job);

}  // namespace hedgerow::bayes
