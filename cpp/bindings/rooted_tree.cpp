#include "bindings/rooted_tree.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <tuple>

#include "bayes/clades.hpp"
#include "bayes/linkage.hpp"
#include "bayes/newick.hpp"
#include "bayes/tree_file.hpp"
#include "bayes/writing.hpp"
#include "bindings/labels.hpp"

namespace hedgerow::bindings {
namespace {

using bayes::NodeId;
using bayes::NodeNames;
using bayes::RootedTree;

// The members of `TreeNotes`.
using Notes = std::tuple<double, std::optional<double>, std::string>;

template <class... Values>
[[noreturn]] void refuse(const char* format, const Values&... values) {
  throw py::value_error(std::string(py::str(format).format(values...)));
}

// A read-only view that keeps the tree alive.
template <auto kMember>
py::array view_of(const py::object& self) {
  const auto values = (self.cast<const PyTree&>().tree.*kMember)();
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

// The tree would check the numbers too, but narrowing them could hide a wrong one.
template <class Number>
Column<NodeId> narrowed(const py::array& parent) {
  const auto numbers = parent.cast<Array<Number>>();
  Column<NodeId> nodes(view(numbers).size());
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const auto above = static_cast<double>(view(numbers)[node]);
    if (!(above >= -1 && above < static_cast<double>(nodes.size()) && above == std::floor(above))) {
      refuse("parent must hold -1 or node numbers below {}, got {} at {}", nodes.size(),
             parent.attr("item")(node), node);
    }
    nodes[node] = static_cast<NodeId>(above);
  }
  return nodes;
}

Column<NodeId> to_parents(const py::array& parent) {
  if (parent.ndim() != 1) {
    refuse("parent must have one dimension, got shape {}", parent.attr("shape"));
  }
  if (parent.size() == 0 || std::cmp_greater(parent.size(), bayes::kMaxNodes)) {
    refuse("parent must describe 1 to {:,} nodes, got {:,}", bayes::kMaxNodes, parent.size());
  }
  if (py::isinstance<py::array_t<NodeId>>(parent)) {
    return Column<NodeId>(view(parent.cast<Array<NodeId>>()));
  }
  return parent.dtype().kind() == 'i' ? narrowed<std::int64_t>(parent) : narrowed<double>(parent);
}

// From one for each node, or one for all.
Column<double> to_lengths(const py::array& lengths, std::size_t nodes) {
  if (lengths.ndim() == 0) return Column<double>(nodes, lengths.attr("item")().cast<double>());
  if (lengths.ndim() != 1 || std::cmp_not_equal(lengths.size(), nodes)) {
    refuse("lengths must have one entry for each of the {} nodes, got shape {}", nodes,
           lengths.attr("shape"));
  }
  return Column<double>(view(lengths.cast<Array<double>>()));
}

py::str text_of(py::handle name) {
  if (py::isinstance<py::bytes>(name)) return name.attr("decode")();
  return !PyUnicode_CheckExact(name.ptr()) && is_missing(name) ? py::str() : py::str(name);
}

// From one for each node, or for each leaf.
bayes::Names to_names(const py::list& names, std::span<const NodeId> parent, Job& job) {
  std::vector<bool> is_named(parent.size(), true);
  if (names.size() != parent.size()) {
    for (const NodeId above : parent) {
      if (above >= 0 && std::cmp_less(above, parent.size())) is_named[above] = false;
    }
    const auto leaves = std::count(is_named.begin(), is_named.end(), true);
    if (std::cmp_not_equal(leaves, names.size())) {
      refuse(
          "names must have one entry for each of the {} nodes, or for each of the {} leaves, "
          "got {}",
          parent.size(), leaves, names.size());
    }
  }
  Pacer pacer(job);
  bayes::Names stored;
  for (std::size_t node = 0, next = 0; node < parent.size(); ++node) {
    pacer.step();
    if (is_named[node]) stored.set(static_cast<NodeId>(node), utf8_of(text_of(names[next++])));
  }
  return stored;
}

PyTree make_tree(const py::array& parent, const py::array& lengths,
                 const std::optional<py::list>& names, std::optional<Notes> given) {
  Job job = make_job(1);
  Column<NodeId> parents = to_parents(parent);
  Column<double> branches = to_lengths(lengths, parents.size());
  bayes::Names stored = names ? to_names(*names, parents, job) : bayes::Names();
  std::optional<bayes::TreeNotes> notes;
  if (given) notes = {std::get<0>(*given), std::get<1>(*given), std::move(std::get<2>(*given))};
  const py::gil_scoped_release release;
  return {{std::move(parents), std::move(branches), std::move(stored), job}, std::move(notes)};
}

PyTree with_lengths(const PyTree& self, const py::array& lengths) {
  Column<double> branches = to_lengths(lengths, self.tree.size());
  const auto make = [&](Job& job) { return self.tree.with_lengths(std::move(branches), job); };
  return {run_job(1, {}, make), self.notes};
}

// Nothing if they are usable as they are.
std::optional<PyTree> with_usable_lengths(const PyTree& self, bool clamps,
                                          std::optional<double> fill) {
  if (self.tree.summary().missing == 0 && self.tree.summary().negative == 0) return {};
  const auto make = [&](Job& job) { return self.tree.with_usable_lengths(clamps, fill, job); };
  return PyTree{run_job(1, {}, make), self.notes};
}

std::optional<Notes> notes_of(const PyTree& self) {
  if (!self.notes) return {};
  return Notes(self.notes->weight, self.notes->root_length, self.notes->comments);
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

py::list names_of(const PyTree& self, const Array<NodeId>& nodes) {
  return list_names(nodes, [&](NodeId node) { return self.tree.names()[node]; });
}

// Among the names that results show. Each key counts as its `str`, since a table reader turns names
// such as 17 into numbers.
py::array_t<NodeId> find(const PyTree& self, const py::list& keys) {
  constexpr std::size_t kBlock = 4096;
  Job job = make_job(1);
  std::vector<NodeId> nodes(keys.size());
  for (std::size_t first = 0; first < nodes.size(); first += kBlock) {
    job.checkpoint();
    std::vector<py::str> texts;
    std::vector<std::string_view> wanted(std::min(kBlock, nodes.size() - first));
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      wanted[i] = utf8_of(texts.emplace_back(py::handle(keys[first + i])));
    }
    self.shown().find(wanted, std::span(nodes).subspan(first, wanted.size()));
  }
  return to_array(std::move(nodes));
}

// As `find`, but a support value is found too.
NodeId index_of(const PyTree& self, std::string_view name) {
  NodeId node = bayes::kNoNode;
  self.tree.find({&name, 1}, {&node, 1});
  if (node == bayes::kNoNode) self.shown().find({&name, 1}, {&node, 1});
  return node;
}

std::string to_newick(const PyTree& self) {
  return run_job(1, {}, [&](Job& job) { return bayes::write_newick(self.tree, job); });
}

NodeId common_ancestor(const PyTree& self, const Array<NodeId>& nodes) {
  return run_job(1, {},
                 [&](Job& job) { return bayes::common_ancestor(self.tree, view(nodes), job); });
}

// The members of `TraitAnswers`.
using Trait =
    std::tuple<std::string, std::vector<std::string>, Array<bayes::ClassId>, Array<double>>;

py::bytes write_answers(const PyTree& self, const std::vector<Trait>& traits,
                        const Array<double>& support, const std::string& kind) {
  using bayes::Format;
  const Format format = kind == "nexus" ? Format::kNexus
                        : kind == "nhx" ? Format::kNhx
                                        : Format::kAuspice;
  const NodeNames& names = self.shown();
  const bayes::TreeNotes notes = self.notes.value_or(bayes::TreeNotes());
  bayes::TreeAnswers answers{{}, view(support)};
  for (const auto& [name, classes, predicted, values] : traits) {
    answers.traits.push_back({name, classes, view(predicted), view(values)});
  }
  return run_job(1, {}, [&](Job& job) {
    return bayes::write_answers(names, notes, answers, format, HEDGEROW_VERSION, job);
  });
}

std::vector<PyTree> read_trees(const Array<std::uint8_t>& text, std::size_t wanted) {
  const auto bytes = view(text);
  std::vector<bayes::TreeNotes> notes;
  std::vector<RootedTree> trees = run_job(1, {}, [&](Job& job) {
    return bayes::read_trees({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, wanted,
                             job, &notes);
  });
  std::vector<PyTree> noted;
  noted.reserve(trees.size());
  for (std::size_t i = 0; i < trees.size(); ++i) {
    noted.push_back({std::move(trees[i]), std::move(notes[i])});
  }
  return noted;
}

py::tuple read_linkage(const py::array& given) {
  if (given.ndim() != 2 || given.shape(1) != 4) {
    refuse("Z must have shape (leaves - 1, 4), as from SciPy, got {}", given.attr("shape"));
  }
  const py::ssize_t nodes = 2 * given.shape(0) + 1;
  if (std::cmp_greater(nodes, bayes::kMaxNodes)) {
    refuse("Z must describe at most {:,} nodes, got {:,}", bayes::kMaxNodes, nodes);
  }
  const auto matrix = given.cast<Array<double>>();
  py::array_t<NodeId> parent(nodes);
  py::array_t<double> lengths(nodes);
  const auto out = std::pair(writable(parent), writable(lengths));
  run_job(1, {}, [&](Job& job) { bayes::read_linkage(view(matrix), out.first, out.second, job); });
  return py::make_tuple(parent, lengths);
}

void bind(py::module_& module) {
  module.attr("MAX_TREES") = bayes::kMaxTrees;
  module.attr("AMBIGUOUS") = bayes::NameIndex::kAmbiguous;

  py::class_<PyTree>(module, "Tree")
      .def(py::init(&make_tree))
      .def("__len__", [](const PyTree& self) { return self.tree.size(); })
      .def_property_readonly("root", [](const PyTree& self) { return self.tree.root(); })
      .def_property_readonly("parent", &view_of<&RootedTree::parent>)
      .def_property_readonly("lengths", &view_of<&RootedTree::lengths>)
      .def_property_readonly("leaves", &view_of<&RootedTree::leaves>)
      .def_property_readonly("missing",
                             [](const PyTree& self) { return self.tree.summary().missing; })
      .def_property_readonly("nbytes", [](const PyTree& self) { return self.tree.bytes(); })
      .def_property_readonly("named", [](const PyTree& self) { return !self.tree.names().empty(); })
      .def_property_readonly("weight", &PyTree::weight)
      .def_property_readonly("notes", &notes_of)
      .def("describe", [](const PyTree& self, NodeId node) { return self.tree.describe(node); })
      .def("names_of", &names_of)
      .def("shown_names",
           [](const PyTree& self, const Array<NodeId>& nodes) {
             return list_names(nodes, self.shown());
           })
      .def("find", &find)
      .def("index", &index_of)
      .def("with_lengths", &with_lengths)
      .def("with_usable_lengths", &with_usable_lengths)
      .def("common_ancestor", &common_ancestor)
      .def("to_newick", &to_newick)
      .def("write", &write_answers);

  module.def("read_trees", &read_trees).def("read_linkage", &read_linkage);
}

const Area area("rooted_tree", &bind);

}  // namespace
}  // namespace hedgerow::bindings
