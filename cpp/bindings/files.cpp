// Cutting a file's text into columns, and reading those.
#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "files/columns.hpp"

namespace hedgerow::bindings {
namespace {

using Rows = std::optional<Array<std::int64_t>>;

std::vector<std::string_view> cells_of(const py::bytes& column, const Rows& rows) {
  return files::unpack(column, rows ? std::optional(view(*rows)) : std::nullopt);
}

py::object split(const py::bytes& text, char separator, std::size_t width) {
  auto columns = files::split(text, separator, width);
  if (!columns) return py::none();
  py::list packed;
  for (std::string& column : *columns) packed.append(py::bytes(std::exchange(column, {})));
  return py::object(packed);
}

py::tuple factorize(const py::bytes& column, const Rows& rows) {
  std::vector<std::string_view> cells = cells_of(column, rows);
  const auto codes = to_array(files::factorize(cells));
  py::list values;
  for (const std::string_view cell : cells) {
    const auto size = static_cast<Py_ssize_t>(cell.size());
    PyObject* text = PyUnicode_DecodeUTF8(cell.data(), size, "surrogatepass");
    if (text == nullptr) throw py::error_already_set();
    values.append(py::reinterpret_steal<py::object>(text));
  }
  return py::make_tuple(values, codes);
}

py::object plain_numbers(const py::bytes& column, const Rows& rows) {
  auto numbers = files::plain_numbers(cells_of(column, rows));
  return numbers ? py::object(to_array(std::move(*numbers))) : py::none();
}

void bind(py::module_& module) {
  module.def("split", &split);
  module.def("factorize", &factorize);
  module.def("plain_numbers", &plain_numbers);
}

const Area area("files", &bind);

}  // namespace
}  // namespace hedgerow::bindings
