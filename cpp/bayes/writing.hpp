#pragma once

// Writes a tree with its answers: NEXUS, Newick with NHX, or Auspice's node data.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bayes/fields.hpp"
#include "bayes/newick.hpp"
#include "bayes/node_names.hpp"

namespace hedgerow::bayes {

// One trait's answers, by node.
struct TraitAnswers {
  std::string name;
  std::vector<std::string> classes;  // Empty for measurements.
  std::span<const ClassId> predicted;
  // Each node's probabilities, or none. For measurements: the mean, the variance and an interval.
  std::span<const double> values;
};

struct TreeAnswers {
  std::vector<TraitAnswers> traits;
  std::span<const double> support;  // By node, or empty.
};

// The two kinds of tree also keep what `notes` has from the input. `version` is the library's.
std::string write_answers(const NodeNames& names, const TreeNotes& notes,
                          const TreeAnswers& answers, Format format, std::string_view version,
                          Job& job);

}  // namespace hedgerow::bayes
