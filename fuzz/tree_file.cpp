// A libFuzzer target for the reader of Newick and NEXUS. Run it with scripts/fuzz-tree-files.
//
// Any text must give trees or std::invalid_argument. Each tree must then survive being written and
// read again, and give probabilities under both methods.

#include "bayes/tree_file.hpp"

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "bayes/nearest.hpp"
#include "bayes/newick.hpp"
#include "bayes/solve.hpp"

namespace {

using hedgerow::Column;
using hedgerow::Job;
using namespace hedgerow::bayes;

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", rule);
  std::abort();
}

void check_round_trip(const RootedTree& tree, Job& job) {
  const auto again = read_trees(write_newick(tree, job), 2, job);
  require(again.size() == 1 && again[0].size() == tree.size(), "the size survives writing");
  for (NodeId node = 0; node < static_cast<NodeId>(tree.size()); ++node) {
    const double before = tree.lengths()[node];
    const double after = again[0].lengths()[node];
    require(before == after || (std::isnan(before) && std::isnan(after)), "lengths survive");
    require(tree.parent()[node] == again[0].parent()[node], "parents survive");
    require(tree.names()[node] == again[0].names()[node], "names survive");
  }
}

void check_inference(const RootedTree& read, Job& job) {
  constexpr std::size_t kClasses = 3;
  const std::size_t size = read.size();
  Column<double> lengths(read.lengths());
  for (double& length : lengths) length = std::isnan(length) ? 1 : std::abs(length);
  const RootedTree tree = read.with_lengths(std::move(lengths), job);

  // The names give the labels, so that the fuzzer controls those too.
  Labels labels(kClasses);
  for (NodeId node = 0; node < static_cast<NodeId>(size); ++node) {
    const std::string_view name = tree.names()[node];
    if (name.empty()) continue;
    labels.add(node, static_cast<ClassId>(static_cast<unsigned char>(name[0]) % kClasses));
  }
  if (labels.size() == 0) return;

  Column<double> proba(size * kClasses), left_out(labels.size() * kClasses);
  Column<ClassId> predicted(size);
  Column<bool> flags(size);
  const std::vector<double> prior(kClasses, 1.0 / kClasses);
  const RateMatrix cycle(kClasses, {0, 1, 0, 0, 0, 2, 3, 0, 0});
  for (const Model& model : {Model{prior, Rates::kEqual, {}, {}, {}},
                             Model{prior, Rates::kAllDifferent, {}, cycle, {}}}) {
    const Solution solution = solve(tree, labels, model, {proba, predicted, flags, left_out}, job);
    const double log_likelihood = solution.log_likelihood.value();
    require(solution.rate > 0 && std::isfinite(solution.rate), "the rate is finite");
    require(log_likelihood <= 0, "the likelihood is a probability");
    require(std::isinf(log_likelihood) != solution.conflicts.empty(), "conflicts are named");
    for (std::size_t node = 0; node < size; ++node) {
      const double* row = &proba[node * kClasses];
      require(std::abs(row[0] + row[1] + row[2] - 1) < 1e-9, "posteriors sum to 1");
      require(row[predicted[node]] > 1.0 / kClasses - 1e-9, "the predicted class is probable");
    }
  }

  Column<NodeId> nearest(size);
  Column<double> distance(size), gap(size);
  nearest_labels(tree, labels, 1e-6, {predicted, nearest, distance, gap, flags}, job);
  for (const NodeId node : nearest) require(!tree.names()[node].empty(), "the nearest is labeled");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Job job;
  std::vector<RootedTree> trees;
  try {
    trees = read_trees({reinterpret_cast<const char*>(data), size}, kMaxTrees + 1, job);
  } catch (const std::invalid_argument&) {
    return 0;
  }
  for (const RootedTree& tree : trees) check_round_trip(tree, job);
  // Inference costs far more than reading, and would slow the search on large inputs.
  if (trees[0].size() <= 24) check_inference(trees[0], job);
  return 0;
}
