#pragma once

// The arithmetic of messages.
//
// Evidence about a node's class is a likelihood for each class, known up to a factor. It is kept
// as `base + u[class]`, where u >= 0, and base is 1, or 0 once a label has ruled classes out.
//
//   the product of two pieces:  u = u1 + u2 + u1 u2
//   across a branch:            u' = keep u / (base + change mean(u)),  base' = 1
//
// Here keep = exp(-K rate t), change = 1 - keep, and the mean is under the prior. Nothing is
// subtracted, so u keeps its relative precision whether it is e^-1000000 (high rates, where
// 1 + u would round to 1) or e^1000000 (a node with many children). `ExtendedFloat` supplies the
// range. The model is reversible, so the same rule serves for going up a branch and going down it.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <span>
#include <type_traits>
#include <vector>

#include "bayes/extended_float.hpp"
#include "bayes/labels.hpp"
#include "bayes/skeleton.hpp"

namespace hedgerow::bayes {

// The probabilities that a path has no mutation, and that it has at least one.
template <class Number>
struct Decay {
  Number keep, change;
};

// Mutations per unit of length. Throws std::invalid_argument unless `rate` is positive and finite.
double speed_of(double rate, std::size_t n_classes);

// Each is exact to about 1e-15 of itself. `mutations` is their expected number on the path. One
// formula gives both without a branch, in a fraction of the time of exp and expm1.
inline Decay<double> decay_of(double mutations) {
  constexpr double kLargest = 700;
  constexpr double kRoundingShift = 0x1.8p52;  // Adding it leaves a whole number in the low bits.
  constexpr double kLn2High = 0x1.62e42fee00000p-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  const double x = std::min(mutations, kLargest);
  // exp(-x) = 2^-n exp(r), with |r| at most ln(2) / 2.
  const double rounded = x * std::numbers::log2e + kRoundingShift;
  const double n = rounded - kRoundingShift;
  const double r = (n * kLn2High - x) + n * kLn2Low;
  const auto power = std::bit_cast<double>((1023 - std::bit_cast<std::uint64_t>(rounded)) << 52U);
  // Taylor's series of expm1(r), grouped so that its parts overlap in time.
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
  const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
  const double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600);
  const double rest = power * (r + r2 * (low + r4 * (middle + r4 * high)));
  return {mutations < kLargest ? power + rest : 0, (1 - power) - rest};
}

template <class Number>
inline Decay<Number> decay_over(Distance distance, double speed) {
  if (distance.length() == 0) {
    if constexpr (std::is_same_v<Number, ExtendedFloat>) {
      return {ExtendedFloat(1),
              ExtendedFloat::infinitesimal() * ExtendedFloat(distance.zero_branches())};
    } else {
      return {1, 0};
    }
  }
  const double mutations = speed * distance.length();
  if constexpr (std::is_same_v<Number, ExtendedFloat>) {
    if (mutations > 100) return {ExtendedFloat::exp(-std::min(mutations, 1e290)), ExtendedFloat(1)};
    if (mutations < 1e-100)
      return {ExtendedFloat(1), ExtendedFloat(speed) * ExtendedFloat(distance.length())};
  }
  const auto [keep, change] = decay_of(mutations);
  return {Number(keep), Number(change)};
}

inline double combined(double a, double u, double factor) {
  const double b = u * factor;
  return a + b + a * b;
}

// Operations on arrays of one `Number` for each class.
template <class Number>
class Evidence {
 public:
  explicit Evidence(const Prior& prior) : prior_(prior.values().begin(), prior.values().end()) {}

  std::size_t size() const { return prior_.size(); }
  Number prior(std::size_t index) const { return prior_[index]; }

  Number mean(const Number* u) const {
    Number sum{};
    for (std::size_t k = 0; k < size(); ++k) sum = sum + prior_[k] * u[k];
    return sum;
  }
  Number mean(std::span<const ClassId> label) const {
    Number sum{};
    for (const ClassId k : label) sum = sum + prior_[k];
    return sum;
  }

  void clear(Number* u) const { std::fill_n(u, size(), Number()); }
  void copy(Number* to, const Number* u) const { std::copy_n(u, size(), to); }
  void scale(Number* to, const Number* u, Number factor) const {
    for (std::size_t k = 0; k < size(); ++k) to[k] = u[k] * factor;
  }

  // Multiplies `into` by the evidence 1 + factor * u.
  void absorb(Number* into, const Number* u, Number factor) const {
    for (std::size_t k = 0; k < size(); ++k) into[k] = combined(into[k], u[k], factor);
  }
  // The same, where u is 1 on the label's classes and 0 on the others.
  void absorb(Number* into, std::span<const ClassId> label, Number factor) const {
    for (const ClassId k : label) into[k] = combined(into[k], Number(1), factor);
  }

  // Turns evidence with base 1 into evidence with base 0 that obeys the label.
  void restrict_to(Number* u, std::span<const ClassId> label) const {
    auto next = label.begin();
    for (std::size_t k = 0; k < size(); ++k) {
      const bool allowed = next != label.end() && static_cast<std::size_t>(*next) == k;
      u[k] = allowed ? Number(1) + u[k] : Number();
      if (allowed) ++next;
    }
  }

  // Divides out the factor that all classes share, and returns it. Otherwise that factor would
  // round away weaker evidence from more distant labels.
  Number cancel(Number* u) const {
    const Number least = *std::min_element(u, u + size());
    if (!(Number() < least)) return Number(1);
    const Number shared = Number(1) + least;
    const Number factor = Number(1) / shared;
    for (std::size_t k = 0; k < size(); ++k) u[k] = (u[k] - least) * factor;
    return shared;
  }

 private:
  std::vector<Number> prior_;
};

}  // namespace hedgerow::bayes
