// The predictor of a fitted model, and exported files.
#include "bindings/model.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "bindings/views.hpp"
#include "model/exported.hpp"
#include "model/shapley.hpp"

namespace hedgerow::bindings {
namespace {

using model::Archive;
using model::Exported;

template <class T>
bool add_if_typed(const std::string& name, const py::handle& value, Archive& archive) {
  if (!py::isinstance<py::array_t<T>>(value)) return false;
  const auto array = value.cast<Array<T>>();
  archive.entries[name] = std::vector(view(array).begin(), view(array).end());
  return true;
}

Archive as_archive(const py::dict& arrays) {
  Archive archive;
  for (const auto& [key, value] : arrays) {
    const auto name = key.cast<std::string>();
    model::require(add_if_typed<double>(name, value, archive) ||
                       add_if_typed<std::int32_t>(name, value, archive) ||
                       add_if_typed<float>(name, value, archive) ||
                       add_if_typed<std::uint8_t>(name, value, archive),
                   name);
  }
  return archive;
}

py::dict as_dict(Archive archive) {
  py::dict arrays;
  for (auto& item : archive.entries) {
    std::visit([&](auto& values) { arrays[py::str(item.first)] = to_array(std::move(values)); },
               item.second);
  }
  return arrays;
}

// The arrays of a forest and of its corrections, whose rows are `inputs`.
py::dict freeze(const counting::Forest& forest, const py::handle& inputs, std::size_t rows) {
  Archive archive;
  model::FrozenForest::write(forest, archive);
  model::FrozenCorrections::write(forest, OwnedInputs(inputs, rows).inputs, archive);
  return as_dict(std::move(archive));
}

// Bits that say which results a call returns, in this order.
enum Wanted : std::uint8_t {
  kValues = 1,
  kWinners = 2,
  kVote = 4,
  kSources = 8,
  kBallots = 16,
  kPoints = 32
};

template <class Answer>
py::list answered(const model::Predictor& predictor, std::size_t trees, const py::handle& given,
                  std::size_t rows, unsigned wanted, int threads, const Answer& answer) {
  const OwnedInputs table(given, rows);
  py::list results;
  const auto add = [&]<class T>(Wanted bit, std::span<T>& out,
                                std::initializer_list<std::size_t> shape) {
    if ((wanted & bit) == 0) return;
    py::array_t<T> array(py::array::ShapeContainer(shape.begin(), shape.end()));
    out = writable(array);
    results.append(array);
  };
  model::require((wanted & kWinners) == 0 || predictor.task() == model::Task::kClasses, "request");
  const auto has = [&](Wanted bit) { return (wanted & bit) != 0; };
  model::require(has(kValues) || (!has(kVote) && !has(kSources)), "request");
  model::require(!has(kBallots) || (!has(kValues) && !has(kWinners)), "request");
  model::Answers answers;
  add(kValues, answers.values, {rows, predictor.columns()});
  add(kWinners, answers.winners, {rows});
  add(kVote, answers.spreads, {rows});
  add(kVote, answers.distances, {rows});
  add(kSources, answers.of_vote, {rows, predictor.columns()});
  add(kSources, answers.of_networks, {rows, predictor.columns()});
  add(kSources, answers.shares, {rows});
  add(kBallots, answers.nodes, {rows, trees});
  add(kBallots, answers.node_distances, {rows, trees});
  add(kBallots, answers.node_weights, {rows, trees});
  add(kPoints, answers.points, {rows, predictor.width()});
  if (rows == 1) {  // Too short to be worth giving up the GIL.
    Job job;
    answer(table.inputs, answers, job);
  }
  if (rows > 1) run_job(threads, {}, [&](Job& job) { answer(table.inputs, answers, job); });
  return results;
}

Live make_live(const OwnedProjection& projection, const networks::Predictor* networks,
               const counting::Forest& forest, const py::dict& arrays) {
  return {&forest, {projection.projection, networks, as_archive(arrays)}};
}

py::list answer_live(const Live& live, const py::handle& given, std::size_t rows, unsigned wanted,
                     int threads) {
  return answered(live.predictor, live.forest->trees().size(), given, rows, wanted, threads,
                  [&](const views::Inputs& inputs, const model::Answers& answers, Job& job) {
                    live.predictor.answer(counting::Ensemble::of(*live.forest), inputs, answers,
                                          job);
                  });
}

// See `correct` in _core/model.pyi.
void correct(const Live& live, const py::array& found, const Array<std::size_t>& rows,
             const Array<double>& targets) {
  const model::Predictor& predictor = live.predictor;
  const bool has_classes = predictor.task() == model::Task::kClasses,
             has_winners = found.ndim() == 1;
  const std::size_t size = has_classes ? 1 : predictor.columns(), count = view(rows).size();
  model::require(has_winners ? has_classes && py::isinstance<Array<std::int64_t>>(found)
                             : py::isinstance<Array<double>>(found) &&
                                   std::cmp_equal(found.shape(1), predictor.columns()),
                 "answers");
  model::require(view(targets).size() == count * size, "targets");
  model::Answers answers;
  if (has_winners) {
    auto winners = py::reinterpret_borrow<py::array_t<std::int64_t>>(found);
    answers.winners = writable(winners);
  } else {
    auto values = py::reinterpret_borrow<py::array_t<double>>(found);
    answers.values = writable(values);
  }
  for (std::size_t i = 0; i < count; ++i) {
    model::require(std::cmp_less(view(rows)[i], found.shape(0)), "rows");
    model::correct(predictor.task(), predictor.columns(), view(targets).subspan(i * size, size),
                   view(rows)[i], answers);
  }
}

py::array_t<std::size_t> kinds(const Live& live, const py::handle& given, std::size_t rows) {
  const OwnedInputs table(given, rows);
  std::vector<std::size_t> found(rows);
  if (rows > 0) live.predictor.check(counting::Ensemble::of(*live.forest), table.inputs);
  for (std::size_t row = 0; row < rows; ++row)
    found[row] = live.predictor.kind_of(table.inputs, row);
  return to_array(std::move(found));
}

// `origins` has the table's column of each input, by part of the inputs. Those columns are the
// players. See model/shapley.hpp.
py::tuple shapley(const Live& live, const py::handle& given, std::size_t rows,
                  const py::handle& background, std::size_t size, const py::tuple& origins,
                  const Array<std::int32_t>& answers, std::size_t most_exact, std::uint64_t seed,
                  int threads) {
  const OwnedInputs own(given, rows), others(background, size);
  Keeper arrays;
  std::array<std::vector<std::int32_t>, 4> players;
  std::vector<std::int32_t> columns;
  for (std::size_t i = 0; i < players.size(); ++i) {
    if (origins[i].is_none()) continue;
    const auto part = arrays.keep<std::int32_t>(origins[i]);
    players[i].assign(part.begin(), part.end());
    std::ranges::unique_copy(part, std::back_inserter(columns));
  }
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  for (auto& part : players) {
    for (std::int32_t& player : part) {
      player =
          static_cast<std::int32_t>(std::ranges::lower_bound(columns, player) - columns.begin());
    }
  }
  const std::size_t count = columns.size();
  const model::Game game{
      own.inputs,    others.inputs,       {players[0], players[1], players[2], players[3], count},
      view(answers), count <= most_exact, seed};
  model::Shares shares = run_job(threads, {}, [&](Job& job) {
    return model::shapley(live.predictor, counting::Ensemble::of(*live.forest), game, job);
  });
  return py::make_tuple(to_array(std::move(shares.bases), {rows, shares.outputs}),
                        to_array(std::move(shares.contributions), {rows, shares.outputs, count}),
                        to_array(std::vector<std::int64_t>(columns.begin(), columns.end())));
}

py::list answer_exported(const Exported& exported, const py::handle& given, std::size_t rows,
                         unsigned wanted, int threads, const Array<std::uint64_t>& row_keys) {
  model::require((wanted & kBallots) == 0, "request");
  return answered(exported.predictor(), 0, given, rows, wanted, threads,
                  [&](const views::Inputs& inputs, const model::Answers& answers, Job& job) {
                    exported.answer(inputs, answers, job, view(row_keys));
                  });
}

py::array_t<double> calibrate(const py::dict& arrays, const Array<double>& means,
                              const Array<double>& raw, const Array<double>& distances) {
  const model::Calibrator calibrator(as_archive(arrays), "");
  const std::size_t rows = view(distances).size(), size = calibrator.columns();
  model::require(
      view(means).size() == rows * size && view(raw).size() == rows * calibrator.raw_columns(),
      "votes");
  std::vector values(view(means).begin(), view(means).end());
  calibrator.apply(values.data(), raw.data(), view(distances));
  return to_array(std::move(values), {rows, size});
}

void bind(py::module_& module) {
  module.attr("MAGIC") = py::bytes(Archive::kMagic);
  module.attr("VALUES") = int{kValues};
  module.attr("WINNERS") = int{kWinners};
  module.attr("VOTE") = int{kVote};
  module.attr("SOURCES") = int{kSources};
  module.attr("BALLOTS") = int{kBallots};
  module.attr("POINTS") = int{kPoints};
  py::class_<Live>(module, "Predictor")
      .def(py::init(&make_live), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>())
      .def("answer", &answer_live)
      .def("correct", &correct)
      .def("kinds", &kinds)
      .def("shapley", &shapley);
  py::class_<Exported>(module, "Exported")
      .def(py::init([](const py::bytes& bytes) {
        return std::make_unique<Exported>(Archive::read(std::string_view(bytes)));
      }))
      .def("answer", &answer_exported)
      .def("bytes",
           [](const Exported& exported, const std::string& name) {
             const auto bytes = exported.archive().get<std::uint8_t>(name);
             return py::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size());
           })
      .def_property_readonly("columns",
                             [](const Exported& exported) { return exported.names().size(); })
      .def_property_readonly(
          "task",
          [](const Exported& exported) { return static_cast<int>(exported.predictor().task()); })
      .def_property_readonly("has_corrections", &Exported::has_corrections);
  module.def("calibrate", &calibrate);
  module.def("freeze", &freeze);
  module.def("pack", [](const py::dict& arrays) { return py::bytes(as_archive(arrays).write()); });
  module.def("unpack", [](const py::bytes& bytes) {
    return as_dict(Archive::read(std::string_view(bytes)));
  });
}

const Area area("model", &bind);

}  // namespace
}  // namespace hedgerow::bindings
