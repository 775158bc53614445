// The choice of kernels, and the lock that guards a model.
#include <pybind11/stl.h>

#include <string>

#include "bindings/lock.hpp"
#include "kernels/dispatch.hpp"

namespace hedgerow::bindings {
namespace {

void bind(py::module_& module) {
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const auto* set : kernels::supported()) names.emplace_back(set->name);
    return names;
  });
  module.def("instruction_set", [] { return kernels::active().name; });
  module.def("use_instruction_set", &kernels::activate);

  py::class_<LockSide>(module, "LockSide")
      .def("__enter__", &LockSide::enter)
      .def("__exit__",
           [](const LockSide& side, py::handle, py::handle, py::handle) { side.lock->release(); })
      .def("reset", [](const LockSide& side) { side.lock->reset(); });
  module.def("make_lock", [] {
    const auto lock = std::make_shared<SharedLock>();
    return std::pair(LockSide{lock, false}, LockSide{lock, true});
  });
}

const Area area("runtime", &bind);

}  // namespace
}  // namespace hedgerow::bindings
