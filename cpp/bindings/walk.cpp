#include "forest/walk.hpp"

#include <cstdint>
#include <stdexcept>

#include "bindings/common.hpp"

namespace hedgerow::bindings {
namespace {

py::tuple descend(const Array<std::int64_t>& parent, std::size_t max_children,
                  const Array<double>& distances) {
  if (distances.ndim() != 2 || distances.shape(1) != parent.size()) {
    throw std::invalid_argument("distances must have shape (rows, nodes)");
  }
  Job job = make_job(1);
  walk::Walks walks;
  {
    const py::gil_scoped_release release;
    walks = walk::descend(view(parent), max_children, view(distances), job);
  }
  return py::make_tuple(to_array(std::move(walks.nodes)), to_array(std::move(walks.row_offsets)),
                        to_array(std::move(walks.candidates)),
                        to_array(std::move(walks.step_offsets)));
}

void bind(py::module_& module) {
  module.def("descend", &descend, py::arg("parent"), py::arg("max_children"), py::arg("distances"));
}

const Area area("walk", &bind);

}  // namespace
}  // namespace hedgerow::bindings
