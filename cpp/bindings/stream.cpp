// A stream's schedule, and its steps: one native call answers a lone row, and one learns it.
#include <pybind11/stl.h>

#include <algorithm>
#include <bit>
#include <map>
#include <optional>

#include "bindings/lock.hpp"
#include "bindings/model.hpp"
#include "bindings/tables.hpp"
#include "bindings/views.hpp"
#include "counting/new_values.hpp"
#include "counting/sample.hpp"
#include "counting/schedule.hpp"
#include "counting/stepper.hpp"
#include "support/buffer.hpp"

namespace hedgerow::bindings {
namespace {

using counting::NewValues;
using counting::Schedule;

Schedule as_schedule(const py::tuple& fields) {
  const auto counts = [&](std::size_t field) {
    const auto array = fields[field].cast<Array<std::int64_t>>();
    return std::vector(view(array).begin(), view(array).end());
  };
  return {fields[0].cast<std::int64_t>(), counts(1),
          fields[2].cast<std::int64_t>(), counts(3),
          fields[4].cast<double>(),       fields[5].cast<std::int64_t>()};
}

py::tuple fields_of(Schedule schedule) {
  return py::make_tuple(schedule.seen, to_array(std::move(schedule.counts)), schedule.trained_at,
                        to_array(std::move(schedule.trained_counts)), schedule.usual_error,
                        schedule.changed_at);
}

// Only classes are flat.
std::span<const std::int32_t> labels_of(const py::array& targets, Keeper& arrays) {
  return targets.ndim() == 1 ? arrays.keep<std::int32_t>(targets) : std::span<const std::int32_t>();
}

py::object choose_sample(const py::object& info, std::size_t size, std::uint64_t seed,
                         bool newest) {
  Keeper arrays;
  const counting::Candidates rows{arrays.keep<std::int64_t>(info.attr("serials")),
                                  arrays.keep<std::int8_t>(info.attr("roles")),
                                  labels_of(info.attr("targets"), arrays)};
  const auto choose = [&](Job&) { return counting::choose_sample(rows, size, seed, newest); };
  return to_array(run_job(1, {}, choose)).attr("view")("bool");
}

py::tuple advance(const py::tuple& fields, std::int64_t rows, const py::array& targets,
                  std::optional<double> error, std::int64_t kept) {
  Schedule schedule = as_schedule(fields);
  Keeper arrays;
  if (error) schedule.watch(*error, rows);
  schedule.count(rows, labels_of(targets, arrays));
  const auto due = static_cast<int>(schedule.due(error.has_value(), kept));
  return py::make_tuple(fields_of(std::move(schedule)), due);
}

py::array_t<std::int64_t> youth(const py::tuple& fields, bool is_rounded) {
  const Schedule schedule = as_schedule(fields);
  std::vector<std::int64_t> rows(schedule.counts.size());
  for (std::size_t label = 0; label < rows.size(); ++label) {
    rows[label] = schedule.youth(label, is_rounded);
  }
  return to_array(std::move(rows));
}

// `values` has a key, whether it is a column's, and its rows.
std::pair<NewValues, bool> new_values_after(const NewValues& before, const py::list& values,
                                            const Array<double>& residuals, double usual_square,
                                            std::size_t kept) {
  std::vector<NewValues::Value> found;
  for (const py::handle value : values) {
    const auto [key, is_column, rows] =
        value.cast<std::tuple<std::uint64_t, bool, Array<std::int64_t>>>();
    found.push_back({key, is_column, {view(rows).begin(), view(rows).end()}});
  }
  return before.after(found, view(residuals), static_cast<std::size_t>(residuals.shape(1)),
                      usual_square, kept);
}

// The one item of a list or a flat array, or else None.
py::object only_item(const py::object& given) {
  if (PyList_CheckExact(given.ptr()) && py::len(given) == 1) return given[py::int_(0)];
  if (Py_TYPE(given.ptr()) != py::detail::npy_api::get().PyArray_Type_) return py::none();
  const auto array = py::reinterpret_borrow<py::array>(given);
  const bool is_plain = std::string_view("biufUO").find(array.dtype().kind()) != std::string::npos;
  return is_plain && array.ndim() == 1 && array.size() == 1 ? array.attr("item")() : py::none();
}

// A float or an int, if it lies within these bounds.
std::optional<double> number_within(const py::handle& given, double least, double most) {
  if (!PyFloat_Check(given.ptr()) && !PyLong_CheckExact(given.ptr())) return std::nullopt;
  const double number = PyFloat_AsDouble(given.ptr());
  if (PyErr_Occurred() == nullptr && number >= least && number <= most) return number;
  PyErr_Clear();
  return std::nullopt;
}

bool have_same_bits(const EncodedRow& a, const EncodedRow& b) {
  const auto bits = [](double number) { return std::bit_cast<std::uint64_t>(number); };
  return a.codes == b.codes && std::ranges::equal(a.numbers, b.numbers, {}, bits, bits) &&
         a.texts.columns == b.texts.columns && a.texts.values == b.texts.values;
}

// See `Stepper` in _core/stream.pyi. Its calls keep the GIL, but for the callbacks of the reader.
class Stepper {
 public:
  Stepper(const py::object& lock, const py::object& now, const py::object& reader, const Live* live,
          py::tuple names, py::object dtype, py::object ids, bool drifts, std::size_t room)
      : reading_(lock.attr("reading").cast<LockSide>()),
        updating_(lock.attr("updating").cast<LockSide>()),
        writing_(lock.attr("writing").cast<LockSide>()),
        read_(row_reader(reader)),
        owners_(py::make_tuple(now.attr("predictor").attr("projection"),
                               now.attr("predictor").attr("forest"))),
        projection_(&owners_[0].cast<const OwnedProjection&>().projection),
        trees_(owners_[1].cast<counting::Forest&>()),
        predictor_(live != nullptr && live->predictor.is_one_vote() ? &live->predictor : nullptr),
        names_(std::move(names)),
        dtype_(std::move(dtype)),
        stored_ids_(std::move(ids)),
        idle_(now.attr("unknown_values").attr("idle").cast<Idle>()),
        texts_(now.attr("predictor").attr("encoder").attr("texts")),
        schedule_(as_schedule(now.attr("schedule"))),
        drifts_(drifts),
        rounds_youth_(now.attr("predictor").attr("calibration").attr("rounds_youth").cast<bool>()),
        room_(room) {
    if (projection_->width() != trees_.point().size()) {
      throw std::invalid_argument("the views do not fit the trees");
    }
    const py::object units = now.attr("predictor").attr("units");
    usual_weight_ = units.attr("weight").cast<double>();
    if (units.attr("center").is_none()) {
      label_of_ = now.attr("objective").attr("classes").attr("item");
      numbers_ = now.attr("objective").attr("number_of");
      return;
    }
    const auto item = [&](const char* name, int place) {
      return units.attr(name).attr("item")(place).cast<double>();
    };
    units_ = {item("center", 0), item("scale", 0), item("bounds", 0), item("bounds", 1)};
  }

  py::object dtype() const { return dtype_; }
  py::tuple schedule() const { return fields_of(schedule_); }

  py::object answer(const py::object& cells) {
    EncodedRow row = std::move(spare_);
    if (predictor_ == nullptr || !read_(cells, row)) return py::none();
    counting::Stepper::Answer found{};
    if (const Attempt reading(reading_); reading && is_open_ && move_to(std::move(row))) {
      found = trees_.answer(predictor_->rule());
    } else {
      return py::none();
    }
    if (has_classes()) return label_of_(found.winner);
    return py::float_(found.mean * units_.scale + units_.center);
  }

  bool learn_one(const py::object& row, const py::object& y, const py::object& weight) {
    return stored_ids_.is_none() && learn(row, y, weight, py::none());
  }

  bool partial_fit(const py::object& X, const py::object& y, const py::object& weights,
                   const py::object& ids) {
    const py::object id = only_item(ids);
    if (stored_ids_.is_none() ? !ids.is_none() : !is_id(id)) return false;
    return learn(X, only_item(y), weights.is_none() ? py::int_(1) : only_item(weights), id);
  }

  py::tuple close() {
    is_open_ = false;
    py::list rows, ids;
    std::vector<double> targets, weights;
    for (const Learned& row : learned_) {
      rows.append(row.cells);
      if (!row.id.is_none()) ids.append(row.id);
      targets.push_back(row.target);
      weights.push_back(row.weight);
    }
    py::object encoded = to_array(std::move(targets), {learned_.size(), 1});
    if (has_classes()) encoded = encoded.attr("ravel")().attr("astype")("int32");
    return py::make_tuple(rows, encoded, to_array(std::move(weights)), ids);
  }

 private:
  using Idle = std::map<std::size_t, py::object>;
  struct Units {
    double center = 0, scale = 1, least = 0, most = 0;
  };
  struct Learned {
    py::object cells, id;
    double target, weight;
  };

  static bool is_id(const py::object& id) {
    return PyUnicode_CheckExact(id.ptr()) ||
           (PyLong_CheckExact(id.ptr()) && number_within(id, 0, 0x1p62));
  }

  bool has_classes() const { return !label_of_.is_none(); }

  bool learn(const py::object& given, const py::object& y, const py::object& given_weight,
             const py::object& id) {
    const std::optional<double> target = target_of(y);
    const std::optional<double> weight = number_within(given_weight, 1e-300, 1e150);
    if (!target || !weight) return false;
    const std::optional<py::list> cells = cells_of(given);
    EncodedRow row = std::move(spare_);
    if (!cells || !read_(*cells, row) || has_news(*cells, row)) return false;
    const Attempt updating(updating_), writing(writing_);
    if (!updating || !writing || !is_open_ || learned_.size() == room_) return false;
    if (!id.is_none() && (stored_ids_.contains(id) || new_ids_.contains(id))) return false;
    const auto label = has_classes() ? static_cast<std::int32_t>(*target) : 0;
    if (!is_quiet(label) || !move_to(std::move(row))) return false;
    make_room(learned_, learned_.size() + 1);
    if (!id.is_none()) new_ids_.add(id);
    trees_.learn(label, static_cast<float>((*target - units_.center) / units_.scale),
                 static_cast<float>(std::clamp(*weight / usual_weight_, 1e-9, 1e9)));
    learned_.push_back({*cells, id, *target, *weight});
    std::swap(schedule_, next_);
    return true;
  }

  // Makes `next_` the schedule after a row. Returns false if that calls for a rebuild, or changes
  // the favor that young classes get.
  bool is_quiet(std::int32_t label) {
    next_ = schedule_;
    if (drifts_) next_.watch(trees_.least_error(), 1);
    next_.count(1, {&label, has_classes() ? 1U : 0U});
    const auto place = static_cast<std::size_t>(label);
    return next_.due(drifts_, static_cast<std::int64_t>(trees_.count())) == Schedule::Due::kNo &&
           next_.youth(place, rounds_youth_) == schedule_.youth(place, rounds_youth_);
  }

  // The number of a known class, or a number within the bounds.
  std::optional<double> target_of(const py::handle& y) const {
    if (!has_classes()) return number_within(y, units_.least, units_.most);
    PyObject* found = PyDict_GetItem(numbers_.ptr(), y.ptr());
    return found != nullptr ? std::optional(PyLong_AsDouble(found)) : std::nullopt;
  }

  // Those of an array's one row, of a list of one text, or of a dict that has no unknown key.
  std::optional<py::list> cells_of(const py::object& given) const {
    if (names_.empty() && dtype_.is_none()) {
      const py::object text = PyList_CheckExact(given.ptr()) ? only_item(given) : py::none();
      if (!PyUnicode_CheckExact(text.ptr())) return std::nullopt;
      return py::list(py::make_tuple(text));
    }
    if (names_.empty()) {
      if (Py_TYPE(given.ptr()) != py::detail::npy_api::get().PyArray_Type_) return std::nullopt;
      const auto array = py::reinterpret_borrow<py::array>(given);
      const bool fits = array.ndim() == 2 && array.shape(0) == 1 && array.dtype().equal(dtype_);
      return fits ? std::optional(py::list(array.attr("tolist")()[py::int_(0)])) : std::nullopt;
    }
    if (!PyDict_CheckExact(given.ptr())) return std::nullopt;
    py::list cells(names_.size());
    Py_ssize_t found = 0;
    for (Py_ssize_t j = 0; j < PyTuple_GET_SIZE(names_.ptr()); ++j) {
      PyObject* cell = PyDict_GetItem(given.ptr(), PyTuple_GET_ITEM(names_.ptr(), j));
      found += cell != nullptr ? 1 : 0;
      PyList_SET_ITEM(cells.ptr(), j, Py_NewRef(cell != nullptr ? cell : Py_None));
    }
    if (found != PyDict_Size(given.ptr())) return std::nullopt;
    return cells;
  }

  // Whether the row has an unknown category or word, or wakes an idle column.
  bool has_news(const py::list& cells, const EncodedRow& row) const {
    if (std::ranges::any_of(row.codes, [](std::int32_t code) { return code < 0; })) return true;
    for (const py::handle pair : texts_) {
      const py::object block = pair[py::int_(0)], text = cells[block.attr("column")];
      if (text.is_none()) continue;
      if (!PyUnicode_CheckExact(text.ptr()) || py::len(block.attr("unknown_words")(text)) > 0)
        return true;
    }
    for (const auto& [column, usual] : idle_) {
      PyObject* cell = cells[column].ptr();
      if (cell == Py_None) continue;
      if (PyFloat_Check(cell) && std::isnan(PyFloat_AS_DOUBLE(cell))) continue;
      if (PyObject_RichCompareBool(cell, usual.ptr(), Py_EQ) != 1) {
        PyErr_Clear();
        return true;
      }
    }
    return false;
  }

  // Makes this the present row. Returns false if a correction may hold for it.
  bool move_to(EncodedRow&& row) {
    if (!present_ || !have_same_bits(row, *present_)) {
      const views::Inputs inputs = row.inputs();
      if (!present_) projection_->check(inputs);
      trees_.moved();
      projection_->apply(inputs, 0, 1, trees_.point().data(), scratch_);
    }
    if (present_) spare_ = std::move(*present_);
    present_ = std::move(row);
    return !trees_.is_near_correction();
  }

  LockSide reading_, updating_, writing_;
  RowReader read_;
  py::tuple owners_;
  const views::Projection* projection_;
  views::Projection::Scratch scratch_;
  counting::Stepper trees_;
  const model::Predictor* predictor_;  // or none, if the trees alone cannot answer

  py::object label_of_ = py::none();  // for each column of the answers
  py::dict numbers_;
  Units units_;
  double usual_weight_ = 1;
  py::tuple names_;
  py::object dtype_, stored_ids_;
  py::set new_ids_;
  Idle idle_;       // the columns that must be missing or have these values
  py::list texts_;  // each block of text, with its first sparse column
  Schedule schedule_, next_;
  bool drifts_, rounds_youth_;

  std::size_t room_;
  bool is_open_ = true;
  std::optional<EncodedRow> present_;
  // Only for its memory. A call takes it, since another thread may come in during a callback.
  EncodedRow spare_;
  std::vector<Learned> learned_;
};

void bind(py::module_& module) {
  module.attr("GROWTH") = Schedule::kGrowth;
  module.attr("SOON") = static_cast<int>(Schedule::Due::kSoon);
  module.attr("NOW") = static_cast<int>(Schedule::Due::kNow);
  module.def("advance", &advance);
  module.def("youth", &youth);
  module.def("choose_sample", &choose_sample, py::arg(), py::arg(), py::arg(), py::arg("newest"));
  py::class_<NewValues>(module, "NewValues")
      .def(py::init<double, NewValues::Table>())
      .def("after", &new_values_after)
      .def("without", [](const NewValues& before,
                         const std::vector<std::uint64_t>& keys) { return before.without(keys); })
      .def("sums", &NewValues::sums)
      .def_property_readonly("patience", &NewValues::patience);
  py::class_<Stepper>(module, "Stepper")
      .def(py::init<const py::object&, const py::object&, const py::object&, const Live*, py::tuple,
                    py::object, py::object, bool, std::size_t>(),
           py::keep_alive<1, 5>())
      .def_property_readonly("dtype", &Stepper::dtype)
      .def_property_readonly("schedule", &Stepper::schedule)
      .def("answer", &Stepper::answer)
      .def("learn_one", &Stepper::learn_one)
      .def("partial_fit", &Stepper::partial_fit)
      .def("close", &Stepper::close);
}

const Area area("stream", &bind);

}  // namespace
}  // namespace hedgerow::bindings
