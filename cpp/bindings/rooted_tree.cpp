#include <pybind11/stl.h>

#include <algorithm>
#include <string_view>
#include <tuple>

#include "bayes/clades.hpp"
#include "bayes/linkage.hpp"
#include "bayes/newick.hpp"
#include "bayes/tree_file.hpp"
#include "bayes/writing.hpp"
#include "bindings/common.hpp"

namespace hedgerow::bindings {
namespace {

using bayes::NodeId;
using bayes::NodeNames;
using bayes::RootedTree;

// A read-only view that keeps the tree alive.
template <auto kMember>
py::array view_of(const py::object& self) {
  const auto values = (self.cast<const RootedTree&>().*kMember)();
  py::array array(static_cast<py::ssize_t>(values.size()), values.data(), self);
  array.attr("setflags")(false);
  return array;
}

// Lasts as long as `text`.
std::string_view utf8_of(py::handle text) {
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (data == nullptr) throw py::error_already_set();
  return {data, static_cast<std::size_t>(size)};
}

bayes::Names to_names(const py::list& names, Job& job) {
  Pacer pacer(job);
  bayes::Names stored;
  NodeId node = 0;
  for (const py::handle name : names) {
    pacer.step();
    stored.set(node++, utf8_of(name));
  }
  return stored;
}

RootedTree make_tree(const Array<NodeId>& parent, const Array<double>& lengths,
                     const py::list& names) {
  Job job = make_job(1);
  bayes::Names stored = to_names(names, job);
  const py::gil_scoped_release release;
  return {Column<NodeId>(view(parent)), Column<double>(view(lengths)), std::move(stored), job};
}

RootedTree with_lengths(const RootedTree& tree, const Array<double>& lengths) {
  return run_job(1, {},
                 [&](Job& job) { return tree.with_lengths(Column<double>(view(lengths)), job); });
}

template <class NameOf>
py::list list_names(const Array<NodeId>& nodes, const NameOf& name_of) {
  Job job = make_job(1);
  Pacer pacer(job);
  py::list names;
  for (const NodeId node : view(nodes)) {
    pacer.step();
    const auto name = name_of(node);
    names.append(name.empty() ? py::str() : py::str(name.data(), name.size()));
  }
  return names;
}

py::list names_of(const RootedTree& tree, const Array<NodeId>& nodes) {
  return list_names(nodes, [&](NodeId node) { return tree.names()[node]; });
}

// `name_of(i)` gives each of `count` names.
template <class Index, class NameOf>
py::array_t<NodeId> find_all(const Index& tree, std::size_t count, const NameOf& name_of) {
  constexpr std::size_t kBlock = 4096;
  Job job = make_job(1);
  std::vector<NodeId> nodes(count);
  std::vector<std::string_view> wanted;
  for (std::size_t first = 0; first < count; first += kBlock) {
    job.checkpoint();
    wanted.resize(std::min(kBlock, count - first));
    for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] = name_of(first + i);
    tree.find(wanted, std::span(nodes).subspan(first, wanted.size()));
  }
  return to_array(std::move(nodes));
}

template <class Index>
py::array_t<NodeId> find(const Index& tree, const py::list& names) {
  return find_all(tree, names.size(), [&](std::size_t i) { return utf8_of(names[i]); });
}

std::string to_newick(const RootedTree& tree) {
  return run_job(1, {}, [&](Job& job) { return bayes::write_newick(tree, job); });
}

NodeId common_ancestor(const RootedTree& tree, const Array<NodeId>& nodes) {
  return run_job(1, {}, [&](Job& job) { return bayes::common_ancestor(tree, view(nodes), job); });
}

NodeNames make_names(const RootedTree& tree, bool from_text) {
  return run_job(1, {}, [&](Job& job) { return NodeNames(tree, from_text, job); });
}

// The members of `TraitAnswers`, and of `TreeNotes`.
using Trait =
    std::tuple<std::string, std::vector<std::string>, Array<bayes::ClassId>, Array<double>>;
using Notes = std::tuple<double, std::optional<double>, std::string>;

py::bytes write_answers(const NodeNames& names, Notes given, const std::vector<Trait>& traits,
                        const Array<double>& support, const std::string& kind) {
  using bayes::Format;
  const Format format = kind == "nexus" ? Format::kNexus
                        : kind == "nhx" ? Format::kNhx
                                        : Format::kAuspice;
  const bayes::TreeNotes notes{std::get<0>(given), std::get<1>(given),
                               std::move(std::get<2>(given))};
  bayes::TreeAnswers answers{{}, view(support)};
  for (const auto& [name, classes, predicted, values] : traits) {
    answers.traits.push_back({name, classes, view(predicted), view(values)});
  }
  return run_job(1, {}, [&](Job& job) {
    return bayes::write_answers(names, notes, answers, format, HEDGEROW_VERSION, job);
  });
}

std::pair<std::vector<RootedTree>, py::list> read_trees(const Array<std::uint8_t>& text,
                                                        std::size_t wanted) {
  const auto bytes = view(text);
  std::vector<bayes::TreeNotes> notes;
  std::vector<RootedTree> trees = run_job(1, {}, [&](Job& job) {
    return bayes::read_trees({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, wanted,
                             job, &notes);
  });
  py::list listed;
  for (bayes::TreeNotes& own : notes) {
    listed.append(py::make_tuple(own.weight, own.root_length, std::exchange(own.comments, {})));
  }
  return {std::move(trees), std::move(listed)};
}

py::tuple read_linkage(const Array<double>& matrix) {
  const py::ssize_t nodes = matrix.size() / 4 * 2 + 1;
  py::array_t<NodeId> parent(nodes);
  py::array_t<double> lengths(nodes);
  const auto out = std::pair(writable(parent), writable(lengths));
  run_job(1, {}, [&](Job& job) { bayes::read_linkage(view(matrix), out.first, out.second, job); });
  return py::make_tuple(parent, lengths);
}

void bind(py::module_& module) {
  module.attr("MAX_NODES") = bayes::kMaxNodes;
  module.attr("MAX_TREES") = bayes::kMaxTrees;
  module.attr("AMBIGUOUS") = bayes::NameIndex::kAmbiguous;

  py::class_<bayes::LengthSummary>(module, "LengthSummary")
      .def_readonly("missing", &bayes::LengthSummary::missing)
      .def_readonly("negative", &bayes::LengthSummary::negative)
      .def_readonly("first_missing", &bayes::LengthSummary::first_missing)
      .def_readonly("most_negative", &bayes::LengthSummary::most_negative);

  py::class_<RootedTree>(module, "Tree")
      .def(py::init(&make_tree))
      .def("__len__", &RootedTree::size)
      .def_property_readonly("root", &RootedTree::root)
      .def_property_readonly("parent", &view_of<&RootedTree::parent>)
      .def_property_readonly("lengths", &view_of<&RootedTree::lengths>)
      .def_property_readonly("leaves", &view_of<&RootedTree::leaves>)
      .def_property_readonly("summary", &RootedTree::summary)
      .def_property_readonly("nbytes", &RootedTree::bytes)
      .def_property_readonly("named", [](const RootedTree& tree) { return !tree.names().empty(); })
      .def("describe", &RootedTree::describe)
      .def("names_of", &names_of)
      .def("find", &find<RootedTree>)
      .def("with_lengths", &with_lengths)
      .def("common_ancestor", &common_ancestor)
      .def("to_newick", &to_newick);

  py::class_<NodeNames>(module, "NodeNames")
      .def(py::init(&make_names), py::keep_alive<1, 2>())
      .def("of", [](const NodeNames& self,
                    const Array<NodeId>& nodes) { return list_names(nodes, self); })
      .def("find", &find<NodeNames>)
      .def("write", &write_answers);

  module.def("read_trees", &read_trees).def("read_linkage", &read_linkage);
}

const Area area("rooted_tree", &bind);

}  // namespace
}  // namespace hedgerow::bindings
