// Conversions between NumPy and the forest's views, shared by the files that bind it.
#pragma once

#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "forest/ballot_box.hpp"
#include "forest/forest.hpp"
#include "forest/paths.hpp"

namespace hedgerow::bindings {

// `_core.forest.Forest`: a forest with the Python objects that must change together with it.
struct PyForest {
  Forest forest;
  py::object metric;
  py::object classes = py::none();
};

using ForestClass = py::class_<PyForest>;
void bind_forest_answers(py::module_& module, ForestClass& model);
void bind_forest_state(py::module_& module, ForestClass& model);
void bind_forest_joining(py::module_& module, ForestClass& model);
void bind_forest_single(py::module_& module);
void bind_learned_forest(py::module_& module);

// A `lead` of 0 consults all trees.
inline constexpr std::int64_t kAutoLead = -1;
StoppingRule stopping_rule(const Forest& forest, std::int64_t lead);

// Parts of what `Forest.state` and `Forest.structure` give.
Structure read_structure(const py::dict& state);
History read_history(const py::dict& state);

// The array's type, if it is one of the core's four, aligned and in C order.
std::optional<Dtype> core_dtype(const py::array& array);
// A view of such an array, if it is 2-d and has a column. The array must outlive the view.
std::optional<Rows> rows_in(const py::array& array);
// The same, but it throws ValueError for any other array.
Rows to_rows(const py::array& array);
// A name, or a function that must outlive the result.
Metric to_metric(const py::handle& metric);

// Owns ids given as None, an array of integers, or a sequence of integers and strings.
class IdList {
 public:
  explicit IdList(const py::handle& ids, std::int64_t first = 0);

  Ids view() const { return {numbers_, texts_, first_}; }
  // kNoSlot for each id that is not stored.
  std::vector<Slot> find(const ExampleStore& store) const;

 private:
  std::vector<std::int64_t> numbers_;
  std::vector<std::string> texts_;
  std::int64_t first_;
};

// Owns targets given as None, labels (1-d integers) or regression values (2-d).
class TargetList {
 public:
  explicit TargetList(const py::handle& targets);
  const Targets& view() const { return view_; }

 private:
  py::object owner_;
  Targets view_;
};

// The slots of these ids, which must be stored, or for None of all examples, oldest first.
std::vector<Slot> stored_slots(const ExampleStore& store, const py::handle& ids);
// Integers, with -1 for kNoSlot; or, if the store has text ids, objects, with None for kNoSlot.
py::array ids_of(const ExampleStore& store, Indices slots);
// Labels, with -1 for kNoSlot; or, for regression, a row of values for each slot.
py::array targets_of(const ExampleStore& store, Indices slots);
py::array rows_of(const ExampleStore& store, Indices slots);

py::tuple to_tuple(Paths paths);

}  // namespace hedgerow::bindings
