// The choice of kernels, and the lock that guards a model.
#include <pybind11/stl.h>

#include <array>
#include <string>

#include "bindings/lock.hpp"
#include "kernels/dispatch.hpp"

namespace hedgerow::bindings {
namespace {

void enter(const LockSide& side) { side.enter(); }
void release(const LockSide& side) { side.lock->release(); }

// A plain method. pybind11's dispatch takes longer than the lock, and every call of a model pays
// it.
template <void (*Action)(const LockSide&)>
PyObject* call(PyObject* self, PyObject* /*arguments*/) {
  try {
    Action(py::handle(self).cast<const LockSide&>());
    return py::none().release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

void bind(py::module_& module) {
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const auto* set : kernels::supported()) names.emplace_back(set->name);
    return names;
  });
  module.def("instruction_set", [] { return kernels::active().name; });
  module.def("use_instruction_set", &kernels::activate);

  py::class_<LockSide> side(module, "LockSide");
  side.def("reset", [](const LockSide& self) { self.lock->reset(); });
  static std::array methods{
      PyMethodDef{"__enter__", &call<enter>, METH_NOARGS, nullptr},
      PyMethodDef{"__exit__", &call<release>, METH_VARARGS, nullptr},
  };
  for (PyMethodDef& method : methods) {
    side.attr(method.ml_name) = py::reinterpret_steal<py::object>(
        PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(side.ptr()), &method));
  }
  module.def("make_lock", [] {
    const auto lock = std::make_shared<SharedLock>();
    return std::pair(LockSide{lock, false}, LockSide{lock, true});
  });
}

const Area area("runtime", &bind);

}  // namespace
}  // namespace hedgerow::bindings
