// A stream's steps: one native call answers a lone row, and one learns it.
#include <pybind11/stl.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "bindings/lock.hpp"
#include "bindings/tables.hpp"
#include "bindings/views.hpp"
#include "counting/stepper.hpp"
#include "support/buffer.hpp"

namespace hedgerow::bindings {
namespace {

// Holds a lock if that needs no wait.
class Attempt {
 public:
  explicit Attempt(const LockSide& side)
      : lock_(side.lock->try_acquire(side.writing) ? side.lock.get() : nullptr) {}
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() {
    if (lock_ != nullptr) lock_->release();
  }

  explicit operator bool() const { return lock_ != nullptr; }

 private:
  SharedLock* lock_;
};

bool have_same_bits(const EncodedRow& a, const EncodedRow& b) {
  const auto bits = [](double number) { return std::bit_cast<std::uint64_t>(number); };
  return a.codes == b.codes && std::ranges::equal(a.numbers, b.numbers, {}, bits, bits);
}

// See `Stepper` in _core/stream.pyi. Its calls keep the GIL, but for the callbacks of the reader.
class Stepper {
 public:
  Stepper(const py::object& lock, const py::object& reader, const py::object& predictor,
          const OwnedRule* rule, const py::object& targets, const py::object& limits)
      : reading_(lock.attr("reading").cast<LockSide>()),
        updating_(lock.attr("updating").cast<LockSide>()),
        writing_(lock.attr("writing").cast<LockSide>()),
        read_(row_reader(reader)),
        owners_(py::make_tuple(predictor.attr("projection"), predictor.attr("forest"))),
        projection_(&owners_[0].cast<const OwnedProjection&>().projection),
        trees_(owners_[1].cast<counting::Forest&>()),
        rule_(rule),
        label_of_(targets.attr("label_of")),
        numbers_(targets.attr("numbers")),
        rooms_(targets.attr("rooms").cast<std::vector<std::size_t>>()),
        units_(targets.attr("units").cast<std::array<double, 4>>()),
        weight_(targets.attr("weight").cast<float>()),
        names_(limits.attr("names")),
        idle_(limits.attr("idle").cast<Idle>()),
        alarm_(limits.attr("alarm").cast<double>()),
        room_(limits.attr("room").cast<std::size_t>()) {
    if (projection_->width() != trees_.point().size()) {
      throw std::invalid_argument("the views do not fit the trees");
    }
  }

  py::object answer(const py::object& cells) {
    EncodedRow row = std::move(spare_);
    if (rule_ == nullptr || !read_(cells, row)) return py::none();
    counting::Stepper::Answer found{};
    if (const Attempt reading(reading_); reading && is_open_ && move_to(std::move(row))) {
      found = trees_.answer(rule_->rule);
    } else {
      return py::none();
    }
    if (has_classes()) return label_of_(found.winner);
    return py::float_(found.mean * units_[kScale] + units_[kCenter]);
  }

  bool learn(const py::object& given, const py::handle& y) {
    const std::optional<double> target = room_ > 0 ? target_of(y) : std::nullopt;
    const std::optional<py::list> cells = target ? cells_of(given) : std::nullopt;
    EncodedRow row = std::move(spare_);
    if (!cells || !read_(*cells, row) || has_news(*cells, row)) return false;
    const Attempt updating(updating_), writing(writing_);
    const auto number = has_classes() ? static_cast<std::size_t>(*target) : 0;
    if (!updating || !writing || !is_open_ || room_ == 0 || rooms_.at(number) == 0) return false;
    if (trees_.least_error() > alarm_ || !move_to(std::move(row))) return false;
    make_room(kept_, kept_.size() + 1);
    const double value = (*target - units_[kCenter]) / units_[kScale];
    trees_.learn(static_cast<std::int32_t>(number), static_cast<float>(value), weight_);
    kept_.emplace_back(*cells, *target);
    --room_;
    --rooms_[number];
    return true;
  }

  py::tuple close() {
    is_open_ = false;
    py::list rows;
    std::vector<double> targets;
    for (const auto& [cells, target] : kept_) {
      rows.append(cells);
      targets.push_back(target);
    }
    return py::make_tuple(rows, to_array(std::move(targets)));
  }

 private:
  using Idle = std::vector<std::pair<std::size_t, py::object>>;
  static constexpr std::size_t kCenter = 0, kScale = 1, kLeast = 2, kMost = 3;

  bool has_classes() const { return !label_of_.is_none(); }

  // The number of a known class, or a number within the bounds.
  std::optional<double> target_of(const py::handle& y) const {
    if (has_classes()) {
      PyObject* found = PyDict_GetItem(numbers_.ptr(), y.ptr());
      const std::size_t number = found != nullptr ? PyLong_AsSize_t(found) : rooms_.size();
      if (number >= rooms_.size()) return std::nullopt;
      return static_cast<double>(number);
    }
    if (!PyFloat_Check(y.ptr()) && !PyLong_CheckExact(y.ptr())) return std::nullopt;
    const double number = PyFloat_AsDouble(y.ptr());
    if (PyErr_Occurred() == nullptr && number >= units_[kLeast] && number <= units_[kMost]) {
      return number;
    }
    PyErr_Clear();
    return std::nullopt;
  }

  // A copy of a list, or those of a dict that has no unknown key.
  std::optional<py::list> cells_of(const py::object& given) const {
    if (names_.empty() && PyList_CheckExact(given.ptr())) return py::list(given.attr("copy")());
    if (names_.empty() || !PyDict_CheckExact(given.ptr())) return std::nullopt;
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

  // Whether the row has an unknown category, or wakes an idle column.
  bool has_news(const py::list& cells, const EncodedRow& row) const {
    if (std::ranges::any_of(row.codes, [](std::int32_t code) { return code < 0; })) return true;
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
      views::Inputs inputs;
      inputs.rows = 1;
      inputs.numbers = {nullptr, row.numbers.data(), row.numbers.size()};
      inputs.codes = row.codes.data();
      inputs.code_columns = row.codes.size();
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
  const OwnedRule* rule_;

  py::object label_of_;
  py::dict numbers_;
  std::vector<std::size_t> rooms_;
  std::array<double, 4> units_;
  float weight_;
  py::tuple names_;
  Idle idle_;
  double alarm_;

  std::size_t room_;
  bool is_open_ = true;
  std::optional<EncodedRow> present_;
  // Only for its memory. A call takes it, since another thread may come in during a callback.
  EncodedRow spare_;
  std::vector<std::pair<py::object, double>> kept_;
};

void bind(py::module_& module) {
  py::class_<Stepper>(module, "Stepper")
      .def(py::init<const py::object&, const py::object&, const py::object&, const OwnedRule*,
                    const py::object&, const py::object&>(),
           py::keep_alive<1, 5>())
      .def("answer", &Stepper::answer)
      .def("learn", &Stepper::learn)
      .def("close", &Stepper::close);
}

const Area area("stream", &bind);

}  // namespace
}  // namespace hedgerow::bindings
