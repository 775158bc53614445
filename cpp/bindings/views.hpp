#pragma once

#include "bindings/common.hpp"
#include "counting/voting.hpp"
#include "views/projection.hpp"

namespace hedgerow::bindings {

// Keeps alive the arrays that the core's views point into.
class Keeper {
 public:
  template <class T>
  std::span<const T> keep(const py::handle& value) {
    const auto array = py::cast<Array<T>>(value);
    arrays_.push_back(array);
    return view(array);
  }

 private:
  std::vector<py::object> arrays_;
};

// A projection with the arrays of a `hedgerow.tables` Weights.
struct OwnedProjection {
  explicit OwnedProjection(const py::handle& weights);

  Keeper arrays;
  views::Projection projection;
};

// The arrays of a `hedgerow.tables` Inputs.
struct OwnedInputs {
  OwnedInputs(const py::handle& given, std::size_t rows);
  // Also checks that the projection can take them.
  OwnedInputs(const views::Projection& projection, const py::handle& given, std::size_t rows);

  Keeper arrays;
  views::Inputs inputs;
};

// A rule of voting, with its arrays.
struct OwnedRule {
  OwnedRule(const py::handle& labels, const py::handle& factors, double floor, double lead,
            bool is_automatic)
      : rule{arrays.keep<std::int32_t>(labels), arrays.keep<double>(factors), floor, lead,
             is_automatic} {}

  Keeper arrays;
  counting::VotingRule rule;
};

}  // namespace hedgerow::bindings
