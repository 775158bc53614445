#pragma once

#include <functional>

#include "bindings/texts.hpp"
#include "views/inputs.hpp"

namespace hedgerow::bindings {

// One row's views::Inputs.
struct EncodedRow {
  std::vector<double> numbers;
  std::vector<std::int32_t> codes;
  TextRows texts;

  views::Inputs inputs() const {
    return {1,
            {nullptr, numbers.data(), numbers.size()},
            codes.data(),
            codes.size(),
            {},
            texts.starts,
            texts.columns,
            texts.values};
  }
};

// Reads a dict, or a list of all the cells. Returns false if a cell needs the full reader.
using RowReader = std::function<bool(const py::object& cells, EncodedRow& row)>;

// By a `tables.Reader`, which it keeps alive.
RowReader row_reader(const py::object& reader);

}  // namespace hedgerow::bindings
