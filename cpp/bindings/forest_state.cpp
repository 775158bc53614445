// A forest as a dictionary of arrays and numbers, and back.
#include "bindings/forest_arrays.hpp"

namespace hedgerow::bindings {
namespace {

using namespace py::literals;

template <class T>
std::vector<T> read_vector(const py::dict& state, const char* name) {
  if (!py::array_t<T>::check_(state[name]))
    throw py::value_error(std::string(name) + " is not an array of the right type");
  const auto array = state[name].cast<Array<T>>();
  return {array.data(), array.data() + array.size()};
}

py::dict write_history(const PyForest& model) {
  const History& history = model.forest.history();
  return py::dict("seen"_a = history.seen,
                  "class_counts"_a = to_array(std::vector(history.classes.counts())),
                  "label_changes"_a = history.classes.changes(),
                  "last_label"_a = history.classes.last(), "target_count"_a = history.targets.count,
                  "target_means"_a = to_array(std::vector(history.targets.means)),
                  "target_squares"_a = history.targets.squares);
}

History read_history(const py::dict& state) {
  return {state["seen"].cast<std::uint64_t>(),
          {read_vector<std::int64_t>(state, "class_counts"),
           state["label_changes"].cast<std::uint64_t>(), state["last_label"].cast<std::int64_t>()},
          {state["target_count"].cast<std::uint64_t>(), read_vector<double>(state, "target_means"),
           state["target_squares"].cast<double>()}};
}

py::dict write_state(const PyForest& model) {
  const ExampleStore& store = model.forest.store();
  const std::vector<Slot> slots = run_job(1, {}, [&](Job&) { return store.slots_oldest_first(); });
  Structure s = run_job(1, {}, [&](Job&) { return model.forest.structure(slots); });
  return py::dict("rows"_a = rows_of(store, slots), "ids"_a = ids_of(store, slots),
                  "targets"_a = targets_of(store, slots), "times"_a = to_array(std::move(s.times)),
                  "clock"_a = s.clock, "tree_sizes"_a = to_array(std::move(s.tree_sizes)),
                  "parents"_a = to_array(std::move(s.parents)),
                  "examples"_a = to_array(std::move(s.examples)),
                  "uses"_a = to_array(std::move(s.uses)), "twins"_a = to_array(std::move(s.twins)),
                  "replay"_a = to_array(std::move(s.replay)), "is_seeding"_a = s.is_seeding,
                  "history"_a = write_history(model));
}

PyForest read_state(const Settings& settings, const py::object& metric, const py::object& classes,
                    const py::dict& state) {
  const auto rows = state["rows"].cast<py::array>();
  const TargetList targets(state["targets"]);
  const IdList ids(state["ids"]);
  const Structure structure{read_vector<std::uint64_t>(state, "times"),
                            state["clock"].cast<std::uint64_t>(),
                            read_vector<std::uint32_t>(state, "tree_sizes"),
                            read_vector<std::uint32_t>(state, "parents"),
                            read_vector<std::uint32_t>(state, "examples"),
                            read_vector<std::uint64_t>(state, "uses"),
                            read_vector<std::uint32_t>(state, "twins"),
                            read_vector<std::uint32_t>(state, "replay"),
                            state["is_seeding"].cast<bool>()};
  const History history = read_history(state["history"]);
  if (history.classes.counts().size() != (classes.is_none() ? 0 : py::len(classes)))
    throw py::value_error("each class needs a count");
  const ExampleViews examples{to_rows(rows), targets.view(), ids.view()};
  const Metric distance = to_metric(metric);
  return {run_job(1, {},
                  [&](Job& job) {
                    return Forest(settings, distance, examples, structure, history, job);
                  }),
          metric, classes};
}

}  // namespace

void bind_forest_state(py::module_& module, ForestClass& model) {
  model.def("state", &write_state).def("history", &write_history);
  model.def("set_history",
            [](PyForest& m, const py::dict& state) { m.forest.set_history(read_history(state)); });
  module.def("restore", [](const Settings& settings, const py::object& metric,
                           const py::object& classes, const py::dict& state) {
    try {
      return read_state(settings, metric, classes, state);
    } catch (const py::cast_error&) {
      throw py::value_error("a part of the forest has the wrong type");
    }
  });
}

}  // namespace hedgerow::bindings
