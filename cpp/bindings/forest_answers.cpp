// Asking a forest. The caller holds the model's lock.
#include "bindings/forest_arrays.hpp"
#include "forest/asking.hpp"
#include "forest/others.hpp"
#include "forest/ranking.hpp"
#include "forest/retrieval.hpp"
#include "forest/voting.hpp"

namespace hedgerow::bindings {
namespace {

using namespace py::literals;

// The arguments that every vote has.
struct Question {
  const Forest& forest;
  Rows rows;
  VotingRule rule;
  int threads;
  py::handle progress;

  std::uint64_t ask(const VoteOutputs& outputs) const {
    return run_job(threads, progress,
                   [&](Job& job) { return vote(forest, rows, rule, outputs, job); });
  }
};

py::array_t<std::int64_t> winners(const Question& question) {
  py::array_t<std::int64_t> out(static_cast<py::ssize_t>(question.rows.count));
  question.ask({.winners = writable(out)});
  return out;
}

py::array_t<double> fractions(const Question& question) {
  py::array_t<double> out({question.rows.count, question.forest.classes()});
  question.ask({.fractions = writable(out)});
  return out;
}

py::array_t<double> values(const Question& question) {
  py::array_t<double> out({question.rows.count, question.forest.settings().outputs});
  question.ask({.values = writable(out)});
  return out;
}

py::array_t<double> novelty(const Question& question) {
  py::array_t<double> out(static_cast<py::ssize_t>(question.rows.count));
  question.ask({.novelty = writable(out)});
  return out;
}

py::tuple ballots(const Question& question) {
  const ExampleStore& store = question.forest.store();
  const std::vector shape{question.rows.count, question.forest.settings().trees};
  py::array_t<double> distances(shape), weights(shape);
  std::vector<Slot> slots(shape[0] * shape[1]);
  question.ask({.slots = slots, .distances = writable(distances), .weights = writable(weights)});
  return py::make_tuple(ids_of(store, slots).reshape(shape), targets_of(store, slots), distances,
                        weights);
}

std::uint64_t pairs_compared(const Question& question) { return question.ask({}); }

py::tuple query(const PyForest& model, std::size_t tree, const py::array& array, int threads) {
  const Rows rows = to_rows(array);
  std::vector<std::int64_t> nodes(rows.count);
  std::vector<double> distances(rows.count);
  run_job(threads, {},
          [&](Job& job) { query_tree(model.forest, tree, rows, job, nodes, distances); });
  return py::make_tuple(to_array(std::move(nodes)), to_array(std::move(distances)));
}

py::tuple paths(const PyForest& model, std::size_t tree, const py::array& array, int threads) {
  const Rows rows = to_rows(array);
  return to_tuple(
      run_job(threads, {}, [&](Job& job) { return trace_paths(model.forest, tree, rows, job); }));
}

// The ids on the way down of the rows, one after the other.
py::array path_ids(const PyForest& model, std::size_t tree, const py::array& array) {
  const Rows rows = to_rows(array);
  const Paths found =
      run_job(1, {}, [&](Job& job) { return trace_paths(model.forest, tree, rows, job); });
  std::vector<Slot> slots(found.nodes.size());
  std::ranges::transform(found.nodes, slots.begin(), [&](std::int64_t node) {
    return model.forest.shape(tree).example(static_cast<Node>(node));
  });
  return ids_of(model.forest.store(), slots);
}

// Numbers come before text.
std::vector<Slot> slots_by_id(const ExampleStore& store) {
  std::vector<Slot> slots = store.slots_oldest_first();
  std::ranges::sort(slots, {}, [&](Slot slot) {
    const Id id = store.ids()[slot];
    return std::tuple(id.is_text(), id.text, id.key);
  });
  return slots;
}

// Without rows, the stored ones are asked in the order of their ids, and none finds itself.
// `by_position` gives places in that order instead of ids.
py::tuple neighbors(const PyForest& model, const std::optional<py::array>& given, std::size_t count,
                    int threads, const py::handle& progress, std::size_t beam, bool by_position) {
  const ExampleStore& store = model.forest.store();
  std::vector<Slot> sorted;
  if (by_position || !given) sorted = run_job(1, {}, [&](Job&) { return slots_by_id(store); });
  const py::array array = given ? *given : rows_of(store, sorted);
  const Rows rows = to_rows(array);
  Neighbors found = run_job(threads, progress, [&](Job& job) {
    return find_neighbors(model.forest, rows, given ? count : count + 1, beam, job);
  });
  if (!given) found = without_self(found, sorted);
  const std::vector shape{rows.count, count};
  const py::array distances = to_array(std::move(found.distances), shape);
  if (!by_position) return py::make_tuple(distances, ids_of(store, found.slots).reshape(shape));
  std::vector<Slot> places(store.slot_count());
  for (Slot place = 0; place < sorted.size(); ++place) places[sorted[place]] = place;
  for (Slot& slot : found.slots) slot = places[slot];
  return py::make_tuple(distances, to_array(std::move(found.slots), shape));
}

py::tuple exact(const py::array& table_array, const py::array& array, std::size_t count,
                const py::handle& metric_name, int threads, const py::handle& progress) {
  const Rows table = to_rows(table_array);
  const Rows rows = to_rows(array);
  const Metric metric = to_metric(metric_name);
  Neighbors found = run_job(threads, progress, [&](Job& job) {
    return exact_neighbors(table, metric, rows, count, job);
  });
  const std::vector shape{rows.count, count};
  return py::make_tuple(
      to_array(std::move(found.distances), shape),
      to_array(std::vector<std::int64_t>(found.slots.begin(), found.slots.end()), shape));
}

py::tuple ranked(const Array<std::int64_t>& examples, const Array<double>& distances,
                 const Array<double>& weights, std::size_t count) {
  if (examples.ndim() != 2 || distances.size() != examples.size() ||
      weights.size() != examples.size() || count == 0) {
    throw py::value_error("ids, distances and weights must have one shape, (rows, trees)");
  }
  const TreeAnswers answers{static_cast<std::size_t>(examples.shape(1)), view(examples),
                            view(distances), view(weights)};
  const std::vector shape{py::len(examples), count};
  py::array_t<std::int64_t> trees(shape);
  py::array_t<double> totals(shape);
  const auto out = std::pair(writable(trees), writable(totals));
  run_job(1, {}, [&](Job& job) { rank_examples(answers, count, out.first, out.second, job); });
  return py::make_tuple(trees, totals);
}

}  // namespace

void bind_forest_answers(py::module_& module, ForestClass& model) {
  const auto define_vote = [&](const char* name, auto* answer) {
    model.def(name, [answer](const PyForest& m, const py::array& rows, bool by_distance,
                             std::int64_t lead, const std::optional<Array<double>>& class_weights,
                             int threads, const py::handle& progress) {
      const VotingRule rule{by_distance, stopping_rule(m.forest, lead),
                            class_weights ? view(*class_weights) : std::span<const double>()};
      return answer({m.forest, to_rows(rows), rule, threads, progress});
    });
  };
  module.attr("AUTO_LEAD") = kAutoLead;
  define_vote("winners", &winners);
  define_vote("fractions", &fractions);
  define_vote("values", &values);
  define_vote("novelty", &novelty);
  define_vote("ballots", &ballots);
  define_vote("pairs_compared", &pairs_compared);
  model.def("query", &query).def("paths", &paths).def("path_ids", &path_ids);
  model.def("neighbors", &neighbors, "rows"_a, "count"_a, "threads"_a, "progress"_a, "beam"_a = 0,
            "by_position"_a = false);
  module.def("exact_neighbors", &exact, "table"_a, "rows"_a, "count"_a, "metric"_a = "euclidean",
             "threads"_a = 1, "progress"_a = py::none());
  module.def("rank_examples", &ranked);
  module.def("first_identical", [](const py::array& array) {
    const Rows rows = to_rows(array);
    return to_array(run_job(1, {}, [&](Job& job) { return first_identical(rows, job); }));
  });
  module.def("check_values", [](const py::array& array) {
    const Rows rows = to_rows(array);
    run_job(1, {}, [&](Job& job) { check_values(rows, rows.dtype, job); });
  });
}

}  // namespace hedgerow::bindings
