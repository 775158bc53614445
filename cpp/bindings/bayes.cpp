#include <pybind11/stl.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>

#include "bayes/choice.hpp"
#include "bayes/histories.hpp"
#include "bayes/nearest.hpp"
#include "bayes/pruning.hpp"
#include "bayes/regression.hpp"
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

using bayes::TreeSet;

// Keeps its trees alive.
struct Trees {
  Trees(const py::tuple& given, std::vector<double> weights)
      : owners(given),
        set(run_job(1, {}, [&, trees = given.cast<std::vector<const RootedTree*>>()](Job& job) {
          return TreeSet(trees, std::move(weights), job);
        })) {}

  py::tuple owners;
  TreeSet set;
};

py::list find(const Trees& trees, const Array<NodeId>& nodes, const bayes::NodeNames& names) {
  auto found = run_job(1, {}, [&](Job& job) { return trees.set.find(view(nodes), names, job); });
  py::list arrays;
  for (std::vector<NodeId>& own : found) arrays.append(to_array(std::move(own)));
  return arrays;
}

// One trait: the labeled nodes of each tree, their classes, and the models to choose from.
using Task = std::tuple<std::vector<Array<NodeId>>, const LabelValues*, std::vector<bayes::Model>>;

bayes::Choice solve(const TreeSet& trees, const Task& task, const bayes::PosteriorOutput& output,
                    std::span<double> support, Job& job) {
  const auto& [labeled, values, models] = task;
  std::vector<bayes::Sample> samples;
  samples.reserve(labeled.size());
  for (std::size_t i = 0; i < labeled.size(); ++i) {
    samples.push_back(
        {&trees.tree(i), values->at(view(labeled[i]), job), trees.leaves(i), trees.weight(i)});
  }
  return bayes::choose_model(samples, models, output, support, job);
}

std::vector<py::dict> tree_bayes(const Trees& trees, const std::vector<Task>& tasks, int threads) {
  const std::size_t count = trees.set.size(), nodes = trees.set.tree(0).size();
  std::vector<py::dict> results(tasks.size());
  std::vector<bayes::PosteriorOutput> outputs;
  std::vector<std::span<double>> supports;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const auto& [labeled, values, models] = tasks[i];
    if (labeled.size() != count || models.empty()) {
      throw std::invalid_argument("there must be a model, and labels for each tree");
    }
    const std::size_t classes = models[0].prior.size();
    outputs.push_back(
        {allocate<double>(results[i], "proba", {nodes, classes}),
         allocate<ClassId>(results[i], "_predicted", {nodes}),
         allocate<bool>(results[i], "skeleton", {nodes}),
         allocate<double>(results[i], "_leave_one_out", {view(labeled[0]).size(), classes})});
    supports.push_back(count > 1 ? allocate<double>(results[i], "_support", {nodes})
                                 : std::span<double>());
  }
  std::vector<bayes::Choice> choices(tasks.size());
  run_job(threads, {}, [&](Job& job) {
    bayes::for_each_task(job, tasks.size(), [&](std::size_t i, Job& task) {
      choices[i] = solve(trees.set, tasks[i], outputs[i], supports[i], task);
    });
  });
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    results[i]["choice"] =
        py::make_tuple(choices[i].best, choices[i].aics, std::move(choices[i].solutions));
  }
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

py::dict tree_regression(const Trees& trees, const std::vector<Array<NodeId>>& measured,
                         const Array<double>& values, std::optional<double> signal) {
  std::vector<std::vector<NodeId>> nodes;
  nodes.reserve(measured.size());
  for (const auto& own : measured) nodes.emplace_back(view(own).begin(), view(own).end());
  const py::dict results;
  const std::size_t size = trees.set.tree(0).size(), known = view(values).size();
  const bayes::BrownianOutput output{allocate<double>(results, "mean", {size}),
                                     allocate<double>(results, "variance", {size}),
                                     allocate<double>(results, "left_out_mean", {known}),
                                     allocate<double>(results, "left_out_variance", {known})};
  const auto support =
      trees.set.size() > 1 ? allocate<double>(results, "_support", {size}) : std::span<double>();
  const auto fits = run_job(1, {}, [&](Job& job) {
    return bayes::regress(trees.set, nodes, view(values), signal, output, support, job);
  });
  py::list by_tree;
  for (const auto& fit : fits) {
    by_tree.append(py::make_tuple(fit.rate, fit.signal, fit.log_likelihood, fit.conflicts));
  }
  results["fits"] = by_tree;
  return results;
}

py::dict tree_nearest_neighbor(const RootedTree& tree, const Array<NodeId>& labeled,
                               const LabelValues& values, double tolerance) {
  const std::vector<std::size_t> shape{tree.size()};
  const py::dict results;
  const bayes::NearestOutput output{
      allocate<ClassId>(results, "_predicted", shape), allocate<NodeId>(results, "nearest", shape),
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
      .def_readonly("conflicts", &Solution::conflicts);
  py::class_<Trees>(module, "Trees")
      .def(py::init<const py::tuple&, std::vector<double>>())
      .def("find", &find);

  module.def("tree_bayes", &tree_bayes);
  module.def("expected_changes", &under_matrix<bayes::expected_changes>);
  module.def("likeliest_history", &under_matrix<bayes::likeliest_history>);
  module.def("sample_histories", &sample_histories);
  module.def("tree_regression", &tree_regression);
  module.def("tree_nearest_neighbor", &tree_nearest_neighbor);
}

const Area area("bayes", &bind);

}  // namespace
}  // namespace hedgerow::bindings
