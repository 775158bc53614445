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

// One array for each of the fields that forest/fields.hpp declares.
template <class Data>
void write_fields(const std::vector<Data>& records, py::dict& state) {
  const auto write = [&]<class T>(const std::pair<const char*, T Data::*>& field) {
    std::vector<T> column(records.size());
    std::ranges::transform(records, column.begin(), field.second);
    state[field.first] = to_array(std::move(column));
  };
  std::apply([&](const auto&... fields) { (write(fields), ...); }, Data::fields());
}

template <class Data>
std::vector<Data> read_fields(const py::dict& state) {
  std::vector<Data> records(py::len(state[std::get<0>(Data::fields()).first]));
  const auto read = [&]<class T>(const std::pair<const char*, T Data::*>& field) {
    const std::vector<T> column = read_vector<T>(state, field.first);
    if (column.size() != records.size())
      throw py::value_error(std::string(field.first) + " has the wrong length");
    for (std::size_t i = 0; i < column.size(); ++i) records[i].*field.second = column[i];
  };
  std::apply([&](const auto&... fields) { (read(fields), ...); }, Data::fields());
  return records;
}

py::dict write_history(const History& history) {
  return py::dict("seen"_a = history.seen,
                  "class_counts"_a = to_array(std::vector(history.classes.counts())),
                  "label_changes"_a = history.classes.changes(),
                  "last_label"_a = history.classes.last(), "target_count"_a = history.targets.count,
                  "target_means"_a = to_array(std::vector(history.targets.means)),
                  "target_squares"_a = history.targets.squares);
}

py::dict write_state(const Forest& forest, bool with_examples) {
  const ExampleStore& store = forest.store();
  const std::vector<Slot> slots = run_job(1, {}, [&](Job&) { return store.slots_oldest_first(); });
  Structure s = run_job(1, {}, [&](Job&) { return forest.structure(slots); });
  py::dict state;
  if (with_examples) {
    state["rows"] = rows_of(store, slots);
    state["ids"] = ids_of(store, slots);
    state["targets"] = targets_of(store, slots);
  }
  write_fields(s.example_data, state);
  state["clock"] = s.clock;
  state["tree_sizes"] = to_array(std::move(s.tree_sizes));
  state["parents"] = to_array(std::move(s.parents));
  state["examples"] = to_array(std::move(s.examples));
  write_fields(s.node_data, state);
  state["twins"] = to_array(std::move(s.twins));
  state["replay"] = to_array(std::move(s.replay));
  state["is_seeding"] = s.is_seeding;
  state["history"] = write_history(forest.history());
  return state;
}

PyForest read_state(const Settings& settings, const py::object& metric, const py::object& classes,
                    const py::dict& state) {
  // Pickle's out-of-band buffers may start at any byte.
  const py::array rows =
      py::module_::import("numpy").attr("require")(state["rows"], "requirements"_a = "A");
  const TargetList targets(state["targets"]);
  const IdList ids(state["ids"]);
  const Structure structure = read_structure(state);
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

Structure read_structure(const py::dict& state) {
  return {read_fields<ExampleData>(state),
          state["clock"].cast<std::uint64_t>(),
          read_vector<std::uint32_t>(state, "tree_sizes"),
          read_vector<std::uint32_t>(state, "parents"),
          read_vector<std::uint32_t>(state, "examples"),
          read_fields<NodeData>(state),
          read_vector<std::uint32_t>(state, "twins"),
          read_vector<std::uint32_t>(state, "replay"),
          state["is_seeding"].cast<bool>()};
}

History read_history(const py::dict& state) {
  return {state["seen"].cast<std::uint64_t>(),
          {read_vector<std::int64_t>(state, "class_counts"),
           state["label_changes"].cast<std::uint64_t>(), state["last_label"].cast<std::int64_t>()},
          {state["target_count"].cast<std::uint64_t>(), read_vector<double>(state, "target_means"),
           state["target_squares"].cast<double>()}};
}

void bind_forest_state(py::module_& module, ForestClass& model) {
  model.def("state", [](const PyForest& m) { return write_state(m.forest, true); });
  model.def("structure", [](const PyForest& m) { return write_state(m.forest, false); });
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
