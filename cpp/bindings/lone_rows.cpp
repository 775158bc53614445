// A lone dict or list, from the estimator's method to its answer in one call.
#include <algorithm>
#include <array>

#include "bindings/lock.hpp"
#include "bindings/model.hpp"
#include "bindings/tables.hpp"

namespace hedgerow::bindings {
namespace {

py::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

// NumPy's own constructor, since pybind11's allocates twice before it calls that.
template <class T>
py::array_t<T> new_array(std::initializer_list<Py_intptr_t> shape) {
  const auto& api = py::detail::npy_api::get();
  auto array = py::reinterpret_steal<py::array_t<T>>(api.PyArray_NewFromDescr_(
      api.PyArray_Type_, py::dtype::of<T>().release().ptr(), static_cast<int>(shape.size()),
      shape.begin(), nullptr, nullptr, 0, nullptr));
  if (!array) throw py::error_already_set();
  return array;
}

// What Python has prepared for a model's answers, and all that this followed from.
class Prepared {
 public:
  // Hold the reading lock.
  Prepared(const py::handle& model, const py::handle& now)
      : sources_(sources_of(now)),
        direct_(now.attr("direct_reader")(py::type::handle_of(model).attr("__name__"))) {
    if (direct_.is_none() || direct_.attr("native").is_none()) return;
    static const std::array kOptions{interned("class_weight"), interned("vote_lead")};
    const py::object& objective = sources_[0];
    for (const py::handle name : kOptions) {
      if (py::hasattr(model, name)) options_.emplace_back(name, model.attr(name));
    }
    owner_ = model.attr("_decide")(now).attr("native");
    live_ = &owner_.cast<const Live&>();
    read_ = row_reader(direct_.attr("native"));
    for (auto& [name, value] : options_) {
      const bool is_text = PyUnicode_Check(value.ptr());
      if (is_text && name.is(kOptions[0])) counted_ = changes();
      // The caller may change a dict in place.
      if (!is_text && !value.is_none()) value = py::module_::import("copy").attr("copy")(value);
    }
    const model::Task task = live_->predictor.task();
    if (task == model::Task::kClasses) classes_ = objective.attr("classes");
    is_flat_ = task == model::Task::kNumbers && objective.attr("is_flat").cast<bool>();
  }

  bool holds_for(const py::handle& model, const py::handle& now) const {
    const auto is_same = [](const py::object& a, const py::object& b) { return a.is(b); };
    const auto is_kept = [&](const auto& option) {
      const py::object value = py::getattr(model, option.first);
      return value.is(option.second) ||
             (py::type::handle_of(value).is(py::type::handle_of(option.second)) &&
              value.equal(option.second));
    };
    return std::ranges::equal(sources_, sources_of(now), is_same) &&
           std::ranges::all_of(options_, is_kept) && (counted_ == 0 || counted_ == changes());
  }

  // False if the row needs the full reader, or the warning that a first list gets.
  bool read(const py::object& cells, EncodedRow& row) {
    if (live_ == nullptr) return false;
    if (!PyDict_CheckExact(cells.ptr()) && !has_warned_) {
      has_warned_ = direct_.attr("has_warned").cast<bool>();
      if (!has_warned_) return false;
    }
    return read_(cells, row);
  }

  // None if a correction may hold for the row.
  py::object answer(const EncodedRow& row, bool as_values) {
    const model::Predictor& predictor = live_->predictor;
    const counting::Forest& forest = *live_->forest;
    point_.resize(forest.corrections().slots().empty() ? 0 : predictor.width());
    const auto is_answered = [&](model::Answers answers) {
      answers.points = point_;
      predictor.answer(counting::Ensemble::of(forest), row.inputs(), answers, job_);
      counting::Corrections::Match match{};
      if (!point_.empty()) forest.corrections().match(forest.examples(), point_, {&match, 1});
      return !match.is_near();
    };
    if (classes_ && !as_values) {
      auto winners = new_array<std::int64_t>({1});
      if (!is_answered({.winners = writable(winners)})) return py::none();
      return classes_[winners];
    }
    const auto columns = static_cast<Py_intptr_t>(predictor.columns());
    auto values = is_flat_ && !as_values ? new_array<double>({1}) : new_array<double>({1, columns});
    if (!is_answered({.values = writable(values)})) return py::none();
    if (as_values || is_flat_) return values;
    return sources_[0].attr("answers")(values);
  }

 private:
  using Sources = std::array<py::object, 3>;

  static Sources sources_of(const py::handle& now) {
    static const std::array kNames{interned("objective"), interned("schedule"), interned("rows"),
                                   interned("store"), interned("schema")};
    const auto& [objective, schedule, rows, store, schema] = kNames;
    return {py::getattr(now, objective), py::getattr(now, schedule),
            py::getattr(py::getattr(py::getattr(now, rows), store), schema)};
  }

  // It grows with each row that the forest learns or forgets.
  std::size_t changes() const {
    const counting::Examples& examples = live_->forest->examples();
    return 2 * examples.size() - examples.count();
  }

  Sources sources_;
  std::vector<std::pair<py::handle, py::object>> options_;
  // The `changes` so far, if the class weights follow the rows: those need change no source.
  std::size_t counted_ = 0;
  py::object direct_, owner_, classes_;
  const Live* live_ = nullptr;
  RowReader read_;
  bool is_flat_ = false, has_warned_ = false;
  std::vector<std::int8_t> point_;
  Job job_;  // One row never polls it.
};

// See `lone_rows` in _core/model.pyi. Another thread may come in during any call into Python, so
// each call holds its own reference to what it uses.
class LoneRows {
 public:
  explicit LoneRows(LockSide reading) : reading_(std::move(reading)) {}

  py::object answer(const py::handle& model, const py::handle& now, const py::handle& predictor,
                    PyObject* given, bool as_values) {
    static const py::handle kPredictor = interned("predictor");
    const bool is_list = PyList_CheckExact(given) && PyList_GET_SIZE(given) == 1;
    if (!is_list && !PyDict_CheckExact(given)) return py::none();
    const auto cells =
        py::reinterpret_borrow<py::object>(is_list ? PyList_GET_ITEM(given, 0) : given);
    const Attempt reading(reading_);
    if (!reading || !py::getattr(now, kPredictor).is(predictor)) return py::none();
    std::shared_ptr<Prepared> prepared = prepared_;
    if (!prepared || !prepared->holds_for(model, now)) {
      prepared = std::make_shared<Prepared>(model, now);
      prepared_ = prepared;
    }
    EncodedRow row = std::move(spare_);
    py::object found = prepared->read(cells, row) ? prepared->answer(row, as_values) : py::none();
    row.texts = {};
    spare_ = std::move(row);
    return found;
  }

 private:
  LockSide reading_;
  std::shared_ptr<Prepared> prepared_;
  EncodedRow spare_;  // only for its memory
};

// A plain function, since pybind11's dispatch would take a tenth of the call.
PyObject* call(PyObject* self, PyObject* const* given, Py_ssize_t count) {
  try {
    if (count != 5) throw py::type_error("it takes 5 arguments");
    auto* rows = static_cast<LoneRows*>(PyCapsule_GetPointer(self, nullptr));
    return rows->answer(given[0], given[1], given[2], given[3], given[4] == Py_True)
        .release()
        .ptr();
  } catch (const std::exception&) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

py::object lone_rows(const LockSide& reading) {
  static PyMethodDef method{
      "answer", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(&call)),  // NOLINT
      METH_FASTCALL, nullptr};
  const py::capsule owner(new LoneRows(reading), [](void* p) { delete static_cast<LoneRows*>(p); });
  auto function = py::reinterpret_steal<py::object>(PyCFunction_New(&method, owner.ptr()));
  if (!function) throw py::error_already_set();
  return function;
}

void bind(py::module_& module) { module.def("lone_rows", &lone_rows); }

const Area area("model", &bind);

}  // namespace
}  // namespace hedgerow::bindings
