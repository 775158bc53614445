#include "bayes/models.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayes/refuse.hpp"

namespace hedgerow::bayes {
namespace {

constexpr double kSmallestPrior = 1e-50, kLargestRate = 1e300;
constexpr const char* kNames[] = {"ER", "SYM", "ARD"};

const char* name_of(Rates rates) { return kNames[static_cast<std::size_t>(rates)]; }

template <class... Parts>
void check_size(std::size_t classes, const Parts&... what) {
  if (classes <= kMaxMatrixClasses) return;
  refuse(what..., " takes at most ", kMaxMatrixClasses, " classes, got ", classes);
}

Rates structure_of(const RateMatrix& matrix) {
  Rates found = Rates::kEqual;
  for (std::size_t from = 0; from < matrix.size(); ++from) {
    for (std::size_t to = 0; to < from; ++to) {
      const double a = matrix(from, to), b = matrix(to, from);
      if (std::abs(a - b) > 1e-12 * std::min(a, b)) return Rates::kAllDifferent;
      if (a != matrix(0, 1) || b != matrix(0, 1)) found = Rates::kSymmetric;
    }
  }
  return found;
}

Model equal_rates(const Request& request, std::optional<double> rate) {
  const auto [least, most] = std::ranges::minmax(request.prior);
  if (least <= kSmallestPrior * most) {
    refuse("under equal rates, prior must be positive, with no entry under ", kSmallestPrior,
           " of the largest, got ", least / most, " of it; root_prior= may be any");
  }
  if (request.root == request.prior) return {request.prior, Rates::kEqual, rate, {}, {}};
  check_size(request.prior.size(), "a prior for the root alone");
  return {request.prior, Rates::kEqual, rate, {}, request.root};
}

Model given_matrix(const Request& request, const RateMatrix& matrix) {
  const Rates structure = structure_of(matrix);
  if (request.rates == Rates::kSymmetric && structure == Rates::kAllDifferent) {
    refuse("with model='SYM', the matrix in rate must be symmetric");
  }
  const auto [least, most] = std::ranges::minmax(request.prior);
  if (structure == Rates::kEqual && least == most && matrix.total() > 0) {
    return equal_rates(request, matrix(0, 1));
  }
  return {request.root, Rates::kAllDifferent, {}, matrix, {}};
}

}  // namespace

RateMatrix written_rates(std::size_t size, std::vector<double> rates) {
  check_size(size, "a rate matrix");
  std::vector<double> diagonal;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if (i / size == i % size) {
      diagonal.push_back(std::isnan(rates[i]) ? 0 : rates[i]);
    } else if (!(rates[i] >= 0 && rates[i] <= kLargestRate)) {
      refuse("rate must be finite and at least 0 off its diagonal, got ", rates[i], " in row ",
             i / size, ", column ", i % size);
    }
  }
  RateMatrix matrix(size, std::move(rates));
  if (std::ranges::all_of(diagonal, [](double entry) { return entry == 0; })) return matrix;
  // Printed matrices are rounded, so the sums need only be close.
  const double slack = 0.02 * std::ranges::max(matrix.exits());
  for (std::size_t row = 0; row < size; ++row) {
    if (const double sum = diagonal[row] + matrix.exits()[row]; std::abs(sum) > slack) {
      refuse("rate must have rows that sum to 0, or 0 on its diagonal, but row ", row, " sums to ",
             sum, ". It holds rates and not probabilities, and its rows are \"from\"");
    }
  }
  return matrix;
}

const char* name_of(const Model& model) {
  return name_of(model.matrix ? structure_of(*model.matrix) : model.rates);
}

std::vector<Model> models_for(const Request& request) {
  const std::size_t size = request.prior.size();
  if (size == 0) refuse("there must be a class");
  if (request.matrix) return {given_matrix(request, *request.matrix)};
  const auto fitted = [&](Rates rates) { return Model{request.root, rates, {}, {}, {}}; };
  if (const Rates rates = request.rates.value_or(Rates::kEqual); rates != Rates::kEqual) {
    if (request.rate) {
      refuse("with model='", name_of(rates), "', rate must be 'auto' or a matrix, got ",
             *request.rate);
    }
    check_size(size, "model='", name_of(rates), "'");
    return {fitted(rates)};
  }
  std::vector models{equal_rates(request, request.rate)};
  if (request.rates || request.rate || size == 1 || size > kMaxMatrixClasses) return models;
  // With two classes, symmetric rates are equal ones.
  if (size > 2) models.push_back(fitted(Rates::kSymmetric));
  models.push_back(fitted(Rates::kAllDifferent));
  return models;
}

}  // namespace hedgerow::bayes
