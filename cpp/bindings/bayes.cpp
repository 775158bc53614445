#include <pybind11/stl.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>

#include "bayes/brownian.hpp"
#include "bayes/histories.hpp"
#include "bayes/nearest.hpp"
#include "bayes/pruning.hpp"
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

bayes::Model make_model(std::vector<double> prior, const std::string& name,
                        std::optional<double> rate, std::optional<std::vector<double>> matrix,
                        std::vector<double> root) {
  using bayes::Rates;
  const Rates rates = name == "ER"    ? Rates::kEqual
                      : name == "SYM" ? Rates::kSymmetric
                                      : Rates::kAllDifferent;
  bayes::Model model{std::move(prior), rates, rate, {}, std::move(root)};
  if (matrix) model.matrix.emplace(model.prior.size(), std::move(*matrix));
  return model;
}

// Trees over the same leaves, with their weights.
struct Trees {
  std::vector<const RootedTree*> trees;
  std::vector<Array<NodeId>> leaves;
  std::vector<double> weights;
};

// One trait under one model: the labeled nodes of each tree, and their classes.
using Task = std::tuple<std::vector<Array<NodeId>>, const LabelValues*, bayes::Model>;

std::vector<bayes::Solution> solve(const Trees& given, const Task& task,
                                   const bayes::PosteriorOutput& output, std::span<double> support,
                                   Job& job) {
  const auto& [labeled, values, model] = task;
  std::vector<bayes::Sample> samples;
  samples.reserve(labeled.size());
  for (std::size_t i = 0; i < labeled.size(); ++i) {
    samples.push_back({given.trees[i], values->at(view(labeled[i]), job), view(given.leaves[i]),
                       given.weights[i]});
  }
  if (samples.size() > 1) return bayes::solve(samples, model, output, support, job);
  return {bayes::solve(*given.trees[0], samples[0].labels, model, output, job)};
}

std::vector<py::dict> tree_bayes(std::vector<const RootedTree*> trees,
                                 std::vector<Array<NodeId>> leaves, std::vector<double> weights,
                                 const std::vector<Task>& tasks, int threads) {
  const Trees given{std::move(trees), std::move(leaves), std::move(weights)};
  const std::size_t count = given.trees.size();
  std::vector<py::dict> results(tasks.size());
  std::vector<bayes::PosteriorOutput> outputs;
  std::vector<std::span<double>> supports;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const auto& [labeled, values, model] = tasks[i];
    if (count == 0 || labeled.size() != count || given.leaves.size() != count ||
        given.weights.size() != count) {
      throw std::invalid_argument("there must be a tree, and labels, leaves and a weight for each");
    }
    const std::size_t nodes = given.trees[0]->size();
    const std::size_t classes = model.prior.size();
    outputs.push_back(
        {allocate<double>(results[i], "proba", {nodes, classes}),
         allocate<ClassId>(results[i], "predicted", {nodes}),
         allocate<bool>(results[i], "skeleton", {nodes}),
         allocate<double>(results[i], "leave_one_out", {view(labeled[0]).size(), classes})});
    supports.push_back(allocate<double>(results[i], "support", {count > 1 ? nodes : 0}));
  }
  std::vector<std::vector<bayes::Solution>> solutions(tasks.size());
  run_job(threads, {}, [&](Job& job) {
    bayes::for_each_task(job, tasks.size(), [&](std::size_t i, Job& task) {
      solutions[i] = solve(given, tasks[i], outputs[i], supports[i], task);
    });
  });
  for (std::size_t i = 0; i < tasks.size(); ++i) results[i]["solutions"] = std::move(solutions[i]);
  return results;
}

// Runs `expected_changes` or `likeliest_history`.
template <auto kFunction>
py::array under_matrix(const RootedTree& tree, const Array<NodeId>& labeled,
                       const LabelValues& values, const std::vector<double>& prior,
                       std::vector<double> matrix) {
  const bayes::RateMatrix rates(prior.size(), std::move(matrix));
  return to_array(run_job(1, {}, [&](Job& job) {
    const bayes::Labels labels = values.at(view(labeled), job);
    return kFunction(bayes::Branches(tree, labels, job), rates, prior, job);
  }));
}

py::dict sample_histories(const Array<std::uint64_t>& seeds, const RootedTree& tree,
                          const Array<NodeId>& labeled, const LabelValues& values,
                          const std::vector<double>& prior, std::vector<double> matrix) {
  const bayes::RateMatrix rates(prior.size(), std::move(matrix));
  bayes::Histories found = run_job(1, {}, [&](Job& job) {
    const bayes::Labels labels = values.at(view(labeled), job);
    const bayes::Branches branches(tree, labels, job);
    return bayes::sample_histories(branches, rates, prior, view(seeds), job);
  });
  const py::dict results;
  results["classes"] = to_array(std::move(found.classes), {tree.size(), view(seeds).size()});
  results["times"] = to_array(std::move(found.times), {view(seeds).size(), prior.size()});
  results["map"] = to_array(std::move(found.changes.history));
  results["node"] = to_array(std::move(found.changes.node));
  results["position"] = to_array(std::move(found.changes.position));
  results["from"] = to_array(std::move(found.changes.from));
  results["to"] = to_array(std::move(found.changes.to));
  return results;
}

py::dict brownian(const RootedTree& tree, const Array<NodeId>& nodes, const Array<double>& values,
                  double signal) {
  const py::dict results;
  const std::size_t known = view(nodes).size();
  const bayes::BrownianOutput output{allocate<double>(results, "mean", {tree.size()}),
                                     allocate<double>(results, "variance", {tree.size()}),
                                     allocate<double>(results, "left_out_mean", {known}),
                                     allocate<double>(results, "left_out_variance", {known})};
  results["contrasts"] = run_job(1, {}, [&](Job& job) {
    return bayes::brownian(tree, {view(nodes), view(values)}, signal, output, job);
  });
  return results;
}

bayes::Contrasts comparable_contrasts(const RootedTree& tree, const Array<NodeId>& nodes,
                                      const Array<double>& values, double signal) {
  return run_job(1, {}, [&](Job& job) {
    return bayes::comparable_contrasts(tree, {view(nodes), view(values)}, signal, job);
  });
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

std::vector<double> matrix_of(const bayes::Solution& solution) {
  if (!solution.matrix) return {};
  return {solution.matrix->values().begin(), solution.matrix->values().end()};
}

const char* kind_of(const bayes::Solution& solution) {
  switch (solution.kind) {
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
  using bayes::Contrasts;
  using bayes::Solution;
  module.attr("MAX_MATRIX_CLASSES") = bayes::kMaxMatrixClasses;
  module.attr("MAX_CLASSES") = bayes::kMaxClasses;

  py::class_<LabelValues>(module, "LabelValues")
      .def(py::init<Array<ClassId>, Array<std::int64_t>, std::size_t>());
  py::class_<bayes::Model>(module, "Model").def(py::init(&make_model));
  py::class_<Solution>(module, "Solution")
      .def_readonly("rate", &Solution::rate)
      .def_property_readonly("matrix", &matrix_of)
      .def_property_readonly("kind", &kind_of)
      .def_property_readonly("log_likelihood",
                             [](const Solution& self) { return self.log_likelihood.value(); })
      .def_property_readonly("finite_log_likelihood",
                             [](const Solution& self) { return self.log_likelihood.finite; })
      .def_readonly("conflicts", &Solution::conflicts);
  py::class_<Contrasts>(module, "Contrasts")
      .def_readonly("count", &Contrasts::count)
      .def_readonly("squares", &Contrasts::squares)
      .def_readonly("log_variances", &Contrasts::log_variances)
      .def_readonly("root_variance", &Contrasts::root_variance)
      .def_readonly("conflicts", &Contrasts::conflicts);

  module.def("tree_bayes", &tree_bayes);
  module.def("expected_changes", &under_matrix<bayes::expected_changes>);
  module.def("likeliest_history", &under_matrix<bayes::likeliest_history>);
  module.def("sample_histories", &sample_histories);
  module.def("brownian", &brownian);
  module.def("comparable_contrasts", &comparable_contrasts);
  module.def("tree_nearest_neighbor", &tree_nearest_neighbor);
}

const Area area("bayes", &bind);

}  // namespace
}  // namespace hedgerow::bindings
