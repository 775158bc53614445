// Forests from trees that were built apart, and the orders for learning a table again.
#include "bindings/forest_arrays.hpp"
#include "forest/cleaning.hpp"
#include "forest/joining.hpp"
#include "forest/ordering.hpp"
#include "forest/others.hpp"

namespace hedgerow::bindings {
namespace {

using Ints = Array<std::int64_t>;

// `given` holds each forest, the merged numbers of its classes, and the offset of its ids.
PyForest merge(const std::vector<std::tuple<const PyForest*, Ints, std::int64_t>>& given,
               const py::object& classes, std::uint64_t seed) {
  std::vector<MergePart> parts;
  parts.reserve(given.size());
  for (const auto& [model, labels, offset] : given)
    parts.push_back({&model->forest, view(labels), offset});
  const std::size_t count = classes.is_none() ? 0 : py::len(classes);
  try {
    Forest merged =
        run_job(1, {}, [&](Job& job) { return merge_forests(parts, count, seed, job); });
    return {std::move(merged), std::get<0>(given[0])->metric, classes};
  } catch (const IdClash& clash) {
    const MergePart& part = parts[clash.second];
    py::object id = ids_of(part.forest->store(), {&clash.slot, 1}).attr("item")();
    if (part.id_offset != 0) id = id + py::int_(part.id_offset);
    py::set_error(py::module_::import("hedgerow._core.forest").attr("IdClashError"),
                  py::make_tuple(clash.first, clash.second, id, clash.what()));
    throw py::error_already_set();
  }
}

PyForest with_ranges(const PyForest& empty, const py::array& rows, const py::handle& targets,
                     const py::handle& ids, const Ints& order, const std::vector<py::dict>& ranges,
                     const Array<bool>& taken) {
  const TargetList target_list(targets);
  const IdList id_list(ids);
  const Batch batch{to_rows(rows), target_list.view(), id_list.view(), view(order)};
  std::vector<Structure> structures(ranges.size());
  std::ranges::transform(ranges, structures.begin(), &read_structure);
  const History history = read_history(ranges.at(0)["history"]);
  const std::span<const bool> flags = view(taken);
  const auto join = [&](Job& job) {
    return join_tree_ranges(empty.forest, batch, structures, flags, history, job);
  };
  return {run_job(1, {}, join), empty.metric, empty.classes};
}

PyForest with_trees(const PyForest& empty, const py::array& rows, const py::handle& targets,
                    const py::handle& ids, const std::vector<std::pair<Ints, Ints>>& given) {
  const TargetList target_list(targets);
  const IdList id_list(ids);
  const ExampleViews examples{to_rows(rows), target_list.view(), id_list.view()};
  std::vector<GivenTree> trees;
  trees.reserve(given.size());
  for (const auto& [nodes, parents] : given) trees.push_back({view(nodes), view(parents)});
  const auto build = [&](Job& job) { return with_given_trees(empty.forest, examples, trees, job); };
  return {run_job(1, {}, build), empty.metric, empty.classes};
}

// An empty forest with this one's classes and history, and the rows, targets and ids that it should
// learn. Of identical rows, those are left out whose target a later one has replaced.
py::tuple draft(const PyForest& old, const Settings& settings, const py::object& metric) {
  const ExampleStore& store = old.forest.store();
  const Layout& layout = old.forest.layout();
  PyForest empty{Forest(settings, layout.dtype, layout.columns, to_metric(metric)), metric,
                 old.classes};
  if (old.forest.classes() > 0) empty.forest.renumber_classes({}, old.forest.classes());
  empty.forest.set_history(old.forest.history());
  std::vector<Slot> slots = store.slots_oldest_first();
  py::array array = rows_of(store, slots);
  const Rows rows = to_rows(array);
  const TargetList targets(targets_of(store, slots));
  const auto current =
      run_job(1, {}, [&](Job& job) { return current_rows(rows, targets.view(), job); });
  if (current.size() < slots.size()) {
    for (std::size_t i = 0; i < current.size(); ++i) slots[i] = slots[current[i]];
    slots.resize(current.size());
    array = rows_of(store, slots);
  }
  return py::make_tuple(std::move(empty), array, targets_of(store, slots), ids_of(store, slots));
}

// A forest of one tree with that one's shape, targets and ids, and a new row for each node.
PyForest tree_with_points(const PyForest& model, std::size_t tree, const py::array& array) {
  const Shape& shape = model.forest.shape(tree);
  const ExampleStore& store = model.forest.store();
  const Rows rows = to_rows(array);
  if (rows.count != shape.size()) {
    throw py::value_error("P must have a row for each of " + std::to_string(shape.size()) +
                          " nodes, got " + std::to_string(rows.count));
  }
  const auto equal = run_job(1, {}, [&](Job& job) { return first_identical(rows, job); });
  std::vector<std::int64_t> number_of(store.slot_count(), -1), first_nodes, examples, parents;
  std::vector<Slot> slots;
  for (Node node = 0; node < shape.size(); ++node) {
    std::int64_t& number = number_of[shape.example(node)];
    if (number < 0) {
      number = std::ssize(slots);
      slots.push_back(shape.example(node));
      first_nodes.push_back(node);
    } else if (equal[node] != equal[first_nodes[number]]) {  // It was learned twice.
      throw py::value_error("P must give the same row to nodes that have the same id");
    }
    examples.push_back(number);
    parents.push_back(node == 0 ? -1 : std::int64_t{shape.parent(node)});
  }
  const Settings settings{.task = store.outputs() > 0 ? Task::kRegression : Task::kClassification,
                          .outputs = store.outputs(),
                          .trees = 1,
                          .max_children = model.forest.settings().max_children};
  Forest empty(settings, rows.dtype, rows.columns, to_metric(model.metric));
  if (slots.empty()) return {std::move(empty), model.metric};
  const RowCopy points(rows, first_nodes);
  const TargetList targets(targets_of(store, slots));
  const IdList ids(ids_of(store, slots));
  const GivenTree given{examples, parents};
  const auto build = [&](Job& job) {
    return with_given_trees(empty, {points.view(), targets.view(), ids.view()}, {&given, 1}, job);
  };
  return {run_job(1, {}, build), model.metric};
}

}  // namespace

void bind_forest_joining(py::module_& module, ForestClass& model) {
  const py::exception<IdClash> clash(module, "IdClashError", PyExc_ValueError);
  module.def("merge", &merge);
  model.def("with_ranges", &with_ranges).def("with_trees", &with_trees);
  model.def("draft", &draft).def("tree_with_points", &tree_with_points);
  module.def("keep_copies_in_order", [](const py::array& array, const Ints& permutation) {
    const Rows rows = to_rows(array);
    std::vector order(permutation.data(), permutation.data() + permutation.size());
    run_job(1, {}, [&](Job& job) { keep_copies_in_order(rows, order, job); });
    return to_array(std::move(order));
  });
  module.def("find_suspects", [](const py::array& array, const Ints& labels, const Ints& order,
                                 const py::handle& metric_name, int threads) {
    const Rows rows = to_rows(array);
    const Metric metric = to_metric(metric_name);
    return to_array(run_job(threads, {}, [&](Job& job) {
      return find_suspects(rows, view(labels), view(order), metric, job);
    }));
  });
}

}  // namespace hedgerow::bindings
