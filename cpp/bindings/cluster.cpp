// Neighbors, graphs and trees for semi-supervised learning. Each class keeps its arrays alive.
#include <algorithm>
#include <string>

#include "bindings/forest_arrays.hpp"
#include "cluster/agglomeration.hpp"
#include "cluster/average_linkage.hpp"
#include "cluster/centers.hpp"
#include "cluster/diffusion.hpp"
#include "cluster/growing.hpp"
#include "cluster/inference.hpp"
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

Graph build_graph(const Array<double>& distances, const Array<Index>& neighbors) {
  const std::size_t rows = py::len(neighbors);
  const std::size_t count = width_of(neighbors, rows);
  require(width_of(distances, rows) == count, "each neighbor needs a distance");
  const cluster::NeighborLists lists{rows, count, rows_below(neighbors, rows), view(distances)};
  auto made = run_job(1, {}, [&](Job& job) { return cluster::build_graph(lists, job); });
  return {to_array(std::move(made.offsets)), to_array(std::move(made.neighbors)),
          to_array(std::move(made.weights))};
}

void bind_graph(py::module_& module) {
  py::class_<Graph> graph(module, "Graph");
  graph.def(py::init<Array<std::int64_t>, Array<Index>, Array<float>>())
      .def_static("from_neighbors", &build_graph)
      .def_readonly("offsets", &Graph::offsets)
      .def_readonly("neighbors", &Graph::neighbors)
      .def_readonly("weights", &Graph::weights);
  graph.def("components", [](const Graph& g) {
    return to_array(run_job(1, {}, [&](Job& job) { return find_components(g.core, job); }));
  });
  graph.def("local_order", [](const Graph& g, int threads) {
    return to_array(run_job(threads, {}, [&](Job& job) { return local_order(g.core, job); }));
  });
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

struct PointSet {
  PointSet(py::array values, py::object function)
      : array(std::move(values)),
        metric(std::move(function)),
        table(to_rows(array)),
        points(run_job(1, {}, [&, kind = to_metric(metric)](Job& job) {
          return cluster::make_points(table, kind, job);
        })) {
    require(table.count > 0 && table.count < bayes::kMaxNodes / 2, "too few or too many rows");
  }

  py::array array;
  py::object metric;
  Rows table;
  Points points;
};

py::tuple as_arrays(Neighbors found) {
  const std::vector shape{found.slots.size() / found.count, found.count};
  return py::make_tuple(
      to_array(std::move(found.distances), shape),
      to_array(std::vector<Index>(found.slots.begin(), found.slots.end()), shape));
}

void bind_points(py::module_& module) {
  py::class_<PointSet> points(module, "Points");
  points.def(py::init<py::array, py::object>());
  points.def("refine", [](const PointSet& p, const Array<Index>& guess, int threads) {
    const std::size_t count = width_of(guess, p.table.count);
    const auto rows = rows_below(guess, p.table.count);
    require(count > 0, "there must be a guess");
    return as_arrays(run_job(threads, {}, [&](Job& job) {
      return cluster::refine_neighbors(p.points, p.table, rows, count, job);
    }));
  });
  points.def("search", [](const PointSet& p, const py::array& queries, std::size_t count,
                          const Array<Index>& starts, const Graph* graph, int threads) {
    const Rows rows = to_rows(queries);
    const auto first = rows_below(starts, p.table.count);
    const std::vector<Slot> slots(first.begin(), first.end());
    require(count > 0 && count <= slots.size(), "there are too few starts");
    require(graph == nullptr || graph->core.size() == p.table.count, "the graph has other rows");
    return as_arrays(run_job(threads, {}, [&](Job& job) {
      return search_graph(p.points, graph != nullptr ? &graph->core : nullptr, slots, rows, count,
                          job);
    }));
  });
  points.def("average_linkage", [](const PointSet& p, int threads, const py::handle& progress) {
    const auto link = [&](auto children, auto heights, Job& job) {
      cluster::average_linkage(p.points, p.table, children, heights, job);
    };
    return Merges(1, p.table.count).fill(threads, progress, link);
  });
}

struct Trees {
  Trees(Array<Index> pairs, Array<double> levels)
      : children(std::move(pairs)),
        heights(std::move(levels)),
        core(run_job(1, {}, [&, trees = py::len(heights)](Job& job) {
          return cluster::Ensemble(trees, view(children), view(heights), job);
        })) {}

  bayes::Labels labels(const Array<Index>& leaves, const Array<Index>& known,
                       std::size_t classes) const {
    require(leaves.size() == known.size() && leaves.size() > 0, "each label needs a leaf");
    const auto nodes = rows_below(leaves, core.leaves());
    require(std::ranges::adjacent_find(nodes, std::greater_equal()) == nodes.end(),
            "labeled leaves must ascend");
    bayes::Labels made(classes);
    for (std::size_t i = 0; i < nodes.size(); ++i) made.add(nodes[i], known.data()[i]);
    return made;
  }

  Array<Index> children;
  Array<double> heights;
  cluster::Ensemble core;
};

Table shares(const Trees& trees, const Array<Index>& leaves, const Array<Index>& known,
             std::size_t classes, std::optional<double> rate, int threads) {
  const bayes::Labels labels = trees.labels(leaves, known, classes);
  Table result({trees.core.leaves(), classes});
  const std::span out(result.mutable_data(), static_cast<std::size_t>(result.size()));
  run_job(threads, {}, [&](Job& job) {
    if (rate) {
      average_posteriors(trees.core, labels, *rate, out, job);
    } else {
      average_votes(trees.core, labels, out, job);
    }
  });
  return result;
}

void lean(const Trees& trees, const Array<Index>& leaves, const Array<Index>& known, Table& proba,
          const Graph& graph, const py::array& points, const Array<double>& typicality,
          int threads) {
  const std::size_t count = trees.core.leaves();
  const bayes::Labels labels = trees.labels(leaves, known, width_of(proba, count));
  const Rows rows = to_rows(points);
  require(graph.core.size() == count && rows.count == count && view(typicality).size() == count,
          "each leaf needs a point, its edges and its typicality");
  const std::span values(proba.mutable_data(), count * labels.n_classes());
  run_job(threads, {}, [&](Job& job) {
    lean_to_centers(graph.core, rows, view(typicality), labels, values, job);
  });
}

void bind_trees(py::module_& module) {
  py::class_<Trees> trees(module, "Trees");
  trees.def(py::init<Array<Index>, Array<double>>())
      .def_readonly("children", &Trees::children)
      .def_readonly("heights", &Trees::heights)
      .def("shares", &shares)
      .def("lean_to_centers", &lean);
  trees.def("estimate_rate", [](const Trees& t, const Array<Index>& leaves,
                                const Array<Index>& known, std::size_t classes) {
    const bayes::Labels labels = t.labels(leaves, known, classes);
    return run_job(1, {}, [&](Job& job) { return estimate_rate(t.core, labels, job); });
  });
  trees.def("support", [](const Trees& t, const Array<Index>& leaves, const Array<Index>& known,
                          std::size_t classes, double rate, int threads) {
    const bayes::Labels labels = t.labels(leaves, known, classes);
    return to_array(
        run_job(threads, {}, [&](Job& job) { return label_support(t.core, labels, rate, job); }));
  });
  trees.def("suggest", [](const Trees& t, const Array<Index>& labeled, const Array<double>& weights,
                          const Array<double>& appeal, std::size_t count) {
    const auto leaves = rows_below(labeled, t.core.leaves());
    require(view(weights).size() == t.core.leaves() && appeal.size() == weights.size(),
            "each leaf needs a weight and an appeal");
    return to_array(run_job(1, {}, [&](Job& job) {
      return suggest_leaves(t.core, leaves, view(weights), view(appeal), count, job);
    }));
  });
}

void bind(py::module_& module) {
  module.attr("MAX_CLASSES") = bayes::kMaxClasses;
  bind_graph(module);
  bind_points(module);
  bind_trees(module);
}

const Area area("cluster", &bind);

}  // namespace
}  // namespace hedgerow::bindings
