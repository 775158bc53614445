// Sums over a tree that is given by its parents, and the part of it that fits in a picture.
#include "bayes/folding.hpp"

#include <pybind11/stl.h>

#include "bindings/common.hpp"

namespace hedgerow::bindings {
namespace {

using bayes::Mark;
using bayes::NodeId;

struct Hierarchy {
  explicit Hierarchy(const Array<NodeId>& parent)
      : tree(run_job(1, {}, [nodes = view(parent)](Job& job) {
          return bayes::RootedTree(nodes, std::vector<double>(nodes.size()), job);
        })) {}

  bayes::RootedTree tree;
};

template <auto kSum>
py::array sums(const Hierarchy& self, const Array<double>& values) {
  return to_array(run_job(1, {}, [&](Job& job) { return kSum(self.tree, view(values), job); }));
}

py::tuple fold(const Hierarchy& self, const Array<double>& priority, std::size_t lanes,
               std::size_t levels, std::size_t nodes, const Array<NodeId>& path) {
  bayes::Folding found = run_job(1, {}, [&](Job& job) {
    return bayes::fold(self.tree, view(priority), {lanes, levels, nodes}, view(path), job);
  });
  return py::make_tuple(found.marks, to_array(std::move(found.mark_of)));
}

void bind(py::module_& module) {
  py::class_<Mark>(module, "Mark")
      .def_readonly("node", &Mark::node)
      .def_readonly("above", &Mark::above)
      .def_readonly("level", &Mark::level)
      .def_readonly("hidden", &Mark::hidden)
      .def_readonly("lane", &Mark::lane);
  py::class_<Hierarchy>(module, "Hierarchy")
      .def(py::init<Array<NodeId>>())
      .def("sum_below", &sums<bayes::sum_below>)
      .def("sum_above", &sums<bayes::sum_above>)
      .def("fold", &fold);
}

const Area area("folding", &bind);

}  // namespace
}  // namespace hedgerow::bindings
