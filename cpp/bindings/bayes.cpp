#include <pybind11/stl.h>

#include <optional>
#include <stdexcept>

#include "bayes/nearest.hpp"
#include "bayes/solve.hpp"
#include "bindings/common.hpp"

namespace hedgerow::bindings {
namespace {

using bayes::ClassId;
using bayes::NodeId;
using bayes::RootedTree;

// The classes of label i are classes[offsets[i]:offsets[i + 1]], or classes[i] with no offsets.
struct LabelValues {
  Array<ClassId> classes;
  Array<std::int64_t> offsets;
  std::size_t n_classes;

  bayes::Labels at(std::span<const NodeId> nodes, Job& job) const {
    const auto all = view(classes);
    const auto starts = view(offsets);
    if ((starts.empty() ? all.size() : starts.size() - 1) != nodes.size()) {
      throw std::invalid_argument("there must be one label for each labeled node");
    }
    bayes::Labels labels(n_classes);
    Pacer pacer(job);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      pacer.step();
      const std::size_t first = starts.empty() ? i : static_cast<std::size_t>(starts[i]);
      const std::size_t last = starts.empty() ? i + 1 : static_cast<std::size_t>(starts[i + 1]);
      if (first > last || last > all.size()) throw std::invalid_argument("offsets must ascend");
      labels.add(nodes[i], all.subspan(first, last - first));
    }
    return labels;
  }
};

// Adds a new array to `results`, and returns its memory.
template <class T>
std::span<T> allocate(const py::dict& results, const char* key,
                      const std::vector<std::size_t>& shape) {
  py::array_t<T> array(shape);
  results[key] = array;
  return writable(array);
}

py::dict tree_bayes(const std::vector<const RootedTree*>& trees,
                    const std::vector<Array<NodeId>>& labeled,
                    const std::vector<Array<NodeId>>& leaves, const LabelValues& values,
                    const std::vector<double>& weights, std::optional<double> rate, int threads) {
  if (trees.empty() || labeled.size() != trees.size() || leaves.size() != trees.size()) {
    throw std::invalid_argument("there must be a tree, and labeled nodes and leaves for each");
  }
  const bayes::Prior prior(weights);
  const std::size_t nodes = trees[0]->size();
  const py::dict results;
  const bayes::PosteriorOutput output{
      allocate<double>(results, "proba", {nodes, prior.size()}),
      allocate<ClassId>(results, "predicted", {nodes}),
      allocate<bool>(results, "skeleton", {nodes}),
      allocate<double>(results, "leave_one_out", {view(labeled[0]).size(), prior.size()})};
  std::vector<bayes::Solution> solutions;
  run_job(threads, {}, [&](Job& job) {
    std::vector<bayes::Sample> samples;
    samples.reserve(trees.size());
    for (std::size_t i = 0; i < trees.size(); ++i) {
      samples.push_back({trees[i], values.at(view(labeled[i]), job), view(leaves[i])});
    }
    if (samples.size() == 1) {
      solutions.push_back(bayes::solve(*trees[0], samples[0].labels, prior, rate, output, job));
    } else {
      solutions = bayes::solve(samples, prior, rate, output, job);
    }
  });
  results["solutions"] = std::move(solutions);
  return results;
}

py::dict tree_nearest_neighbor(const RootedTree& tree, const Array<NodeId>& labeled,
                               const LabelValues& values, double tolerance) {
  const std::vector<std::size_t> shape{tree.size()};
  const py::dict results;
  const bayes::NearestOutput output{
      allocate<ClassId>(results, "predicted", shape), allocate<NodeId>(results, "nearest", shape),
      allocate<double>(results, "distance", shape), allocate<double>(results, "gap", shape),
      allocate<bool>(results, "unique", shape)};
  run_job(1, {}, [&](Job& job) {
    bayes::nearest_labels(tree, values.at(view(labeled), job), tolerance, output, job);
  });
  return results;
}

const char* kind_of(const bayes::Solution& solution) {
  switch (solution.fit.kind) {
    case bayes::RateKind::kZero:
      return "zero";
    case bayes::RateKind::kFlat:
      return "flat";
    case bayes::RateKind::kUnbounded:
      return "unbounded";
    default:
      return "maximum";
  }
}

void bind(py::module_& module) {
  using bayes::Solution;
  module.attr("MAX_CLASSES") = bayes::kMaxClasses;

  py::class_<LabelValues>(module, "LabelValues")
      .def(py::init<Array<ClassId>, Array<std::int64_t>, std::size_t>());
  py::class_<Solution>(module, "Solution")
      .def_property_readonly("rate", [](const Solution& self) { return self.fit.rate; })
      .def_property_readonly("kind", &kind_of)
      .def_readonly("log_likelihood", &Solution::log_likelihood)
      .def_readonly("conflicts", &Solution::conflicts);

  module.def("tree_bayes", &tree_bayes);
  module.def("tree_nearest_neighbor", &tree_nearest_neighbor);
}

const Area area("bayes", &bind);

}  // namespace
}  // namespace hedgerow::bindings
