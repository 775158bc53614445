// The choice of kernels, and the lock that guards a model.
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <map>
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

// Every lock, in the order in which a fork takes them. The GIL guards it.
using Rank = std::pair<int, std::uintptr_t>;
std::map<Rank, std::weak_ptr<SharedLock>> locks;
thread_local std::vector<LockSide> held_for_fork;

std::pair<LockSide, LockSide> make_lock(const Rank& rank) {
  static std::size_t lately_alive = 0;
  if (locks.size() > 2 * lately_alive) {
    std::erase_if(locks, [](const auto& entry) { return entry.second.expired(); });
    lately_alive = locks.size();
  }
  const auto lock = std::make_shared<SharedLock>();
  locks[rank] = lock;
  return {{lock, false}, {lock, true}};
}

// A fork waits for all writers, so that the child gets no model that is half changed.
void before_fork() {
  for (const auto& entry : std::map(locks)) {  // Other threads add locks while this one waits.
    if (const LockSide reading{entry.second.lock(), false}; reading.lock) {
      reading.enter();
      held_for_fork.push_back(reading);
    }
  }
}

void after_fork() { std::ranges::for_each(std::exchange(held_for_fork, {}), release); }

void in_child() {
  held_for_fork.clear();
  for (const auto& entry : locks) {
    if (const auto lock = entry.second.lock()) lock->reset();
  }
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
  static std::array methods{
      PyMethodDef{"__enter__", &call<enter>, METH_NOARGS, nullptr},
      PyMethodDef{"__exit__", &call<release>, METH_VARARGS, nullptr},
  };
  for (PyMethodDef& method : methods) {
    side.attr(method.ml_name) = py::reinterpret_steal<py::object>(
        PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(side.ptr()), &method));
  }
  module.def("make_lock", &make_lock);
  if (const auto os = py::module_::import("os"); py::hasattr(os, "register_at_fork")) {
    os.attr("register_at_fork")(py::arg("before") = py::cpp_function(&before_fork),
                                py::arg("after_in_parent") = py::cpp_function(&after_fork),
                                py::arg("after_in_child") = py::cpp_function(&in_child));
  }
}

const Area area("runtime", &bind);

}  // namespace
}  // namespace hedgerow::bindings
