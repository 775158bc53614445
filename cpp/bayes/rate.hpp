#pragma once

#include <optional>

#include "bayes/labels.hpp"
#include "bayes/skeleton.hpp"
#include "bayes/upward.hpp"

namespace hedgerow::bayes {

// The log-likelihood as a function of the rate, at O(labels * classes) a call. It refers to its
// skeleton and priors, and calls may not overlap.
class Likelihood {
 public:
  Likelihood(const Skeleton& skeleton, const Prior& prior, std::span<const double> root = {})
      : skeleton_(skeleton), prior_(prior), root_(root), plain_(std::in_place, skeleton, prior) {}

  // Always finite: the changes that conflicts at distance 0 force are taken as given. An infinite
  // rate gives the limit.
  double operator()(double rate, Job& job);

 private:
  const Skeleton& skeleton_;
  const Prior& prior_;
  std::span<const double> root_;
  std::optional<UpwardPass<double>> plain_;  // Until a double's range has proved too small.
  std::optional<UpwardPass<ExtendedFloat>> extended_;
};

enum class RateKind : std::uint8_t {
  kMaximum,
  // The labels need no mutation, or the rate makes no difference. The rate returned is the one at
  // which the whole tree expects one mutation.
  kZero,
  kFlat,
  // The likelihood is highest in the limit. The rate returned is the lowest from which the
  // log-likelihood stays within 0.1 of that.
  kUnbounded,
};

struct RateFit {
  double rate;  // Positive and finite.
  RateKind kind;
};

// The maximum-likelihood rate: scans a log grid over all rates that could win, and refines its
// peaks. `root` is the distribution of the root's class, if that is not `prior`.
RateFit fit_rate(const Skeleton& skeleton, const Prior& prior, Job& job,
                 std::span<const double> root = {});

// A start for another search. It is only near the peak where that is clear, and otherwise exact.
RateFit fit_rate_roughly(const Skeleton& skeleton, const Prior& prior, Job& job,
                         std::span<const double> root);

}  // namespace hedgerow::bayes
