#pragma once

#include "bindings/common.hpp"

namespace hedgerow::bindings {

// Whether a value is None, NaN, or one of pandas' and NumPy's own marks for a gap.
bool is_missing(py::handle value);

}  // namespace hedgerow::bindings
