// Training a learned tree: scaling its input, choosing its nodes, and descending it by the loss's
// distances.

#include <cstdint>
#include <cstring>
#include <stdexcept>

#include "bindings/forest_arrays.hpp"
#include "learned/final_trees.hpp"
#include "learned/scaling.hpp"
#include "learned/scores.hpp"
#include "learned/sketch.hpp"
#include "learned/walk.hpp"

namespace hedgerow::bindings {
namespace {

using learned::ColumnMoments;
using learned::LabeledPoints;
using learned::TreeNodes;
using Numbers = Array<std::int64_t>;
using Floats = Array<float>;

template <class T>
std::vector<T> copy_of(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

LabeledPoints labeled(const Floats& points, const Numbers& labels) {
  if (points.ndim() != 2 || points.shape(1) == 0) {
    throw std::invalid_argument("points must have shape (rows, columns)");
  }
  return {view(points), view(labels), static_cast<std::size_t>(points.shape(1))};
}

py::tuple to_pair(TreeNodes tree) {
  return py::make_tuple(to_array(std::move(tree.rows)), to_array(std::move(tree.parent)));
}

py::tuple grow_tree(const Floats& points, const Numbers& labels, const Numbers& rows,
                    const Numbers& parent, std::size_t max_nodes, std::size_t min_gain) {
  const LabeledPoints sample = labeled(points, labels);
  TreeNodes tree{copy_of(rows), copy_of(parent)};
  run_job(1, {}, [&](Job& job) {
    if (tree.rows.empty()) tree = learned::central_rows(sample, job);
    learned::grow(sample, tree, {max_nodes, min_gain}, job);
  });
  return to_pair(std::move(tree));
}

py::tuple select_tree(const Floats& points, const Numbers& labels, std::size_t max_nodes,
                      double min_gain) {
  const LabeledPoints sample = labeled(points, labels);
  return to_pair(run_job(
      1, {}, [&](Job& job) { return learned::select(sample, {}, max_nodes, min_gain, job); }));
}

py::tuple insert_tree(const Floats& points, const Numbers& labels, std::size_t max_nodes,
                      std::size_t count) {
  const LabeledPoints sample = labeled(points, labels);
  return to_pair(
      run_job(1, {}, [&](Job& job) { return learned::insert(sample, max_nodes, count, job); }));
}

// The rows that some tree holds, and the trees over those.
py::tuple final_trees(const Floats& points, const Numbers& labels, const Numbers& trained,
                      const std::vector<Numbers>& samples, bool is_inserted, std::size_t count,
                      std::size_t max_nodes, double min_gain, int threads) {
  const LabeledPoints pool = labeled(points, labels);
  std::vector<std::vector<std::int64_t>> positions(samples.size());
  std::ranges::transform(samples, positions.begin(), &copy_of<std::int64_t>);
  std::vector<TreeNodes> trees = run_job(threads, {}, [&](Job& job) {
    const learned::FinalRules rules{is_inserted, count, max_nodes, min_gain};
    return learned::final_trees(pool, view(trained), positions, rules, job);
  });
  std::vector<Slot> rows = learned::number_examples(trees);
  py::list pairs;
  for (TreeNodes& tree : trees) pairs.append(to_pair(std::move(tree)));
  return py::make_tuple(to_array(std::move(rows)), pairs);
}

double tree_error(const Floats& points, const Numbers& labels, const Floats& node_points,
                  const Numbers& node_labels, const Numbers& parent) {
  const LabeledPoints sample = labeled(points, labels), nodes = labeled(node_points, node_labels);
  return run_job(1, {},
                 [&](Job& job) { return learned::tree_error(sample, nodes, view(parent), job); });
}

double fit_temperature(const Floats& points, const Numbers& labels, const Floats& node_points,
                       const Numbers& node_labels) {
  const LabeledPoints sample = labeled(points, labels), nodes = labeled(node_points, node_labels);
  return run_job(1, {}, [&](Job& job) { return learned::fit_temperature(sample, nodes, job); });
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

// In Python, the moments are a table with a row for each column.
constexpr std::size_t kMoments = sizeof(ColumnMoments) / sizeof(double);

py::array to_table(const std::vector<ColumnMoments>& columns) {
  py::array_t<double> table(std::vector{columns.size(), kMoments});
  if (columns.empty()) return table;
  std::memcpy(table.mutable_data(), columns.data(), columns.size() * sizeof(ColumnMoments));
  return table;
}

std::vector<ColumnMoments> to_moments(const Array<double>& table) {
  if (table.ndim() != 2 || table.shape(1) != kMoments) {
    throw std::invalid_argument("the moments must be those that column_moments gave");
  }
  std::vector<ColumnMoments> columns(py::len(table));
  if (columns.empty()) return columns;
  std::memcpy(columns.data(), table.data(), columns.size() * sizeof(ColumnMoments));
  return columns;
}

py::array column_moments(const py::array& array) {
  const Rows rows = to_rows(array);
  return to_table(run_job(1, {}, [&](Job& job) { return learned::column_moments(rows, job); }));
}

// It takes the parts one at a time. A table of no columns stands for no rows.
py::array pool_moments(const py::iterable& parts) {
  std::vector<ColumnMoments> columns;
  for (const py::handle part : parts) {
    const std::vector<ColumnMoments> more = to_moments(part.cast<Array<double>>());
    if (columns.empty()) {
      columns = more;
    } else if (!more.empty()) {
      for (std::size_t k = 0; k < columns.size(); ++k) columns[k] = columns[k].pooled(more.at(k));
    }
  }
  return to_table(columns);
}

py::tuple input_scaling(const Array<double>& moments) {
  auto [center, gain, bounds] = learned::input_scaling(to_moments(moments));
  const std::vector<std::size_t> pairs{2, gain.size()};
  py::object limits = py::none();
  if (!bounds.empty()) limits = to_array(std::move(bounds), pairs);
  return py::make_tuple(to_array(std::move(center), pairs), to_array(std::move(gain)), limits);
}

py::tuple sketch_scaling(const py::array& array) {
  const Rows rows = to_rows(array);
  auto [center, weights] =
      run_job(1, {}, [&](Job& job) { return learned::Sketcher::scaled_by(rows, job); });
  return py::make_tuple(to_array(std::move(center)), to_array(std::move(weights)));
}

py::array sketch(const py::array& array, const Floats& center, const Floats& weights) {
  const Rows rows = to_rows(array);
  const learned::Sketcher sketcher{copy_of(center), copy_of(weights)};
  return to_array(run_job(1, {}, [&](Job& job) { return sketcher(rows, job); }),
                  {rows.count, learned::kSketchWidth});
}

double copy_radius(const Floats& sketches) {
  return run_job(1, {}, [&](Job& job) { return learned::copy_radius(view(sketches), job); });
}

void bind(py::module_& module) {
  module.def("grow_tree", &grow_tree).def("select_tree", &select_tree);
  module.def("insert_tree", &insert_tree).def("final_trees", &final_trees);
  module.def("tree_error", &tree_error).def("fit_temperature", &fit_temperature);
  module.def("descend", &descend).def("path_masks", &path_masks);
  module.def("column_moments", &column_moments).def("pool_moments", &pool_moments);
  module.def("input_scaling", &input_scaling).def("sketch_scaling", &sketch_scaling);
  module.def("sketch", &sketch).def("copy_radius", &copy_radius);
  module.attr("SKETCH_WIDTH") = learned::kSketchWidth;
  module.attr("RADIUS_ROWS") = learned::kRadiusRows;
}

const Area area("learned", &bind);

}  // namespace
}  // namespace hedgerow::bindings
