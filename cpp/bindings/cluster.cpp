// Neighbors, graphs and trees for semi-supervised learning. Each class keeps its arrays alive.
#include <algorithm>
#include <numeric>
#include <string>

#include "bindings/forest_arrays.hpp"
#include "cluster/agglomeration.hpp"
#include "cluster/average_linkage.hpp"
#include "cluster/clustering.hpp"
#include "cluster/diffusion.hpp"
#include "cluster/growing.hpp"
#include "cluster/inference.hpp"
#include "cluster/linking.hpp"
#include "cluster/neighbors.hpp"
#include "cluster/smoothing.hpp"
#include "cluster/suggestion.hpp"

namespace hedgerow::bindings {
namespace {

using cluster::Index;
using Table = py::array_t<double, py::array::c_style>;

void require(bool holds, const char* rule) {
  if (!holds) throw py::value_error(rule);
}

std::span<const Index> rows_below(const Array<Index>& rows, std::size_t count) {
  const auto is_row = [&](Index row) { return row >= 0 && std::cmp_less(row, count); };
  require(std::ranges::all_of(view(rows), is_row), "a row number is out of range");
  return view(rows);
}

std::size_t width_of(const py::array& table, std::size_t rows) {
  require(table.ndim() == 2 && std::cmp_equal(table.shape(0), rows), "a table has the wrong shape");
  return static_cast<std::size_t>(table.shape(1));
}

// Room for the merges of some trees.
struct Merges {
  Merges(std::size_t trees, std::size_t leaves)
      : children(std::vector<std::size_t>{trees, leaves - 1, 2}),
        heights(std::vector{trees, leaves - 1}) {}

  template <class Action>
  py::tuple fill(int threads, const py::handle& progress, const Action& action) {
    const auto pairs = writable(children);
    const auto levels = writable(heights);
    run_job(threads, progress, [&](Job& job) { action(pairs, levels, job); });
    return py::make_tuple(children, heights);
  }

  py::array_t<Index> children;
  py::array_t<double> heights;
};

struct Graph {
  Graph(Array<std::int64_t> starts, Array<Index> ends, Array<float> strengths)
      : offsets(std::move(starts)),
        neighbors(std::move(ends)),
        weights(std::move(strengths)),
        core{view(offsets), view(neighbors), view(weights)} {
    cluster::check_graph(core);
  }

  cluster::Embedding embedding(const Array<float>& values) const {
    require(width_of(values, core.size()) == cluster::kColumns, "points must have 32 columns");
    cluster::Embedding points(core.size());
    for (std::size_t row = 0; row < points.size(); ++row) {
      std::copy_n(values.data() + row * cluster::kColumns, cluster::kColumns, points[row].begin());
    }
    return points;
  }

  Array<std::int64_t> offsets;
  Array<Index> neighbors;
  Array<float> weights;
  cluster::Graph core;
};

// The graph of these lists, and each of its rows' number in them.
std::pair<py::array_t<Index>, Graph> link(const Array<double>& distances,
                                          const Array<Index>& neighbors, bool renumber,
                                          int threads) {
  const std::size_t rows = py::len(neighbors);
  const std::size_t count = width_of(neighbors, rows);
  require(width_of(distances, rows) == count, "each neighbor needs a distance");
  const cluster::NeighborLists lists{rows, count, rows_below(neighbors, rows), view(distances)};
  std::vector<Index> order(rows);
  std::iota(order.begin(), order.end(), 0);
  auto made = run_job(threads, {}, [&](Job& job) {
    return renumber ? build_local_graph(lists, order, job) : build_graph(lists, job);
  });
  return {to_array(std::move(order)),
          Graph(to_array(std::move(made.offsets)), to_array(std::move(made.neighbors)),
                to_array(std::move(made.weights)))};
}

void bind_graph(py::module_& module) {
  py::class_<Graph> graph(module, "Graph");
  graph.def(py::init<Array<std::int64_t>, Array<Index>, Array<float>>())
      .def_readonly("offsets", &Graph::offsets)
      .def_readonly("neighbors", &Graph::neighbors)
      .def_readonly("weights", &Graph::weights);
  graph.def("components", [](const Graph& g) {
    return to_array(run_job(1, {}, [&](Job& job) { return find_components(g.core, job); }));
  });
  module.def("link", &link);
  graph.def("diffuse", [](const Graph& g, const Array<float>& start, int steps) {
    Job job = make_job(1);
    std::vector<float> values;
    for (const auto& point : diffuse(g.core, g.embedding(start), steps, 1, job)) {
      values.insert(values.end(), point.begin(), point.end());
    }
    return to_array(std::move(values), {g.core.size(), cluster::kColumns});
  });
  graph.def("agglomerate", [](const Graph& g, const Array<float>& values) {
    cluster::Embedding points = g.embedding(values);
    return Merges(1, g.core.size()).fill(1, {}, [&](auto children, auto heights, Job& job) {
      agglomerate(g.core, std::move(points), children, heights, job);
    });
  });
  graph.def("grow_trees", [](const Graph& g, std::size_t trees, std::uint64_t seed, int threads,
                             const py::handle& progress) {
    const auto grow = [&](auto children, auto heights, Job& job) {
      grow_trees(g.core, trees, seed, children, heights, job);
    };
    return Merges(trees, g.core.size()).fill(threads, progress, grow);
  });
  graph.def("smooth", [](const Graph& g, Table& proba, const Array<Index>& pinned, int threads) {
    const std::size_t classes = width_of(proba, g.core.size());
    const std::span values(proba.mutable_data(), classes * g.core.size());
    const auto rows = rows_below(pinned, g.core.size());
    run_job(threads, {}, [&](Job& job) { smooth(g.core, rows, classes, values, job); });
  });
  module.def("even_out", [](Table& proba, const Array<Index>& pinned) {
    const std::size_t classes = width_of(proba, py::len(proba));
    const std::span values(proba.mutable_data(), classes * py::len(proba));
    const auto rows = rows_below(pinned, py::len(proba));
    require(classes > 0 && !rows.empty(), "there must be a label");
    run_job(1, {}, [&](Job& job) { cluster::even_out(rows, classes, values, job); });
  });
}

py::tuple as_arrays(Neighbors found, std::size_t rows) {
  const std::vector shape{rows, found.count};
  return py::make_tuple(
      to_array(std::move(found.distances), shape),
      to_array(std::vector<Index>(found.slots.begin(), found.slots.end()), shape));
}

void bind_points(py::module_& module) {
  module.def("nearest_others", [](const py::array& array, std::size_t count,
                                  const py::handle& metric_name, const Array<std::int64_t>& shuffle,
                                  std::uint64_t seed, int threads, const py::handle& progress) {
    const Rows table = to_rows(array);
    const Metric metric = to_metric(metric_name);
    auto found = run_job(threads, progress, [&](Job& job) {
      return cluster::nearest_others(table, count, metric, view(shuffle), seed, job);
    });
    const py::tuple lists = as_arrays(std::move(found.lists), table.count);
    return py::make_tuple(to_array(std::move(found.order)), lists[0], lists[1]);
  });
  module.def("nearest_entries", [](const py::object& table, std::size_t most, bool skips_self) {
    const Array<std::int64_t> offsets(table.attr("indptr")), columns(table.attr("indices"));
    const Array<double> values(table.attr("data"));
    Neighbors found = run_job(1, {}, [&](Job& job) {
      return cluster::nearest_entries({view(offsets), view(columns), view(values)}, most,
                                      skips_self, job);
    });
    return as_arrays(std::move(found), view(offsets).size() - 1);
  });
  module.def("average_linkage", [](const py::array& array, const py::handle& metric_name,
                                   int threads, const py::handle& progress) {
    const Rows table = to_rows(array);
    const Metric metric = to_metric(metric_name);
    require(table.count > 0 && table.count < bayes::kMaxNodes / 2, "too few or too many rows");
    const auto merge = [&](auto children, auto heights, Job& job) {
      const Points points = cluster::make_points(table, metric, job);
      cluster::average_linkage(points, table, children, heights, job);
    };
    return Merges(1, table.count).fill(threads, progress, merge);
  });
}

cluster::Ensemble to_ensemble(const Array<Index>& children, const Array<double>& heights) {
  return run_job(1, {}, [&, trees = py::len(heights)](Job& job) {
    return cluster::Ensemble(trees, view(children), view(heights), job);
  });
}

py::array suggest(const Array<Index>& children, const Array<double>& heights,
                  const Array<Index>& labeled, const Array<double>& weights,
                  const Array<double>& appeal, std::size_t count) {
  const cluster::Ensemble trees = to_ensemble(children, heights);
  const auto leaves = rows_below(labeled, trees.leaves());
  require(view(weights).size() == trees.leaves() && appeal.size() == weights.size(),
          "each leaf needs a weight and an appeal");
  return to_array(run_job(1, {}, [&](Job& job) {
    return suggest_leaves(trees, leaves, view(weights), view(appeal), count, job);
  }));
}

// The labeled rows, the class of each, and the number of classes.
using RowLabels = std::tuple<Array<std::int64_t>, Array<std::int64_t>, std::size_t>;

cluster::RowLabels to_labels(const RowLabels& given) {
  return {view(std::get<0>(given)), view(std::get<1>(given)), std::get<2>(given)};
}

// The binding keeps the graph, the points and the metric alive.
struct Clustering {
  Clustering(Array<Index> pairs, Array<double> levels, const Graph* graph,
             const std::optional<py::array>& points, const py::handle& metric,
             Array<std::int64_t> leaves, std::size_t n_neighbors)
      : children(std::move(pairs)),
        heights(std::move(levels)),
        trees(to_ensemble(children, heights)),
        leaf_of_row(std::move(leaves)),
        core(run_job(1, {},
                     [&, rows = points ? std::optional(to_rows(*points)) : std::nullopt,
                      kind = points ? to_metric(metric) : Metric()](Job& job) {
                       return cluster::Clustering(trees, graph != nullptr ? &graph->core : nullptr,
                                                  rows, kind, view(leaf_of_row), n_neighbors, job);
                     })) {}

  Array<Index> children;
  Array<double> heights;
  cluster::Ensemble trees;
  Array<std::int64_t> leaf_of_row;
  cluster::Clustering core;
};

void bind_clustering(py::module_& module) {
  py::class_<Clustering> all(module, "Clustering");
  all.def(py::init<Array<Index>, Array<double>, const Graph*, const std::optional<py::array>&,
                   const py::handle&, Array<std::int64_t>, std::size_t>(),
          py::keep_alive<1, 4>(), py::keep_alive<1, 5>(), py::keep_alive<1, 6>());
  all.def("estimate_rate", [](const Clustering& c, const RowLabels& labels) {
    return run_job(1, {}, [&](Job& job) {
      return estimate_rate(c.trees, c.core.leaf_labels(to_labels(labels)), job);
    });
  });
  all.def("solve", [](const Clustering& c, const RowLabels& labels, std::optional<double> rate,
                      bool uses_centers, int threads) {
    Table proba({c.core.leaves(), std::get<2>(labels)});
    const std::span out(proba.mutable_data(), static_cast<std::size_t>(proba.size()));
    run_job(threads, {},
            [&](Job& job) { c.core.solve(to_labels(labels), rate, uses_centers, out, job); });
    return proba;
  });
  all.def("support", [](const Clustering& c, const RowLabels& labels, double rate, int threads) {
    return to_array(run_job(
        threads, {}, [&](Job& job) { return c.core.support(to_labels(labels), rate, job); }));
  });
  all.def("suggest", [](const Clustering& c, const RowLabels& labels, const Array<double>& proba,
                        std::size_t count) {
    require(width_of(proba, c.core.leaves()) == std::get<2>(labels), "there are other classes");
    return to_array(run_job(1, {}, [&](Job& job) {
      return c.core.suggest(to_labels(labels), view(proba), count, job);
    }));
  });
  all.def("neighbors", [](const Clustering& c, const py::array& points, int threads) {
    const Rows queries = to_rows(points);
    const auto search = [&](Job& job) { return c.core.neighbors(queries, job); };
    return as_arrays(run_job(threads, {}, search), queries.count);
  });
  all.def("blend", [](const Clustering& c, const Array<double>& distances,
                      const Array<Index>& leaves, const Array<double>& proba) {
    const std::size_t count = width_of(leaves, py::len(distances));
    require(count > 0 && leaves.size() == distances.size(), "each neighbor needs a distance");
    const std::size_t classes = width_of(proba, c.core.leaves());
    require(classes > 0, "there must be a label");
    const auto slots = rows_below(leaves, c.core.leaves());
    const auto gaps = view(distances);
    const Neighbors near{count, {slots.begin(), slots.end()}, {gaps.begin(), gaps.end()}};
    Table means({py::len(distances), classes});
    const std::span out(means.mutable_data(), static_cast<std::size_t>(means.size()));
    run_job(1, {}, [&](Job& job) { cluster::blend(near, view(proba), classes, out, job); });
    return means;
  });
}

void bind(py::module_& module) {
  module.attr("MAX_CLASSES") = bayes::kMaxClasses;
  bind_graph(module);
  bind_points(module);
  module.def("suggest_leaves", &suggest);
  bind_clustering(module);
}

const Area area("cluster", &bind);

}  // namespace
}  // namespace hedgerow::bindings
