#pragma once

#include "model/predictor.hpp"

namespace hedgerow::bindings {

// The predictor of a model that goes on learning. Its forest must not change during a call.
struct Live {
  const counting::Forest* forest;
  model::Predictor predictor;
};

}  // namespace hedgerow::bindings
