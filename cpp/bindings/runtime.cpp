// The choice of kernels, and the lock that guards a model.
#include <pybind11/stl.h>

#include <string>

#include "bindings/common.hpp"
#include "kernels/dispatch.hpp"
#include "support/shared_lock.hpp"

namespace hedgerow::bindings {
namespace {

// A context manager in C++, because Ctrl-C can land between any two lines of one in Python.
struct Turn {
  std::shared_ptr<SharedLock> lock;
  bool writing;

  void enter() const {
    if (lock->try_acquire(writing)) return;
    run_job(1, {}, [&](Job& job) { lock->acquire(writing, job); });
  }
};

void bind(py::module_& module) {
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const auto* set : kernels::supported()) names.emplace_back(set->name);
    return names;
  });
  module.def("instruction_set", [] { return kernels::active().name; });
  module.def("use_instruction_set", &kernels::activate);

  py::class_<Turn>(module, "Turn")
      .def("__enter__", &Turn::enter)
      .def("__exit__",
           [](const Turn& turn, py::handle, py::handle, py::handle) { turn.lock->release(); })
      .def("reset", [](const Turn& turn) { turn.lock->reset(); });
  module.def("make_lock", [] {
    const auto lock = std::make_shared<SharedLock>();
    return std::pair(Turn{lock, false}, Turn{lock, true});
  });
}

const Area area("runtime", &bind);

}  // namespace
}  // namespace hedgerow::bindings
