// From the rates that the caller gives or asks for, to the models that are solved.
#pragma once

#include "bayes/solve.hpp"

namespace hedgerow::bayes {

// A matrix as a person wrote it, whose diagonal is 0 or makes each row sum to about 0. Throws
// std::invalid_argument, naming the entry or the row, if it is not one of rates.
RateMatrix written_rates(std::size_t size, std::vector<double> rates);

// The simplest kind of rates that describes the model: "ER", "SYM" or "ARD".
const char* name_of(const Model& model);

struct Request {
  std::optional<Rates> rates;  // Without one, each kind is tried.
  std::optional<double> rate;
  std::optional<RateMatrix> matrix;
  std::vector<double> prior, root;  // Each sums to 1. Equal rates lead to a class by `prior`.
};

// The models to choose from, the simplest first. Throws std::invalid_argument if the parts of the
// request do not go together.
std::vector<Model> models_for(const Request& request);

}  // namespace hedgerow::bayes
