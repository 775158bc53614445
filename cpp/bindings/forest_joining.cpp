// Forests from trees that were built apart, and the orders for learning a table again.
#include "bindings/forest_arrays.hpp"
#include "forest/cleaning.hpp"
#include "forest/joining.hpp"
#include "forest/ordering.hpp"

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

}  // namespace

void bind_forest_joining(py::module_& module, ForestClass& model) {
  const py::exception<IdClash> clash(module, "IdClashError", PyExc_ValueError);
  module.def("merge", &merge);
  model.def("with_ranges", &with_ranges).def("with_trees", &with_trees);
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
  module.def("current_rows", [](const py::array& array, const py::handle& targets) {
    const Rows rows = to_rows(array);
    const TargetList list(targets);
    check_targets(list.view(), rows.count, list.view().outputs, 0);
    return to_array(run_job(1, {}, [&](Job& job) { return current_rows(rows, list.view(), job); }));
  });
}

}  // namespace hedgerow::bindings
