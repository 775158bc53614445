#include <atomic>

#include "bindings/common.hpp"

namespace hedgerow::bindings {
namespace {

const Area* areas = nullptr;
std::atomic<int> thread_limit = 0;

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
  }
}

}  // namespace hedgerow::bindings
