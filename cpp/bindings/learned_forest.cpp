// A forest over embeddings, with corrections. The caller holds the model's lock.
//
// It takes the place of a forest, so its methods have the same arguments. A row is an embedding
// followed by its sketch. A query may lack the sketch, and then no correction answers it.
#include "bindings/forest_arrays.hpp"
#include "bindings/lock.hpp"
#include "learned/answers.hpp"
#include "learned/updater.hpp"

namespace hedgerow::bindings {
namespace {

using namespace py::literals;
using learned::kSketchWidth;
using learned::Updater;
using Numbers = Array<std::int64_t>;
using Floats = Array<float>;

struct LearnedForest : PyForest {
  learned::Memory memory;
};

// Owns the two parts of the caller's rows.
class SplitRows {
 public:
  SplitRows(const LearnedForest& model, const Floats& rows)
      : view_{bindings::view(rows), {}, model.forest.layout().columns} {
    const std::size_t width = view_.width;
    const auto given = static_cast<std::size_t>(rows.ndim() == 2 ? rows.shape(1) : 0);
    if (given == width) return;
    if (given != width + kSketchWidth) {
      throw py::value_error("the encoder must give " + std::to_string(width) + " values a row");
    }
    points_.reserve(py::len(rows) * width);
    sketches_.reserve(py::len(rows) * kSketchWidth);
    for (const float* row = rows.data(); row < rows.data() + rows.size(); row += given) {
      points_.insert(points_.end(), row, row + width);
      sketches_.insert(sketches_.end(), row + width, row + given);
    }
    view_ = {points_, sketches_, width};
  }

  const learned::Embedded& view() const { return view_; }

 private:
  std::vector<float> points_, sketches_;
  learned::Embedded view_;
};

// It takes over the forest, and leaves an empty one.
LearnedForest from_forest(PyForest& from, const Floats& sketches, const Array<bool>& chosen,
                          double radius, double temperature) {
  learned::Memory memory(from.forest, view(sketches), view(chosen), radius, temperature);
  Forest empty(from.forest.settings(), Dtype::kFloat32, from.forest.layout().columns);
  return {{std::exchange(from.forest, std::move(empty)), from.metric,
           std::exchange(from.classes, py::none())},
          std::move(memory)};
}

void learn(LearnedForest& model, const Floats& array, const Numbers& labels, const py::handle& ids,
           const py::none& /*order*/, bool is_new, int threads, const py::handle& progress,
           bool /*is_shuffled*/, const LockSide* held) {
  const SplitRows rows(model, array);
  const IdList names(ids, static_cast<std::int64_t>(model.forest.history().seen));
  SharedLock* lock = held != nullptr ? held->lock.get() : nullptr;
  run_job(threads, progress, [&](Job& job) {
    Updater(model.forest, model.memory, job, lock)
        .learn(rows.view(), view(labels), names.view(), is_new);
  });
}

std::size_t forget(LearnedForest& model, const py::handle& ids, int threads) {
  const std::vector<Slot> slots = IdList(ids).find(model.memory.store());
  return run_job(threads, {},
                 [&](Job& job) { return Updater(model.forest, model.memory, job).forget(slots); });
}

void rebuild(LearnedForest& model, std::size_t trees, std::size_t max_nodes, const LockSide& held) {
  run_job(1, {}, [&](Job& job) {
    Updater(model.forest, model.memory, job, held.lock.get()).rebuild(trees, max_nodes);
  });
}

void set_classes(LearnedForest& model, const py::array& classes, const Numbers& new_of_old) {
  model.forest.renumber_classes(view(new_of_old), classes.size());
  model.memory.renumber_labels(view(new_of_old));
  model.classes = classes;
}

py::object answer(const LearnedForest& model, const Floats& array, std::string_view what,
                  int threads) {
  const SplitRows rows(model, array);
  const std::size_t count = rows.view().size();
  const auto ask = [&](const VoteOutputs& outputs) {
    run_job(threads, {},
            [&](Job& job) { answer(model.forest, model.memory, rows.view(), outputs, job); });
  };
  if (what == "winners") {
    std::vector<std::int64_t> winners(count);
    ask({.winners = winners});
    return to_array(std::move(winners));
  }
  if (what == "fractions") {
    std::vector<double> fractions(count * model.forest.classes());
    ask({.fractions = fractions});
    return to_array(std::move(fractions), {count, model.forest.classes()});
  }
  if (what == "novelty") {
    std::vector<double> novelty(count);
    ask({.novelty = novelty});
    return to_array(std::move(novelty));
  }
  const std::vector shape{count, model.forest.settings().trees};
  py::array_t<double> distances(shape), weights(shape);
  std::vector<Slot> slots(shape[0] * shape[1]);
  ask({.slots = slots, .distances = writable(distances), .weights = writable(weights)});
  const ExampleStore& store = model.memory.store();
  return py::make_tuple(ids_of(store, slots).reshape(shape), targets_of(store, slots), distances,
                        weights);
}

py::array path_ids(const LearnedForest& model, std::size_t tree, const Floats& array) {
  const SplitRows row(model, array);
  const std::vector<Slot> path = run_job(1, {}, [&](Job& job) {
    return learned::decision_path(model.forest, model.memory, tree, row.view(), job);
  });
  return ids_of(model.memory.store(), path);
}

PyForest with_leaves(const LearnedForest& model) {
  const auto copy = [&](Job& job) { return learned::with_leaves(model.forest, model.memory, job); };
  return {run_job(1, {}, copy), model.metric, model.classes};
}

// Each example's point, its sketch, or both.
py::array rows_at(const learned::Memory& memory, Indices slots, bool points, bool sketches) {
  std::vector<float> values;
  for (const Slot slot : slots) {
    const learned::Embedded row = memory.example(slot).row;
    if (points) values.insert(values.end(), row.points.begin(), row.points.end());
    if (sketches) values.insert(values.end(), row.sketches.begin(), row.sketches.end());
  }
  const std::size_t width = points ? memory.store().points().layout().columns : 0;
  return to_array(std::move(values), {slots.size(), width + (sketches ? kSketchWidth : 0)});
}

py::dict tables(const LearnedForest& model) {
  learned::NodeTable nodes(model.forest);
  const learned::Memory& memory = model.memory;
  const Indices corrections = memory.corrections();
  const std::vector shape{nodes.examples.size(),
                          nodes.neighborhoods.size() / nodes.examples.size()};
  return py::dict("roots"_a = to_array(std::move(nodes.roots)), "widths"_a = nodes.widths,
                  "neighborhoods"_a = to_array(std::move(nodes.neighborhoods), shape),
                  "points"_a = rows_of(model.forest.store(), nodes.examples),
                  "labels"_a = targets_of(model.forest.store(), nodes.examples),
                  "correction_points"_a = rows_at(memory, corrections, true, false),
                  "correction_sketches"_a = rows_at(memory, corrections, false, true),
                  "correction_labels"_a = targets_of(memory.store(), corrections),
                  "reach"_a = memory.reach.limit,
                  "radius"_a = learned::radius_among(memory.radius, corrections.size()));
}

py::dict memory_state(const LearnedForest& model) {
  const learned::Memory& memory = model.memory;
  const ExampleStore& store = memory.store();
  const std::vector<Slot> slots = memory.slots(model.forest);
  py::array_t<bool> chosen(static_cast<py::ssize_t>(model.forest.store().size()));
  std::ranges::transform(Indices(slots).first(model.forest.store().size()), chosen.mutable_data(),
                         [&](Slot slot) { return memory.is_chosen(slot); });
  const auto& trials = memory.reach.trials;
  std::vector<double> ratios;
  py::array_t<bool> outcomes(std::vector<std::size_t>{trials.size(), 2});
  for (bool* pair = outcomes.mutable_data(); const auto& trial : trials) {
    ratios.push_back(trial.ratio);
    *pair++ = trial.trees_were_right;
    *pair++ = trial.correction_was_right;
  }
  const py::dict reach("limit"_a = memory.reach.limit, "ratios"_a = to_array(std::move(ratios)),
                       "outcomes"_a = outcomes);
  const py::dict corrections("ids"_a = ids_of(store, memory.corrections()),
                             "rows"_a = rows_of(store, memory.corrections()),
                             "targets"_a = targets_of(store, memory.corrections()));
  return py::dict("chosen"_a = chosen, "temperature"_a = memory.temperature, "reach"_a = reach,
                  "corrections"_a = corrections);
}

void restore_reach(LearnedForest& model, double limit, const Array<double>& ratios,
                   const Array<bool>& outcomes) {
  if (outcomes.size() != 2 * ratios.size()) throw py::value_error("each ratio needs two outcomes");
  model.memory.reach = {limit, {}};
  for (const bool* pair = outcomes.data(); const double ratio : view(ratios)) {
    model.memory.reach.note({ratio, pair[0], pair[1]});
    pair += 2;
  }
}

void restore_corrections(LearnedForest& model, const py::handle& ids, const Floats& points,
                         const Floats& sketches, const Numbers& labels) {
  const learned::Embedded rows{view(points), view(sketches), model.forest.layout().columns};
  const IdList names(ids);
  run_job(1, {}, [&](Job& job) {
    Updater(model.forest, model.memory, job).restore(rows, view(labels), names.view());
  });
}

}  // namespace

void bind_learned_forest(py::module_& module) {
  py::class_<LearnedForest, PyForest> model(module, "LearnedForest");
  model.def(py::init(&from_forest));
  model.def("learn", &learn, "rows"_a, "targets"_a, "ids"_a, "order"_a, "is_new"_a, "threads"_a,
            "progress"_a, "is_shuffled"_a = false, "held"_a = py::none());
  model.def("forget", &forget).def("rebuild", &rebuild).def("set_classes", &set_classes);
  for (const char* name : {"winners", "fractions", "novelty", "ballots"}) {
    // All trees vote, by distance alone.
    model.def(name,
              [name](const LearnedForest& m, const Floats& rows, bool, int, const py::none&,
                     int threads, const py::none&) { return answer(m, rows, name, threads); });
  }
  model.def("path_ids", &path_ids).def("with_leaves", &with_leaves).def("tables", &tables);
  model.def("ids", [](const LearnedForest& m) {
    return ids_of(m.memory.store(), m.memory.slots(m.forest));
  });
  model.def("rows", [](const LearnedForest& m, const py::handle& ids) {
    return rows_at(m.memory, stored_slots(m.memory.store(), ids), true, true);
  });
  model.def_property_readonly(
      "has_corrections", [](const LearnedForest& m) { return !m.memory.corrections().empty(); });
  model.def("memory_state", &memory_state).def("restore_reach", &restore_reach);
  model.def("restore_corrections", &restore_corrections);
}

}  // namespace hedgerow::bindings
