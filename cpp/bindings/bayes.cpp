#include <pybind11/stl.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>

#include "bayes/choice.hpp"
#include "bayes/histories.hpp"
#include "bayes/models.hpp"
#include "bayes/nearest.hpp"
#include "bayes/pruning.hpp"
#include "bayes/regression.hpp"
#include "bindings/rooted_tree.hpp"

namespace hedgerow::bindings {
namespace {

using bayes::ClassId;
using bayes::NodeId;
using bayes::RootedTree;
using bayes::TreeSet;

// The labeled nodes of the first tree. Each has one of the distinct sets of classes.
struct Labeled {
  Array<NodeId> nodes;
  std::vector<NodeId> placed;  // See TreeSet::find.
  Array<std::int64_t> set_of_node;
  std::vector<std::vector<ClassId>> sets;
  std::size_t classes;

  // `found` has these nodes' numbers in some tree.
  bayes::Labels at(std::span<const NodeId> found, Job& job) const {
    const auto chosen = view(set_of_node);
    if (chosen.size() != found.size()) {
      throw std::invalid_argument("there must be one label for each labeled node");
    }
    bayes::Labels labels(classes);
    Pacer pacer(job);
    for (std::size_t i = 0; i < found.size(); ++i) {
      pacer.step();
      labels.add(found[i], sets.at(static_cast<std::size_t>(chosen[i])));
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

bayes::RateMatrix written_rates(const Array<double>& matrix) {
  return bayes::written_rates(py::len(matrix), {view(matrix).begin(), view(matrix).end()});
}

std::vector<bayes::Model> models_for(const std::string& name, std::optional<double> rate,
                                     const std::optional<Array<double>>& matrix,
                                     std::vector<double> prior, std::vector<double> root) {
  bayes::Request request{{}, rate, {}, std::move(prior), std::move(root)};
  if (name == "ER") request.rates = bayes::Rates::kEqual;
  if (name == "SYM") request.rates = bayes::Rates::kSymmetric;
  if (name == "ARD") request.rates = bayes::Rates::kAllDifferent;
  if (matrix) request.matrix = written_rates(*matrix);
  return bayes::models_for(request);
}

// Some of Python's `RootedTree`s, which it keeps alive.
struct Trees {
  explicit Trees(const py::list& given)
      : owners(given),
        set(matched(owners)),
        names(set.size() > 1 ? &core(owners[0]).shown() : nullptr) {}

  static const PyTree& core(py::handle tree) { return tree.attr("_core").cast<const PyTree&>(); }

  static TreeSet matched(const py::tuple& given) {
    std::vector<const RootedTree*> trees;
    std::vector<double> weights;
    for (const py::handle tree : given) {
      trees.push_back(&core(tree).tree);
      weights.push_back(core(tree).weight());
    }
    return run_job(1, {}, [&](Job& job) { return TreeSet(trees, std::move(weights), job); });
  }

  // Nodes of the first tree, by their numbers in each.
  std::vector<std::vector<NodeId>> find(std::span<const NodeId> nodes,
                                        std::span<const NodeId> placed, Job& job) const {
    if (names != nullptr) return set.find(nodes, placed, *names, job);
    std::vector<std::vector<NodeId>> found;
    found.emplace_back(nodes.begin(), nodes.end());
    return found;
  }

  py::tuple owners;
  TreeSet set;
  const bayes::NodeNames* names;  // of the first, if there are several
};

// One trait: its labels, and the models to choose from.
using Task = std::pair<const Labeled*, std::vector<bayes::Model>>;

bayes::Choice solve(const Trees& trees, const Task& task, const bayes::PosteriorOutput& output,
                    std::span<double> support, Job& job) {
  const auto& [labeled, models] = task;
  const TreeSet& set = trees.set;
  std::vector<bayes::Sample> samples;
  for (const auto& nodes : trees.find(view(labeled->nodes), labeled->placed, job)) {
    const std::size_t i = samples.size();
    samples.push_back({&set.tree(i), labeled->at(nodes, job), set.leaves(i), set.weight(i)});
  }
  return bayes::choose_model(samples, models, output, support, job);
}

const char* name_of(bayes::RateKind kind) {
  switch (kind) {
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

// Adds what the best model found in each tree.
void add_choice(const bayes::Choice& choice, const TreeSet& trees, const Task& task,
                const py::dict& results) {
  const std::size_t count = choice.solutions.size(), classes = task.first->classes;
  const auto rates = allocate<double>(results, "rates", {count});
  const auto log_likelihoods = allocate<double>(results, "log_likelihoods", {count});
  std::vector<double> matrices;
  py::list kinds, conflicts;
  for (std::size_t i = 0; i < count; ++i) {
    const bayes::Solution& found = choice.solutions[i];
    rates[i] = found.rate;
    log_likelihoods[i] = found.log_likelihood.value();
    if (found.matrix) std::ranges::copy(found.matrix->values(), std::back_inserter(matrices));
    kinds.append(name_of(found.kind));
    conflicts.append(found.conflicts);
  }
  if (!matrices.empty())
    results["_matrices"] = to_array(std::move(matrices), {count, classes, classes});
  results["rate"] = trees.median(rates);
  results["log_likelihood"] = trees.mean(log_likelihoods);
  std::ranges::copy(trees.weights(), allocate<double>(results, "_weights", {count}).begin());
  const py::dict aics;
  for (std::size_t i = 0; i < choice.aics.size(); ++i)
    aics[name_of(task.second[i])] = choice.aics[i];
  results["aics"] = aics;
  results["model"] = name_of(task.second[choice.best]);
  results["outcomes"] = py::make_tuple(kinds, conflicts);
}

std::vector<py::dict> tree_bayes(const py::list& given, const std::vector<Task>& tasks,
                                 int threads) {
  const Trees trees(given);
  const std::size_t count = trees.set.size(), nodes = trees.set.tree(0).size();
  std::vector<py::dict> results(tasks.size());
  std::vector<bayes::PosteriorOutput> outputs;
  std::vector<std::span<double>> supports;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const auto& [labeled, models] = tasks[i];
    if (labeled == nullptr || models.empty()) {
      throw std::invalid_argument("there must be labels and a model");
    }
    const std::size_t classes = labeled->classes;
    outputs.push_back(
        {allocate<double>(results[i], "proba", {nodes, classes}),
         allocate<ClassId>(results[i], "_predicted", {nodes}),
         allocate<bool>(results[i], "skeleton", {nodes}),
         allocate<double>(results[i], "_leave_one_out", {view(labeled->nodes).size(), classes})});
    supports.push_back(count > 1 ? allocate<double>(results[i], "_support", {nodes})
                                 : std::span<double>());
  }
  std::vector<bayes::Choice> choices(tasks.size());
  run_job(threads, {}, [&](Job& job) {
    bayes::for_each_task(job, tasks.size(), [&](std::size_t i, Job& task) {
      choices[i] = solve(trees, tasks[i], outputs[i], supports[i], task);
    });
  });
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    add_choice(choices[i], trees.set, tasks[i], results[i]);
  }
  return results;
}

// Histories of a fitted trait in each tree.
class Histories {
 public:
  // A label allows the classes that `proba` does: its own, less any that the others rule out.
  Histories(const py::list& trees, const Array<NodeId>& nodes, const std::vector<NodeId>& placed,
            const Array<double>& proba, std::vector<double> prior, const Array<double>& matrices)
      : trees_(trees), prior_(std::move(prior)) {
    const std::size_t classes = prior_.size(), cells = classes * classes;
    if (view(proba).size() != trees_.set.tree(0).size() * classes ||
        view(matrices).size() != trees_.set.size() * cells ||
        !std::ranges::all_of(view(nodes), [&](NodeId node) {
          return node >= 0 && std::cmp_less(node, trees_.set.tree(0).size());
        })) {
      throw std::invalid_argument("each node needs probabilities, and each tree a matrix");
    }
    run_job(1, {}, [&](Job& job) {
      std::vector<ClassId> allowed;
      for (const auto& found : trees_.find(view(nodes), placed, job)) {
        job.checkpoint();
        const auto own = view(matrices).subspan(rates_.size() * cells, cells);
        rates_.emplace_back(classes, std::vector(own.begin(), own.end()));
        labels_.emplace_back(classes);
        for (std::size_t i = 0; i < found.size(); ++i) {
          const double* row = proba.data() + static_cast<std::size_t>(view(nodes)[i]) * classes;
          allowed.clear();
          for (ClassId k = 0; std::cmp_less(k, classes); ++k) {
            if (row[k] > 0) allowed.push_back(k);
          }
          labels_.back().add(found[i], allowed);
        }
      }
    });
  }

  // Runs `expected_changes`, `likeliest_history` or `sample_histories`.
  template <auto kFunction, class... More>
  auto run(std::size_t tree, const More&... more) const {
    return run_job(1, {}, [&](Job& job) {
      const bayes::Labels& labels = labels_.at(tree);
      const bayes::Branches branches(trees_.set.tree(tree), labels, job);
      return kFunction(branches, rates_[tree], prior_, more..., job);
    });
  }

  std::size_t nodes(std::size_t tree) const { return trees_.set.tree(tree).size(); }
  std::size_t classes() const { return prior_.size(); }

 private:
  Trees trees_;
  std::vector<double> prior_;
  std::vector<bayes::Labels> labels_;
  std::vector<bayes::RateMatrix> rates_;
};

template <auto kFunction>
py::array as_array(const Histories& histories, std::size_t tree) {
  return to_array(histories.run<kFunction>(tree));
}

py::dict sample(const Histories& histories, std::size_t tree, const Array<std::uint64_t>& seeds) {
  bayes::Histories found = histories.run<bayes::sample_histories>(tree, view(seeds));
  const py::dict results;
  results["classes"] =
      to_array(std::move(found.classes), {histories.nodes(tree), view(seeds).size()});
  results["times"] = to_array(std::move(found.times), {view(seeds).size(), histories.classes()});
  results["map"] = to_array(std::move(found.changes.history));
  results["node"] = to_array(std::move(found.changes.node));
  results["position"] = to_array(std::move(found.changes.position));
  results["from"] = to_array(std::move(found.changes.from));
  results["to"] = to_array(std::move(found.changes.to));
  return results;
}

py::dict tree_regression(const Trees& trees, const Array<NodeId>& measured,
                         const std::vector<NodeId>& placed, const Array<double>& values,
                         std::optional<double> signal) {
  const py::dict results;
  const std::size_t size = trees.set.tree(0).size(), known = view(values).size();
  std::vector<double> left_mean(known), left_variance(known);
  const bayes::BrownianOutput output{allocate<double>(results, "mean", {size}),
                                     allocate<double>(results, "variance", {size}), left_mean,
                                     left_variance};
  const auto support =
      trees.set.size() > 1 ? allocate<double>(results, "_support", {size}) : std::span<double>();
  const auto fits = run_job(1, {}, [&](Job& job) {
    const auto nodes = trees.find(view(measured), placed, job);
    return bayes::regress(trees.set, nodes, view(values), signal, output, support, job);
  });
  const auto by_node = [&](const char* key, const std::vector<double>& own) {
    const std::span<double> all = allocate<double>(results, key, {size});
    std::ranges::fill(all, std::numeric_limits<double>::quiet_NaN());
    for (std::size_t i = 0; i < known; ++i) all[view(measured)[i]] = own[i];
  };
  by_node("leave_one_out", left_mean);
  by_node("leave_one_out_variance", left_variance);
  const auto by_tree = [&](double bayes::BrownianFit::* member) {
    std::vector<double> column(fits.size());
    std::ranges::transform(fits, column.begin(), member);
    return column;
  };
  results["rate"] = trees.set.median(by_tree(&bayes::BrownianFit::rate));
  results["signal"] = trees.set.median(by_tree(&bayes::BrownianFit::signal));
  results["log_likelihood"] = trees.set.mean(by_tree(&bayes::BrownianFit::log_likelihood));
  results["conflicts"] = std::ranges::max(fits, {}, &bayes::BrownianFit::conflicts).conflicts;
  return results;
}

py::dict tree_nearest_neighbor(const PyTree& given, const Labeled& labeled, double tolerance) {
  const RootedTree& tree = given.tree;
  const std::vector<std::size_t> shape{tree.size()};
  const py::dict results;
  const bayes::NearestOutput output{
      allocate<ClassId>(results, "_predicted", shape), allocate<NodeId>(results, "nearest", shape),
      allocate<double>(results, "distance", shape), allocate<double>(results, "gap", shape),
      allocate<bool>(results, "unique", shape)};
  run_job(1, {}, [&](Job& job) {
    bayes::nearest_labels(tree, labeled.at(view(labeled.nodes), job), tolerance, output, job);
  });
  return results;
}

void bind(py::module_& module) {
  module.attr("MAX_MATRIX_CLASSES") = bayes::kMaxMatrixClasses;
  module.attr("MAX_CLASSES") = bayes::kMaxClasses;

  py::class_<Labeled>(module, "Labeled")
      .def(py::init<Array<NodeId>, std::vector<NodeId>, Array<std::int64_t>,
                    std::vector<std::vector<ClassId>>, std::size_t>());
  const py::class_<bayes::Model> model(module, "Model");
  py::class_<Trees>(module, "Trees").def(py::init<const py::list&>());
  py::class_<Histories>(module, "Histories")
      .def(py::init<const py::list&, const Array<NodeId>&, const std::vector<NodeId>&,
                    const Array<double>&, std::vector<double>, const Array<double>&>())
      .def("expected_changes", &as_array<bayes::expected_changes>)
      .def("likeliest", &as_array<bayes::likeliest_history>)
      .def("sample", &sample);

  module.def("check_rates", [](const Array<double>& matrix) { written_rates(matrix); });
  module.def("models_for", &models_for);
  module.def("tree_bayes", &tree_bayes);
  module.def("tree_regression", &tree_regression);
  module.def("tree_nearest_neighbor", &tree_nearest_neighbor);
}

const Area area("bayes", &bind);

}  // namespace
}  // namespace hedgerow::bindings
