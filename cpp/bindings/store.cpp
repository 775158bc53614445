// The strings and the sparse rows that a model keeps.
#include <algorithm>
#include <string>

#include "bindings/common.hpp"

namespace hedgerow::bindings {
namespace {

// A column's strings, each held once. Their numbers count from 1, and 0 is a missing cell.
struct Pool {
  // Adds the strings that the rows use. `codes` are places among the `texts`, or -1.
  py::array_t<std::int32_t> numbers(const Array<std::int32_t>& codes, const py::list& texts) {
    std::vector<std::int32_t> known(texts.size() + 1), found;
    const auto of = [&](std::int32_t code) -> auto& {
      return known.at(static_cast<std::size_t>(code) + 1);
    };
    for (const std::int32_t code : view(codes)) of(code) = code >= 0 ? 1 : 0;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (known[i + 1] == 0) continue;
      const py::object text = texts[i];
      if (!index.contains(text)) {
        values.append(text);
        index[text] = values.size() - 1;
      }
      known[i + 1] = index[text].cast<std::int32_t>();
    }
    found.resize(view(codes).size());
    std::ranges::transform(view(codes), found.begin(), of);
    return to_array(std::move(found));
  }

  // `held` has the numbers of all the slots in use. A string goes with the last slot that has it.
  void erase(py::array_t<std::int32_t>& held, const Array<std::int64_t>& slots) {
    uses.resize(values.size());
    for (; counted < held.size(); ++counted) ++uses.at(held.at(counted));
    for (const std::int64_t slot : view(slots)) {
      const auto number = static_cast<std::size_t>(std::exchange(held.mutable_at(slot), 0));
      if (number == 0 || --uses.at(number) > 0) continue;
      index.attr("pop")(values[number], py::none());
      values[number] = "";
    }
    counted = held.size();
  }

  py::list values = py::make_tuple("");
  py::dict index;
  // How many of the first `counted` slots hold each value. Only erasing needs to know.
  std::vector<std::int64_t> uses = {};
  py::ssize_t counted = 0;
};

constexpr py::ssize_t kColumnBytes = sizeof(std::int32_t);

// Each row of a CSR array as bytes: its columns, and then its values in this dtype.
py::object pack_rows(const py::handle& rows, const py::dtype& dtype) {
  const py::array values = rows.attr("data").attr("astype")(dtype, "C");
  const auto columns = rows.attr("indices").cast<Array<std::int32_t>>();
  const auto ends = rows.attr("indptr").cast<Array<std::int64_t>>();
  py::list packed;
  for (py::ssize_t row = 0; row + 1 < ends.size(); ++row) {
    const std::int64_t begin = ends.at(row), end = ends.at(row + 1);
    if (begin < 0 || end < begin || end > std::min(values.size(), columns.size())) {
      throw py::value_error("unsound sparse rows");
    }
    std::string bytes(reinterpret_cast<const char*>(columns.data() + begin),
                      (end - begin) * kColumnBytes);
    bytes.append(static_cast<const char*>(values.data()) + begin * dtype.itemsize(),
                 (end - begin) * dtype.itemsize());
    packed.append(py::bytes(bytes));
  }
  return py::module_::import("numpy").attr("array")(packed, "O");
}

// The values, the columns and the ends of those rows. An empty slot gives an empty row.
py::tuple unpack_rows(const py::array& packed, const py::dtype& dtype) {
  const py::list owners = packed.attr("tolist")();
  std::vector<std::string_view> rows;
  std::vector<std::int64_t> ends{0};
  const py::ssize_t pair = kColumnBytes + dtype.itemsize();
  for (const py::handle row : owners) {
    rows.push_back(py::isinstance<py::bytes>(row) ? row.cast<std::string_view>() : "");
    ends.push_back(ends.back() + std::ssize(rows.back()) / pair);
  }
  const std::vector shape{ends.back()};
  py::array values(dtype, shape), columns(py::dtype("i4"), shape);
  auto *value = static_cast<char*>(values.mutable_data()),
       *column = static_cast<char*>(columns.mutable_data());
  for (const std::string_view row : rows) {
    const py::ssize_t count = std::ssize(row) / pair, first = count * kColumnBytes;
    column = std::copy_n(row.begin(), first, column);
    value = std::copy_n(row.begin() + first, count * pair - first, value);
  }
  const char* narrowest = ends.back() <= INT32_MAX ? "i4" : "i8";
  return py::make_tuple(values, columns, to_array(std::move(ends)).attr("astype")(narrowest));
}

void bind(py::module_& module) {
  py::class_<Pool>(module, "Pool")
      .def(py::init())
      .def(py::init<py::list, py::dict>())
      .def_readonly("values", &Pool::values)
      .def_readonly("index", &Pool::index)
      .def("numbers", &Pool::numbers)
      .def("erase", &Pool::erase, py::arg().noconvert(), py::arg())
      .def("__reduce_ex__", [](const Pool& pool, int) {
        return py::make_tuple(py::type::of<Pool>(), py::make_tuple(pool.values, pool.index));
      });
  module.def("pack_rows", &pack_rows).def("unpack_rows", &unpack_rows);
}

const Area area("tables", &bind);

}  // namespace
}  // namespace hedgerow::bindings
