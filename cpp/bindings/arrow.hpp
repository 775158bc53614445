#pragma once

#include <optional>

#include "bindings/common.hpp"
#include "model/columns.hpp"

namespace hedgerow::bindings {

// Holds the chunks of string columns that came through Arrow's C stream interface.
class ArrowStrings {
 public:
  // The chunks of an object with `__arrow_c_stream__`, unless it holds something else than strings.
  std::optional<std::vector<model::Array>> read(const py::handle& column);

 private:
  std::vector<std::shared_ptr<void>> chunks_;
};

}  // namespace hedgerow::bindings
