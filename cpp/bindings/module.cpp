#include <atomic>
#include <string>

#include "bindings/common.hpp"

namespace hedgerow::bindings {
namespace {

const Area* areas = nullptr;
std::atomic<int> thread_limit = 0;

PyObject* allocate(PyTypeObject* type, PyObject* args, PyObject* keywords) {
  return py::detail::pybind11_object_new(type, args, keywords);
}

// pybind11 runs methods on uninitialized memory after a bare `__new__`, and aborts in the default
// `__reduce__`. Both become errors, so that calling the class is the only way to an instance.
void allow_only_construction(const py::handle& type) {
  const std::string name = py::str(type.attr("__name__"));
  const auto refuse = [name](const py::args&, const py::kwargs&) {
    throw py::type_error("hedgerow's native " + name +
                         " cannot be copied, pickled or made empty: copy or save its model");
  };
  type.attr("__new__") = py::staticmethod(py::cpp_function(refuse));
  type.attr("__reduce__") = py::cpp_function(refuse, py::is_method(type));
  // Calling the class uses this slot. As it is not the base's, Python refuses the base's `__new__`.
  reinterpret_cast<PyTypeObject*>(type.ptr())->tp_new = &allocate;
}

}  // namespace

Area::Area(const char* area_name, void (*area_bind)(py::module_&)) noexcept
    : name(area_name), bind(area_bind), next(std::exchange(areas, this)) {}

// threadpoolctl recognizes the library by this symbol.
extern "C" PYBIND11_EXPORT int hedgerow_thread_limit() { return thread_limit; }

PYBIND11_MODULE(_core, module) {
  module.attr("__version__") = HEDGEROW_VERSION;
  module.def("thread_limit", &hedgerow_thread_limit);
  module.def("set_thread_limit", [](int limit) { thread_limit = limit; });
  for (const Area* area = areas; area != nullptr; area = area->next) {
    py::module_ submodule = module.def_submodule(area->name);
    area->bind(submodule);
    for (const auto& item : py::dict(submodule.attr("__dict__"))) {
      const auto* metaclass = py::detail::get_internals().default_metaclass;
      if (Py_TYPE(item.second.ptr()) == metaclass) allow_only_construction(item.second);
    }
  }
}

}  // namespace hedgerow::bindings
