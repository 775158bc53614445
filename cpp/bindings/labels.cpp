// Ids and labels as Python's objects, and the map from votes on labels to their probabilities.
#include "bindings/labels.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <string>

#include "forest/rows.hpp"
#include "model/class_map.hpp"

namespace hedgerow::bindings {
namespace {

using Ints = Array<std::int64_t>;

py::object numpy(const char* name) { return py::module_::import("numpy").attr(name); }

void hear_signals(std::size_t done) {
  if (done % 4096 == 4095 && PyErr_CheckSignals() != 0) throw py::error_already_set();
}

// Integers, unless some id is text.
py::object id_array(py::object ids) {
  if (py::isinstance<py::array>(ids)) {
    const char kind = ids.cast<py::array>().dtype().kind();
    if (kind == 'i') {
      const auto given = ids.cast<Ints>();
      std::vector numbers(view(given).begin(), view(given).end());
      if (std::ranges::all_of(numbers, [](std::int64_t id) { return id >= 0; })) {
        return to_array(std::move(numbers));
      }
    }
    if (kind == 'i' || kind == 'u' || kind == 'U') ids = ids.attr("tolist")();
  }
  py::object integer;  // NumPy's type, which takes longer to find than a lone id to check
  py::list plain;
  std::vector<std::int64_t> numbers;
  for (const py::handle given : ids) {
    hear_signals(plain.size());
    auto id = py::reinterpret_borrow<py::object>(given);
    if (!py::isinstance<py::str>(id)) {
      if (!py::isinstance<py::int_>(id)) {
        if (!integer) integer = numpy("integer");
        if (py::isinstance(id, integer)) id = py::int_(id);
      }
      const bool is_whole = py::isinstance<py::int_>(id) && !py::isinstance<py::bool_>(id);
      int overflow = 0;  // It gives -1 then.
      numbers.push_back(is_whole ? PyLong_AsLongLongAndOverflow(id.ptr(), &overflow) : -1);
      if (numbers.back() < 0) {
        throw py::value_error("ids must be strings or non-negative integers below 2**63, got " +
                              std::string(py::repr(id)) + " in row " +
                              std::to_string(plain.size()));
      }
    }
    plain.append(id);
  }
  if (numbers.size() < plain.size()) return numpy("array")(plain, "O");
  return Ints(std::ssize(numbers), numbers.data());
}

// A list, a set or an array counts as the tuple of its members.
py::tuple factorize_objects(const py::list& values) {
  const py::dict known;
  std::vector<std::int64_t> codes;
  codes.reserve(values.size());
  for (const py::handle given : values) {
    hear_signals(codes.size());
    auto value = py::reinterpret_borrow<py::object>(given);
    if (!py::isinstance<py::str>(value) &&
        (py::isinstance<py::list>(value) || py::isinstance<py::anyset>(value) ||
         py::isinstance<py::array>(value))) {
      value = py::tuple(value);
    }
    PyObject* code = PyDict_GetItemWithError(known.ptr(), value.ptr());
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    codes.push_back(code == nullptr ? static_cast<std::int64_t>(known.size())
                                    : PyLong_AsLongLong(code));
    if (code == nullptr) known[value] = codes.back();
  }
  return py::make_tuple(to_array(std::move(codes)), numpy("fromiter")(known, "O", known.size()));
}

// Each value's number among the distinct ones, and those in the order of their first appearance.
// Values that are not objects are compared by their bytes.
py::tuple factorize(const py::array& given) {
  if (given.dtype().attr("hasobject").cast<bool>() || given.itemsize() == 0) {
    return factorize_objects(given.attr("ravel")().attr("tolist")());
  }
  const py::array values = given.attr("ravel")();
  const Rows rows{Dtype::kUint8, values.data(), static_cast<std::size_t>(values.size()),
                  static_cast<std::size_t>(values.itemsize())};
  std::vector<std::int64_t> firsts;
  std::vector<std::int64_t> codes =
      run_job(1, {}, [&](Job& job) { return first_identical(rows, job); });
  for (std::int64_t row = 0; row < std::ssize(codes); ++row) {
    if (codes[row] == row) firsts.push_back(row);
    codes[row] = codes[row] == row ? std::ssize(firsts) - 1 : codes[codes[row]];
  }
  return py::make_tuple(to_array(std::move(codes)),
                        values.attr("take")(to_array(std::move(firsts))));
}

// With an `order`, each class has a slope of its own.
py::tuple fit_class_map(const py::object& votes, const Ints& truth, const Array<double>& weights,
                        const std::optional<Ints>& order) {
  const auto starts = votes.attr("indptr").cast<Ints>();
  const auto columns = votes.attr("indices").cast<Array<std::int32_t>>();
  const auto fractions = votes.attr("data").cast<Array<double>>();
  const auto classes = py::tuple(votes.attr("shape"))[1].cast<std::size_t>();
  const model::HeldVotes held{classes,         view(starts), view(columns),
                              view(fractions), view(truth),  view(weights)};
  model::ClassMap map = run_job(1, {}, [&](Job& job) {
    return order ? model::fit_class_map(held, view(*order), job) : model::fit_class_map(held, job);
  });
  return py::make_tuple(map.floor, to_array(std::move(map.slopes)),
                        to_array(std::move(map.biases)));
}

py::tuple fit_tag_map(const Array<double>& fractions, const Array<std::uint8_t>& truth,
                      const Array<double>& weights) {
  const auto tags = static_cast<std::size_t>(fractions.shape(1));
  model::ClassMap map = run_job(1, {}, [&](Job& job) {
    return model::fit_tag_map(tags, view(fractions), view(truth), view(weights), job);
  });
  return py::make_tuple(map.floor, to_array(std::move(map.slopes)),
                        to_array(std::move(map.biases)));
}

void bind(py::module_& module) {
  module.def("id_array", &id_array).def("factorize", &factorize).def("is_missing", &is_missing);
  module.def("fit_class_map", &fit_class_map).def("fit_tag_map", &fit_tag_map);
}

const Area area("labels", &bind);

}  // namespace

bool is_missing(py::handle value) {
  if (py::isinstance<py::array>(value)) return value.is(numpy("ma").attr("masked"));
  // Not `not_equal`, which takes an object to equal itself.
  PyObject* differs = PyObject_RichCompare(value.ptr(), value.ptr(), Py_NE);
  const int truth = differs == nullptr ? -1 : PyObject_IsTrue(differs);
  Py_XDECREF(differs);
  if (truth >= 0) return truth == 1 || value.is_none();
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw py::error_already_set();
  PyErr_Clear();
  return true;  // pandas.NA has no truth value.
}

}  // namespace hedgerow::bindings
