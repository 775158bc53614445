// Choosing a learned tree's nodes, and descending it by the loss's distances.

#include <cstdint>
#include <stdexcept>

#include "bindings/forest_arrays.hpp"
#include "learned/scores.hpp"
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

Paths find_paths(const Numbers& parent, std::size_t max_children, const Array<double>& distances) {
  if (distances.ndim() != 2 || distances.shape(1) != parent.size()) {
    throw std::invalid_argument("distances must have shape (rows, nodes)");
  }
  return run_job(1, {}, [&](Job& job) {
    return learned::descend(view(parent), max_children, view(distances), job);
  });
}

py::tuple descend(const Numbers& parent, std::size_t max_children, const Array<double>& distances) {
  return to_tuple(find_paths(parent, max_children, distances));
}

py::array path_masks(const Numbers& parent, std::size_t max_children,
                     const Array<double>& distances) {
  const Paths paths = find_paths(parent, max_children, distances);
  py::array_t<bool> masks(std::vector<std::size_t>{3, py::len(parent), py::len(distances)});
  learned::mark_paths(paths, py::len(parent), writable(masks));
  return masks;
}

py::array class_distances(const Array<float>& queries, const Array<float>& points,
                          const Numbers& labels, std::size_t classes) {
  if (queries.ndim() != 2) throw std::invalid_argument("queries must have shape (rows, columns)");
  const learned::LabeledPoints nodes{view(points), view(labels),
                                     static_cast<std::size_t>(queries.shape(1))};
  py::array_t<double> table(std::vector{py::len(queries), classes});
  const auto out = writable(table);
  run_job(1, {},
          [&](Job& job) { learned::class_distances(view(queries), nodes, classes, out, job); });
  return table;
}

void bind(py::module_& module) {
  module.def("select_tree", &select_tree).def("descend", &descend).def("path_masks", &path_masks);
  module.def("class_distances", &class_distances);
}

const Area area("learned", &bind);

}  // namespace
}  // namespace hedgerow::bindings
