#pragma once

#include "counting/examples.hpp"

namespace hedgerow::model {

// Up to `count` of these examples, which are spread in the views as all of them are by their
// weights. This is kernel herding. It returns their places in `pool`, in rising order, and takes
// time and memory in the square of the pool. Throws std::invalid_argument if a slot is empty.
std::vector<std::size_t> representatives(const counting::Examples& examples,
                                         std::span<const counting::Slot> pool, std::size_t count);

}  // namespace hedgerow::model
