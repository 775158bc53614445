#include "forest/selection.hpp"

#include <cstdint>
#include <stdexcept>

#include "bindings/common.hpp"

namespace hedgerow::bindings {
namespace {

using Indices = Array<std::int64_t>;

py::tuple select_tree(const Array<float>& points, const Indices& labels, const Indices& rows,
                      const Indices& parent, std::size_t max_nodes, std::size_t min_gain) {
  if (points.ndim() != 2) throw std::invalid_argument("points must have shape (rows, columns)");
  const selection::Sample sample{view(points), view(labels),
                                 static_cast<std::size_t>(points.shape(1))};
  selection::Choice tree{{rows.data(), rows.data() + rows.size()},
                         {parent.data(), parent.data() + parent.size()}};
  Job job = make_job(1);
  {
    const py::gil_scoped_release release;
    if (tree.rows.empty()) tree = selection::typical_rows(sample, job);
    selection::grow(sample, tree, {max_nodes, min_gain}, job);
  }
  return py::make_tuple(to_array(std::move(tree.rows)), to_array(std::move(tree.parent)));
}

void bind(py::module_& module) {
  module.def("select_tree", &select_tree, py::arg("points"), py::arg("labels"), py::arg("rows"),
             py::arg("parent"), py::arg("max_nodes"), py::arg("min_gain"));
}

const Area area("selection", &bind);

}  // namespace
}  // namespace hedgerow::bindings
