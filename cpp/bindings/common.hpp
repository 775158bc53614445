#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "support/job.hpp"

namespace hedgerow::bindings {

namespace py = pybind11;

// Aligned too: an array that was unpickled from a network buffer need not be.
template <class T>
using Array = py::array_t<T, unsigned{py::array::c_style} | unsigned{py::array::forcecast} |
                                 unsigned{py::detail::npy_api::NPY_ARRAY_ALIGNED_}>;

// Adds one area's names to the submodule of that name. Each file here defines one such object.
struct Area {
  Area(const char* area_name, void (*area_bind)(py::module_&)) noexcept;

  const char* name;
  void (*bind)(py::module_&);
  const Area* next;
};

// A job that Ctrl-C stops, and that reports to `progress(done)` unless that is None. Use it with
// the GIL released, while `progress` is alive.
inline Job make_job(int threads, py::handle progress = py::handle()) {
  return Job(threads, [progress](std::size_t done) {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (progress && !progress.is_none()) progress(done);
  });
}

// Runs `action(job)` without the GIL.
template <class Action>
auto run_job(int threads, const py::handle& progress, const Action& action) {
  Job job = make_job(threads, progress);
  const py::gil_scoped_release released;
  return action(job);
}

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<T> writable(py::array_t<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

// Hands a vector's memory to NumPy without a copy. The default shape is flat.
template <class T>
py::array_t<T> to_array(std::vector<T>&& values, std::vector<std::size_t> shape = {}) {
  if (shape.empty()) shape.push_back(values.size());
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(), [](void* p) { delete static_cast<std::vector<T>*>(p); });
  return py::array_t<T>(shape, owned.release()->data(), owner);
}

}  // namespace hedgerow::bindings
