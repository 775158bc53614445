#pragma once

#include <functional>

#include "bindings/common.hpp"

namespace hedgerow::bindings {

// The numbers and the codes of one row's views::Inputs.
struct EncodedRow {
  std::vector<double> numbers;
  std::vector<std::int32_t> codes;
};

// Reads a dict, or a list of all the cells. Returns false if a cell needs the full reader.
using RowReader = std::function<bool(const py::object& cells, EncodedRow& row)>;

// By a `tables.Reader`, which it keeps alive.
RowReader row_reader(const py::object& reader);

}  // namespace hedgerow::bindings
