// Learning views, and taking rows into them.
#include "bindings/views.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <stdexcept>

#include "support/parallel.hpp"
#include "views/learner.hpp"

namespace hedgerow::bindings {
namespace {

using Floats = Array<float>;
using RowNumbers = Array<std::uint32_t>;

void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

std::size_t columns_of(const py::array& table, std::size_t rows) {
  require(table.ndim() == 2 && static_cast<std::size_t>(table.shape(0)) == rows,
          "a table has the wrong shape");
  return static_cast<std::size_t>(table.shape(1));
}

// Any type but `B` is converted to `A`.
template <class A, class B>
views::EitherTable<A, B> either(const py::object& value, std::size_t rows, Keeper& arrays) {
  if (value.is_none()) return {};
  const py::array table(value);
  const std::size_t columns = columns_of(table, rows);
  if (table.dtype().equal(py::dtype::of<B>()))
    return {nullptr, arrays.keep<B>(table).data(), columns};
  return {arrays.keep<A>(table).data(), nullptr, columns};
}

views::Weights read_weights(const py::handle& given, Keeper& arrays) {
  const auto floats = [&](const char* name) { return arrays.keep<float>(given.attr(name)); };
  return {floats("bias"),
          arrays.keep<std::int32_t>(given.attr("sources")),
          arrays.keep<double>(given.attr("centers")),
          arrays.keep<double>(given.attr("spreads")),
          floats("knots"),
          floats("intercepts"),
          floats("slopes"),
          floats("missing"),
          floats("categories"),
          floats("dense_weights"),
          floats("sparse_weights")};
}

py::array_t<std::int8_t> project(const OwnedProjection& owned, const py::handle& given,
                                 std::size_t rows, int threads) {
  constexpr std::size_t kBlock = 480;
  const views::Projection& projection = owned.projection;
  const OwnedInputs table(projection, given, rows);
  py::array_t<std::int8_t> points({rows, projection.width()});
  std::int8_t* out = points.mutable_data();
  run_job(threads, {}, [&](Job& job) {
    parallel_for(job, (rows + kBlock - 1) / kBlock, [&](std::size_t block, int) {
      views::Projection::Scratch scratch;
      const std::size_t begin = block * kBlock;
      projection.apply(table.inputs, begin, std::min(kBlock, rows - begin),
                       out + begin * projection.width(), scratch);
    });
  });
  return points;
}

// Features with their targets: a class for each row, or a table of numbers.
struct OwnedProblem {
  OwnedProblem(const Floats& features, const py::array& targets, const Floats& weights)
      : rows(static_cast<std::size_t>(weights.size())) {
    problem = {arrays.keep<float>(features).data(), columns_of(features, rows), {}};
    problem.targets.weights = arrays.keep<float>(weights);
    if (targets.ndim() == 1) {
      problem.targets.labels = arrays.keep<std::int32_t>(targets);
      require(problem.targets.labels.size() == rows, "there must be a label for each row");
    } else {
      problem.targets.values = arrays.keep<float>(targets);
      problem.targets.outputs = columns_of(targets, rows);
      require(problem.targets.outputs > 0, "there must be an output");
    }
  }

  std::vector<std::uint32_t> checked(const RowNumbers& numbers) const {
    const auto all = view(numbers);
    require(std::ranges::all_of(all, [&](auto row) { return row < rows; }), "there is no such row");
    return {all.begin(), all.end()};
  }

  views::ViewLearner learner(const views::Schedule& schedule, const Floats& start,
                             const RowNumbers& training, const RowNumbers& held_out,
                             std::uint64_t seed) const {
    const std::size_t width = columns_of(start, problem.columns);
    require(start.size() > 0 && width % kernels::Product::kColumnStep == 0,
            "a view's width must be a multiple of 16");
    require(training.size() >= 2, "a view needs two rows to learn from");
    return {problem, schedule, view(start), checked(training), checked(held_out), seed};
  }

  std::size_t rows;
  Keeper arrays;
  views::Problem problem{};
};

views::Schedule read_schedule(const py::handle& given) {
  const auto count = [&](const char* name) { return given.attr(name).cast<std::size_t>(); };
  const auto real = [&](const char* name) { return given.attr(name).cast<float>(); };
  require(count("batch") >= 2 && count("queries") >= 1 && count("references") >= 2,
          "a step needs a query and two candidates");
  return {count("steps"),
          count("batch"),
          count("queries"),
          real("map_rate"),
          real("scale_rate"),
          real("map_pull"),
          real("scale_pull"),
          real("dropout"),
          given.attr("checkpoints").cast<std::vector<std::size_t>>(),
          count("patience"),
          count("references")};
}

using Start = std::tuple<Floats, RowNumbers, RowNumbers, std::uint64_t>;

py::list learn(const OwnedProblem& owned, const py::handle& plan, const std::vector<Start>& starts,
               int threads, const py::handle& progress) {
  const views::Schedule schedule = read_schedule(plan);
  std::vector<views::ViewLearner> learners;
  learners.reserve(starts.size());
  for (const auto& [start, training, held_out, seed] : starts) {
    learners.push_back(owned.learner(schedule, start, training, held_out, seed));
  }
  run_job(threads, progress, [&](Job& job) { views::learn_views(learners, schedule.steps, job); });
  py::list result;
  for (const auto& learner : learners) {
    const std::size_t columns = owned.problem.columns;
    const std::vector shape{columns, learner.view().size() / columns};
    result.append(py::make_tuple(to_array(std::vector(learner.view()), shape), learner.steps()));
  }
  return result;
}

py::tuple differentiate(const OwnedProblem& owned, const Floats& map, const RowNumbers& rows,
                        std::size_t queries) {
  const views::Schedule schedule{};
  views::ViewLearner learner = owned.learner(schedule, map, rows, rows, 0);
  require(queries >= 1 && queries <= view(rows).size(), "the queries must be among the rows");
  std::vector<float> by_map, by_scale;
  const double loss = learner.differentiate(view(rows), queries, by_map, by_scale);
  const std::vector shape{by_scale.size(), by_map.size() / by_scale.size()};
  return py::make_tuple(loss, to_array(std::move(by_map), shape), to_array(std::move(by_scale)));
}

void bind(py::module_& module) {
  py::class_<OwnedProjection>(module, "Projection")
      .def(py::init<const py::handle&>())
      .def("apply", &project);
  py::class_<OwnedProblem>(module, "Problem")
      .def(py::init<const Floats&, const py::array&, const Floats&>())
      .def("learn", &learn)
      .def("differentiate", &differentiate);
}

const Area area("views", &bind);

}  // namespace

OwnedProjection::OwnedProjection(const py::handle& weights)
    : projection(read_weights(weights, arrays)) {}

OwnedInputs::OwnedInputs(const views::Projection& projection, const py::handle& given,
                         std::size_t rows)
    : OwnedInputs(given, rows) {
  projection.check(inputs);
}

OwnedInputs::OwnedInputs(const py::handle& given, std::size_t rows) {
  // By position, which a lone row notices.
  const auto parts = py::reinterpret_borrow<py::object>(given).cast<py::tuple>();
  inputs.rows = rows;
  inputs.numbers = either<float, double>(parts[0], rows, arrays);
  inputs.dense = either<float, std::uint8_t>(parts[2], rows, arrays);
  if (const py::object codes = parts[1]; !codes.is_none()) {
    inputs.code_columns = columns_of(codes, rows);
    inputs.codes = arrays.keep<std::int32_t>(codes).data();
  }
  if (const py::object sparse = parts[3]; !sparse.is_none()) {
    inputs.starts = arrays.keep<std::int64_t>(sparse.attr("indptr"));
    inputs.indices = arrays.keep<std::int32_t>(sparse.attr("indices"));
    inputs.values = arrays.keep<float>(sparse.attr("data"));
  }
}

}  // namespace hedgerow::bindings
