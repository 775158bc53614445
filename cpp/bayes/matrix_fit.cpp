#include "bayes/matrix_fit.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>
#include <vector>

#include "bayes/pruning.hpp"
#include "support/minimize.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace hedgerow::bayes {
namespace {

using Vector = std::vector<double>;

constexpr double kTolerance = 1e-7;

// What all the searches on one skeleton share.
struct Problem {
  Problem(const Skeleton& skeleton, std::span<const double> root_prior, double equal_rate, Job& job)
      : branches(skeleton, job), prior(root_prior), unit(equal_rate) {
    Vector lengths;
    for (const auto& branch : branches.all()) {
      if (branch.length.length() > 0) lengths.push_back(branch.length.length());
    }
    const auto middle = lengths.begin() + static_cast<std::ptrdiff_t>(lengths.size() / 2);
    std::ranges::nth_element(lengths, middle);
    branch_rate = std::min(1 / *middle, 1e290);
  }

  Branches branches;
  std::span<const double> prior;
  double unit;         // About the best equal rate.
  double branch_rate;  // One change on a branch of median length.
};

struct Candidate {
  Vector rates;  // Classes by classes.
  double log_likelihood = 0;
  // Of the log-likelihood by each rate, and the expected time during which that rate applies.
  Vector slopes, times;
};

// Climbs from one start at a time. Each free rate is unit * sinh(x)^2. For low rates x is their
// root, so that 0, where many end, is an ordinary point. For high rates it is their log.
class Climber {
 public:
  Climber(const Problem& problem, bool symmetric, Job& job)
      : problem_(problem),
        size_(problem.prior.size()),
        symmetric_(symmetric),
        job_(job),
        pruning_(problem.branches, problem.prior),
        highest_(position_of(1e4 * std::max(problem.branch_rate, problem.unit))) {
    for (std::size_t from = 0; from < size_; ++from) {
      for (std::size_t to = symmetric ? from : 0; to < size_; ++to) {
        if (from != to) free_.push_back(from * size_ + to);
      }
    }
  }

  Candidate evaluate(Vector rates) {
    const RateMatrix matrix(size_, rates);
    const LogLikelihood found = pruning_.differentiate(matrix, gradient_, job_);
    Candidate at{std::move(rates), found.finite, Vector(size_ * size_), Vector(size_ * size_)};
    // Changes on branches of length 0 depend on the rates divided by their total.
    const double forced = found.forced_changes > 0 ? found.forced_changes / matrix.total() : 0;
    for (std::size_t i = 0; i < at.rates.size(); ++i) {
      const double time = gradient_[i / size_ * (size_ + 1)];
      for (const std::size_t entry : {i, mirror(i)}) {
        at.times[entry] += time / (symmetric_ ? 1 : 2);
        at.slopes[entry] += (gradient_[i] - time - forced) / (symmetric_ ? 1 : 2);
      }
    }
    return at;
  }

  // Stops well short of the peak, for a start.
  Candidate approach(const Vector& start) { return search(start, nullptr, 1); }

  // Gives up on coming close to `known`, a peak that has been climbed already.
  Candidate climb(const Vector& start, const Candidate* known) {
    Candidate best = search(start, known);
    if (known != nullptr && is_just_below(best, *known)) return best;
    // The slope by x is 0 at a rate of 0, so a search can stall there although the rate should
    // rise.
    for (int round = 0; round < 5; ++round) {
      Vector rates = best.rates;
      for (const std::size_t i : free_) {
        if (rates[i] * best.times[i] > 1e-2 || !(best.slopes[i] > 1e-2 * best.times[i])) continue;
        rates[i] = rates[mirror(i)] = std::min(0.1 / best.times[i], problem_.unit);
      }
      if (rates == best.rates) break;
      Candidate next = search(rates, known);
      if (!(next.log_likelihood > best.log_likelihood + kTolerance)) break;
      best = std::move(next);
    }
    return best;
  }

 private:
  // Keeps every change possible, so that the number of forced changes is the same everywhere.
  static constexpr double kFloor = 1e-14;

  std::size_t mirror(std::size_t i) const { return symmetric_ ? i % size_ * size_ + i / size_ : i; }
  double position_of(double rate) const { return std::asinh(std::sqrt(rate / problem_.unit)); }

  // Within about a standard error, even if the changes could be counted.
  bool is_just_below(const Candidate& here, const Candidate& peak) const {
    double distance = 0;
    for (const std::size_t i : free_) {
      const double gap = std::sqrt(here.rates[i]) - std::sqrt(peak.rates[i]);
      distance += 4 * gap * gap * std::max(here.times[i], peak.times[i]);
    }
    return distance < 0.5 && here.log_likelihood <= peak.log_likelihood;
  }

  Candidate search(const Vector& start, const Candidate* known, double tolerance = kTolerance) {
    Candidate best;
    const auto objective = [&](Iterate& at) {
      Vector rates(size_ * size_);
      for (std::size_t p = 0; p < free_.size(); ++p) {
        const double root = std::sinh(std::min(std::abs(at.x[p]), highest_));
        rates[free_[p]] = rates[mirror(free_[p])] = problem_.unit * (root * root + kFloor);
      }
      Candidate here = evaluate(std::move(rates));
      at.value = -here.log_likelihood;
      at.is_last = known != nullptr && is_just_below(here, *known);
      for (std::size_t p = 0; p < free_.size(); ++p) {
        const std::size_t i = free_[p];
        const double stretch = std::abs(at.x[p]) < highest_ ? std::sinh(2 * at.x[p]) : 0;
        at.gradient.push_back(-here.slopes[i] * problem_.unit * stretch);
        // The Fisher information if the changes could be counted, which they cannot at high rates.
        const double rate = std::min(problem_.unit + here.rates[i], problem_.branch_rate);
        at.curvature.push_back(4 * rate * here.times[i] + 0.1);
      }
      if (best.rates.empty() || here.log_likelihood > best.log_likelihood) best = std::move(here);
    };
    Vector x;
    for (const std::size_t i : free_) x.push_back(position_of(start[i]));
    minimize(objective, std::move(x), tolerance);
    return best;
  }

  const Problem& problem_;
  std::size_t size_;
  bool symmetric_;
  Job& job_;
  Pruning pruning_;
  double highest_;                 // The largest x. Past it the rate stays the same.
  std::vector<std::size_t> free_;  // The entry of each x.
  Vector gradient_;
};

// Few labels for each rate give the most local peaks, and also the cheapest searches.
std::size_t count_starts(const Problem& problem, bool symmetric) {
  const auto size = static_cast<double>(problem.prior.size());
  const auto labels = static_cast<double>(problem.branches.labels().size());
  const double rates = size * (size - 1) / (symmetric ? 2 : 1);
  const double affordable = 1e7 / (labels * size * size * rates);
  const double wanted = std::min({400 * rates / labels, 8 * rates, affordable, 64.0});
  return static_cast<std::size_t>(std::max(wanted, symmetric ? 2.0 : 3.0));
}

// Start 0 is `first`. With two directions, each class in turn is then the source of the others,
// since peaks often differ in the class of the root. The rest are random.
Vector start_of(std::size_t index, const Vector& first, const Problem& problem, bool symmetric) {
  const std::size_t size = problem.prior.size();
  Random random(0, index);
  const double level = std::exp(4 * random.uniform() - 1.5);
  Vector rates(size * size);
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const double near_first = std::max(first[i], 0.05 * problem.unit);
    if (index == 0) {
      rates[i] = near_first;
    } else if (!symmetric && index <= size) {
      const double factor = i / size == index - 1 ? 2 : i % size == index - 1 ? 0.2 : 1;
      rates[i] = near_first * factor;
    } else {
      rates[i] = problem.unit * level * std::exp(5 * random.uniform() - 3);
    }
  }
  return rates;
}

// A peak with about a quarter of its rates drawn again. Higher peaks often share the rest.
Vector start_near(const Vector& peak, std::size_t index, const Problem& problem) {
  Random random(1, index);
  Vector rates = peak;
  for (double& rate : rates) {
    const double drawn = problem.unit * std::exp(8 * random.uniform() - 4);
    rate = random.below(4) == 0 ? drawn : std::max(rate, 0.01 * problem.unit);
  }
  return rates;
}

// The best of several searches, and never worse than `simpler`.
Candidate best_of_starts(const Problem& problem, bool symmetric, const Vector& simpler, Job& job) {
  const std::size_t starts = count_starts(problem, symmetric);
  std::deque<Climber> climbers;
  while (climbers.size() < std::min(starts, static_cast<std::size_t>(job.threads()))) {
    climbers.emplace_back(problem, symmetric, job);
  }
  Candidate best = climbers[0].climb(start_of(0, simpler, problem, symmetric), nullptr);
  const auto consider = [&](Candidate found) {
    if (found.log_likelihood > best.log_likelihood + kTolerance) best = std::move(found);
  };
  const auto climb_from = [&](std::size_t count, const auto& start) {
    std::vector<Candidate> found(count);
    parallel_for(job, count, [&](std::size_t index, int worker) {
      found[index] = climbers[worker].climb(start(index), &best);
    });
    for (Candidate& candidate : found) consider(std::move(candidate));
  };
  climb_from(starts - 1,
             [&](std::size_t i) { return start_of(i + 1, simpler, problem, symmetric); });
  if (problem.prior.size() == 2) return best;
  // Start 0 is not quite `simpler` if that has rates near 0.
  consider(climbers[0].evaluate(simpler));
  for (std::size_t round = 0; round < 3 && !symmetric; ++round) {
    climb_from(starts / 4,
               [&](std::size_t i) { return start_near(best.rates, round * starts + i, problem); });
  }
  return best;
}

// Sets the rates that are on their way to 0 to exactly that.
Vector with_zeros(const Candidate& fit, const Problem& problem) {
  Vector rates = fit.rates;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const double changes = rates[i] * (fit.slopes[i] + fit.times[i]);
    if (fit.slopes[i] <= 0 && changes < 1e-5 && rates[i] < 1e-4 * problem.unit) rates[i] = 0;
  }
  return rates;
}

bool is_unbounded(const Candidate& fit, const Problem& problem, bool symmetric, Job& job) {
  const double highest = *std::ranges::max_element(fit.rates);
  if (highest > 100 * std::max(problem.branch_rate, problem.unit)) return true;
  if (highest < problem.branch_rate / 2) return false;
  Vector doubled = fit.rates;
  for (double& rate : doubled) rate *= 2;
  const Candidate faster = Climber(problem, symmetric, job).evaluate(std::move(doubled));
  return faster.log_likelihood > fit.log_likelihood - 1e-4;
}

}  // namespace

MatrixFit fit_matrix(const Skeleton& skeleton, std::span<const double> prior, bool symmetric,
                     Job& job) {
  const std::size_t size = prior.size();
  const RateFit equal = fit_rate_roughly(skeleton, Prior(size), job, prior);
  const RateMatrix equal_rates(size, Vector(size * size, equal.rate));
  if (equal.kind == RateKind::kZero || equal.kind == RateKind::kFlat) {
    return {equal_rates, equal.kind};
  }
  const Problem problem(skeleton, prior, equal.rate, job);
  Vector rates(equal_rates.values().begin(), equal_rates.values().end());
  if (!symmetric && size > 2) {
    // With many labels, the symmetric peak only has to point the way.
    rates = count_starts(problem, true) > 2 ? best_of_starts(problem, true, rates, job).rates
                                            : Climber(problem, true, job).approach(rates).rates;
  }
  const Candidate fit = best_of_starts(problem, symmetric, rates, job);

  const bool unbounded = is_unbounded(fit, problem, symmetric, job);
  return {RateMatrix(size, with_zeros(fit, problem)),
          unbounded ? RateKind::kUnbounded : RateKind::kMaximum};
}

}  // namespace hedgerow::bayes
