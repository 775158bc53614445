// Making and changing a forest, and looking at its examples. The caller holds the model's lock.
#include "bindings/forest_arrays.hpp"
#include "bindings/lock.hpp"

namespace hedgerow::bindings {
namespace {

using namespace py::literals;

struct UnknownId : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

std::vector<Slot> node_slots(const PyForest& model, std::size_t tree) {
  const Shape& shape = model.forest.shape(tree);
  std::vector<Slot> slots(shape.size());
  for (Node node = 0; node < shape.size(); ++node) slots[node] = shape.example(node);
  return slots;
}

py::array_t<bool> learn(PyForest& model, const py::array& rows, const py::handle& targets,
                        const py::handle& ids, const std::optional<Array<std::int64_t>>& order,
                        bool is_new, int threads, const py::handle& progress, bool is_shuffled,
                        const LockSide* held) {
  const TargetList target_list(targets);
  const IdList id_list(ids, static_cast<std::int64_t>(model.forest.history().seen));
  Batch batch{to_rows(rows), target_list.view(), id_list.view(), std::nullopt, is_new, is_shuffled};
  if (order) batch.order = view(*order);
  py::array_t<bool> kept(static_cast<py::ssize_t>(batch.rows.count));
  const std::span<bool> flags = writable(kept);
  std::ranges::fill(flags, false);
  SharedLock* lock = held != nullptr ? held->lock.get() : nullptr;
  run_job(threads, progress, [&](Job& job) { model.forest.learn(batch, job, flags, lock); });
  return kept;
}

std::size_t forget(PyForest& model, const py::handle& ids, int threads) {
  std::vector<Slot> slots = IdList(ids).find(model.forest.store());
  std::erase(slots, kNoSlot);
  return run_job(threads, {}, [&](Job& job) { return model.forest.forget(slots, job); });
}

constexpr std::array kTasks{"classification", "regression", "retrieval"};

void bind_settings(py::module_& module) {
  py::class_<Settings> settings(module, "Settings");
  settings.def_property(
      "task", [](const Settings& s) { return kTasks.at(static_cast<std::size_t>(s.task)); },
      [](Settings& s, const std::string& name) {
        const auto index =
            static_cast<std::size_t>(std::ranges::find(kTasks, name) - kTasks.begin());
        if (index == kTasks.size()) throw py::value_error("there is no task " + name);
        s.task = static_cast<Task>(index);
      });
  std::vector<const char*> names{"task"};
  const auto field = [&](const char* name, auto member) {
    settings.def_readwrite(name, member);
    names.push_back(name);
  };
  field("outputs", &Settings::outputs);
  field("trees", &Settings::trees);
  field("max_children", &Settings::max_children);
  field("max_nodes", &Settings::max_nodes);
  field("tolerance", &Settings::tolerance);
  field("replay", &Settings::replay);
  field("seed", &Settings::seed);
  field("wide_root", &Settings::wide_root);
  field("first_tree", &Settings::first_tree);
  field("all_trees", &Settings::all_trees);
  settings.def(py::init([](const py::kwargs& values) {
    const py::object made = py::cast(Settings());
    for (const auto& [name, value] : values) py::setattr(made, name, value);
    return made.cast<Settings>();
  }));
  settings.def("as_dict", [names](const py::object& self) {
    py::dict values;
    for (const char* name : names) values[name] = self.attr(name);
    return values;
  });
  module.attr("MAX_TREES") = Settings::kMaxTrees;
  module.attr("MAX_NODES") = Shape::kMaxNodes;
}

void bind_facts(ForestClass& model) {
  const auto fact = [&](const char* name, auto read) {
    model.def_property_readonly(name, [read](const PyForest& m) { return read(m.forest); });
  };
  fact("settings", [](const Forest& f) { return f.settings(); });
  fact("columns", [](const Forest& f) { return f.layout().columns; });
  fact("size", [](const Forest& f) { return f.store().size(); });
  model.def_property(
      "seen", [](const PyForest& m) { return m.forest.history().seen; },
      [](PyForest& m, std::uint64_t seen) {
        History history = m.forest.history();
        history.seen = seen;
        m.forest.set_history(std::move(history));
      });
  fact("class_counts",
       [](const Forest& f) { return to_array(std::vector(f.history().classes.counts())); });
  fact("looks_sorted", [](const Forest& f) { return f.history().classes.looks_sorted(); });
  fact("depth", [](const Forest& f) { return f.depth(); });
  fact("tolerance", [](const Forest& f) { return f.tolerance(); });
  fact("memory", [](const Forest& f) { return f.memory(); });
  fact("is_screened", [](const Forest& f) { return f.store().points().screen() != nullptr; });
  model.def_readonly("metric", &PyForest::metric).def_readonly("classes", &PyForest::classes);
}

void bind_examples(ForestClass& model) {
  const auto column = [&](const char* name, const char* by_node,
                          py::array (*read)(const ExampleStore&, Indices)) {
    model.def(
        name,
        [read](const PyForest& m, const py::handle& ids) {
          return read(m.forest.store(), stored_slots(m.forest.store(), ids));
        },
        "ids"_a = py::none());
    model.def(by_node, [read](const PyForest& m, std::size_t tree) {
      return read(m.forest.store(), node_slots(m, tree));
    });
  };
  column("ids", "node_ids", &ids_of);
  column("targets", "node_targets", &targets_of);
  column("rows", "node_rows", &rows_of);
  model.def("node_count",
            [](const PyForest& m, std::size_t tree) { return m.forest.shape(tree).size(); });
  model.def("node_parents", [](const PyForest& m, std::size_t tree) {
    const Shape& shape = m.forest.shape(tree);
    std::vector<std::int64_t> parents(shape.size(), -1);
    for (Node node = 1; node < shape.size(); ++node) parents[node] = shape.parent(node);
    return to_array(std::move(parents));
  });
}

void bind(py::module_& module) {
  py::register_exception<UnknownId>(
      module, "UnknownIdError",
      py::make_tuple(py::handle(PyExc_ValueError), py::handle(PyExc_KeyError)));
  bind_settings(module);
  ForestClass model(module, "Forest");
  model.def(py::init([](const Settings& settings, const py::array& like, const py::object& metric) {
    const Rows rows = to_rows(like);
    return PyForest{Forest(settings, rows.dtype, rows.columns, to_metric(metric)), metric};
  }));
  model.def("learn", &learn, "rows"_a, "targets"_a, "ids"_a, "order"_a, "is_new"_a, "threads"_a,
            "progress"_a, "is_shuffled"_a = false, "held"_a = py::none());
  model.def("forget", &forget);
  model.def("set_classes",
            [](PyForest& m, const py::array& classes, const Array<std::int64_t>& new_of_old) {
              m.forest.renumber_classes(view(new_of_old), classes.size());
              m.classes = classes;
            });
  model.def("trim", [](PyForest& m) { run_job(1, {}, [&](Job& job) { m.forest.trim(job); }); });
  bind_facts(model);
  bind_examples(model);
  bind_forest_answers(module, model);
  bind_forest_state(module, model);
  bind_forest_joining(module, model);
  bind_forest_single(module);
  bind_learned_forest(module);
}

const Area area("forest", &bind);

}  // namespace

std::vector<Slot> stored_slots(const ExampleStore& store, const py::handle& ids) {
  if (ids.is_none()) return store.slots_oldest_first();
  const IdList list(ids);
  std::vector<Slot> slots = list.find(store);
  if (const auto missing = std::ranges::find(slots, kNoSlot); missing != slots.end()) {
    throw UnknownId("no stored example has the id " +
                    list.view()[missing - slots.begin()].describe() +
                    "; rows that no tree needs are dropped, and example_ids_ lists the rest");
  }
  return slots;
}

}  // namespace hedgerow::bindings
