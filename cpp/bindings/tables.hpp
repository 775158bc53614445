#pragma once

#include <functional>

#include "bindings/texts.hpp"

namespace hedgerow::bindings {

// One row's views::Inputs.
struct EncodedRow {
  std::vector<double> numbers;
  std::vector<std::int32_t> codes;
  TextRows texts;
};

// Reads a dict, or a list of all the cells. Returns false if a cell needs the full reader.
using RowReader = std::function<bool(const py::object& cells, EncodedRow& row)>;

// By a `tables.Reader`.
bool read_row(const py::handle& reader, const py::object& cells, EncodedRow& row);
// Likewise, and it keeps the reader alive.
RowReader row_reader(const py::object& reader);

}  // namespace hedgerow::bindings
