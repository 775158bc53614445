// Counting trees: growing them, asking them, and their state.
#include <pybind11/stl.h>

#include <algorithm>
#include <stdexcept>

#include "bindings/views.hpp"
#include "counting/voting.hpp"

namespace hedgerow::bindings {
namespace {

using counting::Forest;
using Points = Array<std::int8_t>;
using Numbers = Array<std::uint32_t>;
using RuleFields = std::tuple<std::size_t, std::uint32_t, float, float, float, std::uint64_t>;

// Targets are a label for each row, or a table of numbers.
counting::Batch as_batch(const Points& points, const py::array& targets,
                         const Array<float>& weights, Keeper& arrays) {
  if (targets.ndim() == 1)
    return {view(points), arrays.keep<std::int32_t>(targets), {}, view(weights)};
  return {view(points), {}, arrays.keep<float>(targets), view(weights)};
}

counting::Examples as_examples(std::size_t views, const Points& points, const py::array& targets,
                               const Array<float>& weights) {
  if (points.ndim() != 2 || views == 0) throw std::invalid_argument("the points must be a table");
  const auto outputs = static_cast<std::size_t>(targets.ndim() == 1 ? 0 : targets.shape(1));
  counting::Examples examples(views, static_cast<std::size_t>(points.shape(1)) / views, outputs);
  Keeper arrays;
  examples.append(as_batch(points, targets, weights, arrays));
  return examples;
}

std::vector<counting::Rule> as_rules(const std::vector<RuleFields>& fields) {
  std::vector<counting::Rule> rules;
  rules.reserve(fields.size());
  for (const RuleFields& rule : fields) rules.push_back(std::make_from_tuple<counting::Rule>(rule));
  return rules;
}

Forest grow(std::size_t views, const Points& points, const py::array& targets,
            const Array<float>& weights, const std::vector<RuleFields>& rules, int threads,
            const py::handle& progress) {
  counting::Examples examples = as_examples(views, points, targets, weights);
  return run_job(threads, progress,
                 [&](Job& job) { return Forest(std::move(examples), as_rules(rules), job); });
}

py::array_t<std::int8_t> points_of(const Forest& forest, const Numbers& slots) {
  const counting::Examples& examples = forest.examples();
  py::array_t<std::int8_t> points({view(slots).size(), examples.stride()});
  std::int8_t* out = points.mutable_data();
  for (const counting::Slot slot : view(slots)) {
    if (!examples.holds(slot)) throw std::invalid_argument("there is no such example");
    examples.copy_point(slot, 0, examples.stride(), out);
    out += examples.stride();
  }
  return points;
}

std::vector<RuleFields> rules_of(const Forest& forest) {
  std::vector<RuleFields> rules;
  for (const counting::Tree& tree : forest.trees()) {
    const counting::Rule& r = tree.rule();
    rules.emplace_back(r.view, r.max_children, r.admit, r.fade, r.tolerance, r.seed);
  }
  return rules;
}

// All but the targets and weights, which the caller keeps. Examples and nodes are numbered afresh,
// without the gaps that removed ones left.
py::dict state_of(const Forest& forest) {
  const counting::Examples& examples = forest.examples();
  std::vector<std::uint32_t> held, ranks(examples.size()), sizes, parents, slots, cells, corrected;
  for (counting::Slot slot = 0; slot < examples.size(); ++slot) {
    ranks[slot] = static_cast<std::uint32_t>(held.size());
    if (examples.holds(slot)) held.push_back(slot);
  }
  cells.reserve(forest.trees().size() * held.size());
  for (const counting::Tree& tree : forest.trees()) {
    const NarrowIndex& index = tree.index();
    std::vector<counting::Node> numbers(tree.size());
    sizes.push_back(0);
    for (counting::Node node = 0; node < tree.size(); ++node) {
      if (index.row(node) == NarrowIndex::kNone) continue;
      numbers[node] = sizes.back()++;
      parents.push_back(node == 0 ? NarrowIndex::kNone : numbers[index.parent(node)]);
      slots.push_back(ranks[index.row(node)]);
    }
    for (const counting::Slot slot : held) cells.push_back(numbers[tree.cells()[slot]]);
  }
  for (const counting::Slot slot : forest.corrections().slots()) corrected.push_back(ranks[slot]);
  py::dict state;
  state["views"] = examples.views();
  state["rules"] = rules_of(forest);
  state["points"] = points_of(forest, to_array(std::move(held)));
  state["corrections"] = to_array(std::move(corrected));
  state["horizons"] = to_array(std::vector(forest.corrections().horizons()));
  state["sizes"] = to_array(std::move(sizes));
  state["parents"] = to_array(std::move(parents));
  state["slots"] = to_array(std::move(slots));
  state["cells"] = to_array(std::move(cells));
  state["groups"] = to_array(std::vector(forest.trust().groups()));
  state["errors"] = to_array(std::vector(forest.trust().errors()));
  state["is_sharp"] = forest.is_sharp();
  return state;
}

void group_trees(Forest& forest, const Numbers& groups, const Array<double>& errors) {
  forest.group_trees({view(groups).begin(), view(groups).end()},
                     {view(errors).begin(), view(errors).end()});
}

Forest restore(const py::dict& state, const py::array& targets, const Array<float>& weights,
               int threads) {
  counting::Examples examples = as_examples(state["views"].cast<std::size_t>(),
                                            state["points"].cast<Points>(), targets, weights);
  const auto rules = as_rules(state["rules"].cast<std::vector<RuleFields>>());
  Keeper arrays;
  const auto numbers = [&](const char* name) { return arrays.keep<std::uint32_t>(state[name]); };
  const counting::Structure structure{numbers("sizes"), numbers("parents"), numbers("slots"),
                                      numbers("cells")};
  const auto corrections = numbers("corrections");
  const auto horizons = arrays.keep<double>(state["horizons"]);
  Forest forest = run_job(threads, {}, [&](Job& job) {
    Forest restored(std::move(examples), rules, structure, job);
    restored.set_corrections(corrections, horizons, job);
    return restored;
  });
  group_trees(forest, state["groups"].cast<Numbers>(), state["errors"].cast<Array<double>>());
  forest.set_sharp(state["is_sharp"].cast<bool>());
  return forest;
}

// A copy with no empty slots.
Forest compacted(const Forest& forest, int threads) {
  const counting::Examples& examples = forest.examples();
  std::vector<std::int32_t> labels;
  std::vector<float> values, weights;
  for (counting::Slot slot = 0; slot < examples.size(); ++slot) {
    if (!examples.holds(slot)) continue;
    const counting::Target target = examples.target(slot);
    labels.push_back(target.label);
    values.insert(values.end(), target.values.begin(), target.values.end());
    weights.push_back(target.weight);
  }
  py::array targets = to_array(std::move(labels));
  if (examples.outputs() > 0)
    targets = to_array(std::move(values), {examples.count(), examples.outputs()});
  return restore(state_of(forest), targets, to_array(std::move(weights)), threads);
}

// `removed` and `corrections` may be None.
void update(Forest& forest, const py::handle& removed, const Points& points,
            const py::array& targets, const Array<float>& weights, const py::handle& corrections,
            int threads) {
  Keeper arrays;
  const auto slots = [&](const py::handle& given) {
    return given.is_none() ? std::span<const counting::Slot>() : arrays.keep<counting::Slot>(given);
  };
  const counting::Batch batch = as_batch(points, targets, weights, arrays);
  const auto gone = slots(removed), corrected = slots(corrections);
  run_job(threads, {}, [&](Job& job) { forest.update(gone, batch, corrected, job); });
}

void set_corrections(Forest& forest, const Numbers& slots, int threads) {
  run_job(threads, {}, [&](Job& job) { forest.set_corrections(view(slots), {}, job); });
}

py::tuple match(const Forest& forest, const Points& points) {
  const std::size_t stride = forest.examples().stride(), rows = view(points).size() / stride;
  std::vector<counting::Corrections::Match> found(rows);
  run_job(1, {}, [&](Job&) { forest.corrections().match(forest.examples(), view(points), found); });
  std::vector<std::int64_t> matched, slots, close;
  for (std::size_t row = 0; row < rows; ++row) {
    if (!found[row].is_near()) continue;
    if (found[row].is_close) close.push_back(static_cast<std::int64_t>(matched.size()));
    matched.push_back(static_cast<std::int64_t>(row));
    slots.push_back(found[row].is_reached ? std::int64_t{found[row].slot} : -1);
  }
  return py::make_tuple(to_array(std::move(matched)), to_array(std::move(slots)),
                        to_array(std::move(close)));
}

py::array_t<counting::Slot> opposing_copies(const Forest& forest, counting::Slot slot) {
  return to_array(forest.corrections().opposing_copies(forest.examples(), slot));
}

// Rows to vote on: inputs for a projection or, with none, points.
struct Question {
  const Forest& forest;
  const OwnedProjection* projection;
  py::handle given;
  std::size_t rows;
  const counting::VotingRule& rule;
  int threads;

  void ask(const counting::Votes& votes) const {
    const std::size_t stride = forest.examples().stride();
    const auto run = [&](const counting::PointSource& source) {
      run_job(threads, {},
              [&](Job& job) { counting::vote(forest, rows, source, rule, votes, job); });
    };
    if (projection == nullptr) {
      const auto points = given.cast<Points>();
      if (view(points).size() != rows * stride)
        throw std::invalid_argument("the points are misshapen");
      run([&](std::size_t begin, std::size_t count, std::int8_t* out, int) {
        std::copy_n(points.data() + begin * stride, count * stride, out);
      });
      return;
    }
    const views::Projection& views = projection->projection;
    if (views.width() != stride) throw std::invalid_argument("the views do not fit the trees");
    const OwnedInputs table(views, given, rows);
    std::vector<views::Projection::Scratch> scratch(static_cast<std::size_t>(std::max(threads, 1)));
    run([&](std::size_t begin, std::size_t count, std::int8_t* out, int worker) {
      views.apply(table.inputs, begin, count, out, scratch[static_cast<std::size_t>(worker)]);
    });
  }
};

py::array_t<std::int64_t> winners(const Question& question) {
  py::array_t<std::int64_t> result(static_cast<py::ssize_t>(question.rows));
  question.ask({.winners = writable(result)});
  return result;
}

py::tuple means(const Question& question) {
  const auto rows = static_cast<py::ssize_t>(question.rows);
  py::array_t<double> values(
      {question.rows, question.rule.labels.size() + question.forest.examples().outputs()});
  py::array_t<double> spreads(rows), distances(rows);
  question.ask(
      {.means = writable(values), .spreads = writable(spreads), .distances = writable(distances)});
  return py::make_tuple(values, spreads, distances);
}

// As `means`, but it learns each row right after its vote. It is for a forest not yet in use.
py::tuple follow(Forest& forest, const Points& points, const py::array& targets,
                 const Array<float>& weights, const OwnedRule& rule) {
  Keeper arrays;
  const counting::Batch batch = as_batch(points, targets, weights, arrays);
  const std::size_t rows = batch.size(), stride = forest.examples().stride();
  const std::size_t outputs = forest.examples().outputs(), labels = outputs == 0 ? 1 : 0;
  if (batch.points.size() != rows * stride || batch.labels.size() != rows * labels ||
      batch.values.size() != rows * outputs) {
    throw std::invalid_argument("the points, targets and weights have shapes that disagree");
  }
  py::array_t<double> values({rows, rule.rule.labels.size() + outputs});
  py::array_t<double> spreads(weights.size()), distances(weights.size());
  const counting::Votes votes{
      .means = writable(values), .spreads = writable(spreads), .distances = writable(distances)};
  run_job(1, {}, [&](Job& job) {
    counting::Count count;
    for (std::size_t i = 0; i < rows; ++i) {
      const counting::Batch row{
          batch.points.subspan(i * stride, stride), batch.labels.subspan(i * labels, labels),
          batch.values.subspan(i * outputs, outputs), batch.weights.subspan(i, 1)};
      count.run(counting::Ensemble::of(forest), rule.rule, row.points, votes, i);
      forest.update({}, row, {}, job);
    }
  });
  return py::make_tuple(values, spreads, distances);
}

py::tuple ballots(const Question& question) {
  const std::vector shape{question.rows, question.forest.trees().size()};
  py::array_t<counting::Node> nodes(shape);
  py::array_t<double> distances(shape), weights(shape);
  question.ask({.nodes = writable(nodes),
                .node_distances = writable(distances),
                .node_weights = writable(weights)});
  return py::make_tuple(nodes, distances, weights);
}

template <auto Answer>
auto asking(const Forest& forest, const OwnedProjection* projection, const py::handle& given,
            std::size_t rows, const OwnedRule& rule, int threads) {
  return Answer({forest, projection, given, rows, rule.rule, threads});
}

// For nodes by row and tree: each one's example or -1, its weight, and its sums in the row's
// places.
py::tuple describe(const Forest& forest, const Numbers& nodes, const Array<std::int32_t>& places) {
  const std::size_t trees = forest.trees().size();
  if (places.ndim() != 2 ||
      view(nodes).size() != static_cast<std::size_t>(places.shape(0)) * trees) {
    throw std::invalid_argument("there must be a node for each row and tree");
  }
  const std::size_t rows = view(nodes).size() / trees,
                    count = static_cast<std::size_t>(places.shape(1));
  std::vector<std::int64_t> slots(rows * trees, -1);
  std::vector<double> weights(rows * trees), sums(rows * trees * count);
  for (std::size_t at = 0; at < rows * trees; ++at) {
    const counting::Tree& tree = forest.trees()[at % trees];
    const counting::Node node = view(nodes)[at];
    if (node >= tree.size()) continue;
    slots[at] = tree.index().row(node);
    weights[at] = tree.tally(node).weight();
    const auto wanted = view(places).subspan(at / trees * count, count);
    tree.tally(node).each([&](counting::Tally::Entry entry) {
      for (std::size_t k = 0; k < count; ++k)
        sums[at * count + k] += entry.place == wanted[k] ? entry.sum : 0;
    });
  }
  return py::make_tuple(to_array(std::move(slots), {rows, trees}),
                        to_array(std::move(weights), {rows, trees}),
                        to_array(std::move(sums), {rows, trees, count}));
}

py::tuple tree_of(const Forest& forest, std::size_t index) {
  if (index >= forest.trees().size()) throw std::out_of_range("there is no such tree");
  const counting::Tree& tree = forest.trees()[index];
  return py::make_tuple(to_array(tree.parents()), to_array(tree.slots()));
}

std::size_t layout_memory(const Forest& forest) {
  std::size_t bytes = 0;
  for (const counting::Tree& tree : forest.trees()) bytes += tree.index().layout_memory();
  return bytes;
}

void bind(py::module_& module) {
  module.attr("MAX_TREES") = Forest::kMaxTrees;
  py::class_<OwnedRule>(module, "VotingRule")
      .def(py::init<const py::handle&, const py::handle&, double, double, bool>(), py::arg(),
           py::arg(), py::arg(), py::arg(), py::arg() = false);
  py::class_<Forest>(module, "Forest")
      .def(py::init(&grow))
      .def_static("restore", &restore)
      .def("state", &state_of)
      .def("compacted", &compacted)
      .def("update", &update)
      .def("set_corrections", &set_corrections)
      .def("match", &match)
      .def("opposing_copies", &opposing_copies)
      .def("group_trees", &group_trees)
      .def("winners", &asking<winners>)
      .def("means", &asking<means>)
      .def("ballots", &asking<ballots>)
      .def("follow", &follow)
      .def("describe", &describe)
      .def("points", &points_of)
      .def("tree", &tree_of)
      .def("rows_of",
           [](const Forest& forest, std::int32_t label) { return forest.examples().count(label); })
      .def("class_weights",
           [](const Forest& forest) {
             return to_array(std::vector(forest.examples().class_weights()));
           })
      .def("__len__", [](const Forest& forest) { return forest.examples().size(); })
      .def_property_readonly("count",
                             [](const Forest& forest) { return forest.examples().count(); })
      .def_property_readonly(
          "has_corrections",
          [](const Forest& forest) { return !forest.corrections().slots().empty(); })
      .def_property("is_sharp", &Forest::is_sharp, &Forest::set_sharp)
      .def_property_readonly("errors", [](const Forest& forest) { return forest.trust().errors(); })
      .def_property_readonly("least_error",
                             [](const Forest& forest) { return forest.trust().least_error(); })
      .def_property_readonly("rules", &rules_of)
      .def_property_readonly("views",
                             [](const Forest& forest) { return forest.examples().views(); })
      .def_property_readonly("memory", &Forest::memory)
      .def_property_readonly("layout_memory", &layout_memory);
}

const Area area("counting", &bind);

}  // namespace
}  // namespace hedgerow::bindings
