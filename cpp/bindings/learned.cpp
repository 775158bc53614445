// Choosing a learned tree's nodes, and descending it by the loss's distances.

#include <cstdint>
#include <stdexcept>

#include "bindings/forest_arrays.hpp"
#include "learned/selection.hpp"
#include "learned/walk.hpp"

namespace hedgerow::bindings {
namespace {

using Numbers = Array<std::int64_t>;

py::tuple select_tree(const Array<float>& points, const Numbers& labels, const Numbers& rows,
                      const Numbers& parent, std::size_t max_nodes, std::size_t min_gain) {
  if (points.ndim() != 2) throw std::invalid_argument("points must have shape (rows, columns)");
  const learned::LabeledPoints sample{view(points), view(labels),
                                      static_cast<std::size_t>(points.shape(1))};
  learned::TreeNodes tree{{rows.data(), rows.data() + rows.size()},
                          {parent.data(), parent.data() + parent.size()}};
  run_job(1, {}, [&](Job& job) {
    if (tree.rows.empty()) tree = learned::central_rows(sample, job);
    learned::grow(sample, tree, {max_nodes, min_gain}, job);
  });
  return py::make_tuple(to_array(std::move(tree.rows)), to_array(std::move(tree.parent)));
}

py::tuple descend(const Numbers& parent, std::size_t max_children, const Array<double>& distances) {
  if (distances.ndim() != 2 || distances.shape(1) != parent.size()) {
    throw std::invalid_argument("distances must have shape (rows, nodes)");
  }
  return to_tuple(run_job(1, {}, [&](Job& job) {
    return learned::descend(view(parent), max_children, view(distances), job);
  }));
}

void bind(py::module_& module) { module.def("select_tree", &select_tree).def("descend", &descend); }

const Area area("learned", &bind);

}  // namespace
}  // namespace hedgerow::bindings
