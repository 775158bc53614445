#include "bindings/forest_arrays.hpp"

#include <bit>

namespace hedgerow::bindings {
namespace {

py::object checked(PyObject* made) {
  if (made == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(made);
}

}  // namespace

std::optional<Dtype> core_dtype(const py::array& array) {
  constexpr unsigned kPlain =
      unsigned{py::array::c_style} | unsigned{py::detail::npy_api::NPY_ARRAY_ALIGNED_};
  constexpr char kSwapped = std::endian::native == std::endian::little ? '>' : '<';
  const py::dtype type = array.dtype();
  if ((static_cast<unsigned>(array.flags()) & kPlain) != kPlain || type.byteorder() == kSwapped) {
    return {};
  }
  if (type.char_() == 'f') return Dtype::kFloat32;
  if (type.char_() == 'd') return Dtype::kFloat64;
  if (type.char_() == 'B') return Dtype::kUint8;
  if (type.char_() == 'b') return Dtype::kInt8;
  return {};
}

std::optional<Rows> rows_in(const py::array& array) {
  const std::optional<Dtype> dtype = core_dtype(array);
  if (!dtype || array.ndim() != 2 || array.shape(1) == 0) return {};
  return Rows{*dtype, array.data(), static_cast<std::size_t>(array.shape(0)),
              static_cast<std::size_t>(array.shape(1))};
}

Rows to_rows(const py::array& array) {
  if (const std::optional<Rows> rows = rows_in(array)) return *rows;
  throw py::value_error(
      "rows must be an aligned table in C order, of uint8, int8, float32 or float64, with at least "
      "one column");
}

StoppingRule stopping_rule(const Forest& forest, std::int64_t lead) {
  const auto fixed = static_cast<std::size_t>(lead);
  return lead == kAutoLead ? StoppingRule::automatic(forest.store().size())
                           : StoppingRule{fixed, fixed};
}

Metric to_metric(const py::handle& metric) {
  if (PyCallable_Check(metric.ptr()) != 0) {
    return {Metric::Kind::kCustom, [metric](std::span<const double> a, std::span<const double> b) {
              const py::gil_scoped_acquire gil;
              const auto copy = [](std::span<const double> row) {
                return py::array_t<double>(static_cast<py::ssize_t>(row.size()), row.data());
              };
              const double distance = PyFloat_AsDouble(metric(copy(a), copy(b)).ptr());
              if (PyErr_Occurred() != nullptr) throw py::error_already_set();
              return distance;
            }};
  }
  if (metric.equal(py::str("euclidean"))) return {Metric::Kind::kEuclidean};
  if (metric.equal(py::str("cosine"))) return {Metric::Kind::kCosine};
  if (metric.equal(py::str("manhattan"))) return {Metric::Kind::kManhattan};
  throw py::value_error(
      "metric must be 'euclidean', 'cosine', 'manhattan' or a function of two rows, got " +
      std::string(py::repr(metric)));
}

IdList::IdList(const py::handle& ids, std::int64_t first) : first_(first) {
  if (ids.is_none()) return;
  if (py::array_t<std::int64_t>::check_(ids)) {
    const auto numbers = ids.cast<Array<std::int64_t>>();
    numbers_.assign(numbers.data(), numbers.data() + numbers.size());
    return;
  }
  for (const py::handle id : ids) {
    if (py::isinstance<py::str>(id)) {
      // File names that are not valid Unicode hold lone surrogates.
      texts_.push_back(checked(PyUnicode_AsEncodedString(id.ptr(), "utf-8", "surrogatepass"))
                           .cast<std::string>());
      numbers_.push_back(-1);
    } else if (py::isinstance<py::int_>(id) && id >= py::int_(0) && id <= py::int_(INT64_MAX)) {
      texts_.emplace_back();
      numbers_.push_back(id.cast<std::int64_t>());
    } else {
      throw py::value_error("ids must be strings or integers from 0 to 2**63 - 1, got " +
                            std::string(py::repr(id)) + " in row " +
                            std::to_string(numbers_.size()));
    }
  }
}

std::vector<Slot> IdList::find(const ExampleStore& store) const {
  std::vector<Slot> slots(numbers_.size());
  for (std::size_t i = 0; i < slots.size(); ++i) slots[i] = store.ids().find(view()[i]);
  return slots;
}

TargetList::TargetList(const py::handle& targets) {
  if (targets.is_none()) return;
  if (targets.cast<py::array>().ndim() == 2) {
    const auto values = targets.cast<Array<double>>();
    view_ = {{}, bindings::view(values), static_cast<std::size_t>(values.shape(1))};
    owner_ = values;
  } else {
    const auto labels = targets.cast<Array<std::int64_t>>();
    view_.labels = bindings::view(labels);
    owner_ = labels;
  }
}

py::array ids_of(const ExampleStore& store, Indices slots) {
  if (!store.ids().has_text()) {
    std::vector<std::int64_t> numbers(slots.size());
    std::ranges::transform(slots, numbers.begin(),
                           [&](Slot slot) { return slot == kNoSlot ? -1 : store.ids()[slot].key; });
    return to_array(std::move(numbers));
  }
  py::list objects;
  // Where a long list must repeat examples, each gets one object.
  std::vector<py::handle> made(slots.size() > store.slot_count() ? store.slot_count() : 0);
  for (const Slot slot : slots) {
    if (slot == kNoSlot) {
      objects.append(py::none());
    } else if (!made.empty() && made[slot]) {
      objects.append(made[slot]);
    } else if (const Id id = store.ids()[slot]; id.is_text()) {
      const py::object text = checked(PyUnicode_DecodeUTF8(
          id.text.data(), static_cast<py::ssize_t>(id.text.size()), "surrogatepass"));
      objects.append(text);
      if (!made.empty()) made[slot] = text;
    } else {
      objects.append(id.key);
    }
  }
  return py::module_::import("numpy").attr("array")(objects, "O");
}

py::array targets_of(const ExampleStore& store, Indices slots) {
  const std::size_t outputs = store.outputs();
  if (outputs == 0) {
    std::vector<std::int64_t> labels(slots.size());
    std::ranges::transform(slots, labels.begin(),
                           [&](Slot slot) { return slot == kNoSlot ? -1 : store.label(slot); });
    return to_array(std::move(labels));
  }
  std::vector<double> values(slots.size() * outputs);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (slots[i] != kNoSlot) std::ranges::copy(store.target(slots[i]).values, &values[i * outputs]);
  }
  return to_array(std::move(values), {slots.size(), outputs});
}

py::array rows_of(const ExampleStore& store, Indices slots) {
  const Points& points = store.points();
  const Layout& layout = points.layout();
  py::array rows(with_type(layout.dtype, []<class T>(T) { return py::dtype::of<T>(); }),
                 std::vector{slots.size(), layout.columns});
  auto* out = static_cast<std::byte*>(rows.mutable_data());
  run_job(1, {}, [&](Job& job) {
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (i % 4096 == 4095) job.checkpoint();
      layout.decode(points.rows().row(slots[i]), out + i * layout.columns * size_of(layout.dtype));
    }
  });
  return rows;
}

py::tuple to_tuple(Paths paths) {
  return py::make_tuple(to_array(std::move(paths.nodes)), to_array(std::move(paths.row_offsets)),
                        to_array(std::move(paths.candidates)),
                        to_array(std::move(paths.step_offsets)));
}

}  // namespace hedgerow::bindings
