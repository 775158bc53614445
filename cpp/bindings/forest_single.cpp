// Predicting and learning one row, where Python's checks and locks would take longer than the
// trees.
#include <cstring>
#include <string_view>

#include "bindings/forest_arrays.hpp"
#include "bindings/lock.hpp"
#include "forest/voting.hpp"

namespace hedgerow::bindings {
namespace {

class Held {
 public:
  explicit Held(const LockSide& side) : side_(side) { side.enter(); }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() { side_.lock->release(); }

 private:
  const LockSide& side_;
};

// Some of an estimator's parameters, as they were when Python last checked them.
class Checked {
 public:
  Checked() = default;
  explicit Checked(const py::dict& parameters) {
    for (const auto& [name, value] : parameters) {
      values_.emplace_back(py::reinterpret_borrow<py::object>(name),
                           py::reinterpret_borrow<py::object>(value));
    }
  }

  bool holds_for(const py::dict& attributes) const {
    return !values_.empty() && std::ranges::all_of(values_, [&](const auto& entry) {
      return PyDict_GetItem(attributes.ptr(), entry.first.ptr()) == entry.second.ptr();
    });
  }

 private:
  std::vector<std::pair<py::object, py::object>> values_;
};

// An array, and no subclass of it, whose first dimension is 1.
std::optional<py::array> single(py::handle value) {
  if (Py_TYPE(value.ptr()) != py::detail::npy_api::get().PyArray_Type_) return {};
  auto array = py::reinterpret_borrow<py::array>(value);
  if (array.ndim() == 0 || array.shape(0) != 1) return {};
  return array;
}

std::optional<Rows> single_row(py::handle value) {
  const auto array = single(value);
  return array ? rows_in(*array) : std::nullopt;
}

py::array one_class(const py::array& classes, std::int64_t number) {
  const py::dtype type = classes.dtype();
  if (std::string_view("biufUS").find(type.kind()) == std::string_view::npos) {
    return classes.attr("take")(py::make_tuple(number));
  }
  py::array answer(type, 1);
  std::memcpy(answer.mutable_data(), classes.data(number),
              static_cast<std::size_t>(type.itemsize()));
  return answer;
}

// Both calls give None, and do nothing, unless the parameters are the checked ones and the input is
// plainly one row. The caller then takes the long way, which owns every message. They read the
// engine's forest under its locks, since a rebuild replaces it.
class SingleRows {
 public:
  SingleRows(LockSide reading, LockSide writing, LockSide updating, py::dict numbers)
      : reading_(std::move(reading)),
        writing_(std::move(writing)),
        updating_(std::move(updating)),
        numbers_(std::move(numbers)) {}

  void allow_learning(const py::dict& parameters) { structural_ = Checked(parameters); }
  bool may_learn(const py::dict& attributes) const { return structural_.holds_for(attributes); }
  void allow_answers(const py::dict& parameters, bool by_distance, std::int64_t lead) {
    voting_ = Checked(parameters);
    by_distance_ = by_distance;
    lead_ = lead;
  }

  py::object predict(py::handle engine, const py::dict& attributes, py::handle table) const {
    const auto row = single_row(table);
    if (!row) return py::none();
    const Held held(reading_);
    const py::object owner = engine.attr(forest_);
    const auto& model = owner.cast<const PyForest&>();
    if (!voting_.holds_for(attributes) || row->columns != model.forest.layout().columns) {
      return py::none();
    }
    const VotingRule rule{by_distance_, stopping_rule(model.forest, lead_)};
    std::int64_t winner = 0;
    run_job(1, {},
            [&](Job& job) { vote(model.forest, *row, rule, {.winners = {&winner, 1}}, job); });
    return one_class(model.classes, winner);
  }

  // Gives whether the rows look sorted, or a tree is deeper than `deepest`.
  py::object learn(py::handle engine, const py::dict& attributes, py::handle table,
                   py::handle target, std::size_t deepest) const {
    const auto row = single_row(table);
    if (!row) return py::none();
    const Held updating(updating_);
    const py::object owner = engine.attr(forest_);
    Forest& forest = owner.cast<PyForest&>().forest;
    std::int64_t label = 0;
    const auto targets = read_target(forest.settings(), target, label);
    if (!targets || !may_learn(attributes) || row->columns != forest.layout().columns) {
      return py::none();
    }
    const Held writing(writing_);
    const Batch batch{*row, *targets, {.first = static_cast<std::int64_t>(forest.history().seen)}};
    run_job(1, {}, [&](Job& job) { forest.learn(batch, job); });
    return py::bool_(forest.depth() > deepest || forest.history().classes.looks_sorted());
  }

 private:
  // The result may refer to `target` or to `label`.
  std::optional<Targets> read_target(const Settings& settings, py::handle target,
                                     std::int64_t& label) const {
    if (settings.task == Task::kRetrieval) return Targets();
    const auto array = single(target);
    if (!array) return {};
    if (settings.task == Task::kRegression) {
      if (array->ndim() > 2 || core_dtype(*array) != Dtype::kFloat64) return {};
      const std::span values(static_cast<const double*>(array->data()),
                             static_cast<std::size_t>(array->size()));
      if (values.size() != settings.outputs) return {};
      return Targets{{}, values, values.size()};
    }
    const char kind = array->dtype().kind();
    if (array->ndim() != 1 || kind == 'm' || kind == 'M' || kind == 'c') return {};
    const py::handle number = PyDict_GetItem(numbers_.ptr(), array->attr(item_)().ptr());
    if (!number) return {};
    label = number.cast<std::int64_t>();
    return Targets{{&label, 1}};
  }

  LockSide reading_, writing_, updating_;
  py::dict numbers_;  // of some classes, by label; the engine keeps it true
  py::str forest_ = py::module_::import("sys").attr("intern")("forest");
  py::str item_ = py::module_::import("sys").attr("intern")("item");
  Checked structural_, voting_;
  bool by_distance_ = true;
  std::int64_t lead_ = 0;
};

}  // namespace

void bind_forest_single(py::module_& module) {
  py::class_<SingleRows>(module, "SingleRows")
      .def(py::init<LockSide, LockSide, LockSide, py::dict>())
      .def("allow_learning", &SingleRows::allow_learning)
      .def("may_learn", &SingleRows::may_learn)
      .def("allow_answers", &SingleRows::allow_answers)
      .def("predict", &SingleRows::predict)
      .def("learn", &SingleRows::learn);
}

}  // namespace hedgerow::bindings
