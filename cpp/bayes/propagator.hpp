#pragma once

// Carries likelihoods along branches under a rate matrix Q, and collects their gradient.
//
// With s the highest rate of leaving a class, B = I + Q / s has no negative entry, and
//
//   exp(Q t) = exp(-x) * sum of x^n B^n / n!,   x = s t          (uniformization).
//
// x is split into a remainder below 1/16, for which a short series is exact, and hexadecimal
// digits, each of which selects a matrix from a table. Nothing is subtracted and no eigenvector is
// needed, so small probabilities keep their digits, and complex or repeated eigenvalues are no
// special case. The gradient is the same computation, run backward.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayes/dense.hpp"
#include "bayes/extended_float.hpp"
#include "bayes/rate_matrix.hpp"
#include "bayes/skeleton.hpp"

namespace hedgerow::bayes {

// `kSize` is the number of classes, or 0 for any. Call `select`, then `up`, then perhaps `down`.
// Calls may not overlap.
template <class Number, std::size_t kSize = 0>
class Propagator {
 public:
  // No branch may be longer than `longest`.
  Propagator(const RateMatrix& rates, double longest, Job& job)
      : size_(rates.size()),
        speed_(std::max(*std::ranges::max_element(rates.exits()), 1e-300)),
        zero_speed_(rates.total() > 0 ? speed_ / rates.total() * static_cast<double>(size_ - 1)
                                      : 0),
        job_(job),
        series_(area()),
        outer_(area()),
        stages_((kMaxDigits + 1) * size()),
        spare_(size()) {
    make_terms(rates);
    make_table(longest);
    d_terms_.resize(terms_.size());
    d_table_.resize(table_.size());
  }

  std::size_t size() const { return kSize > 0 ? kSize : size_; }

  // Whether some probability is so small that products with it could underflow.
  bool has_tiny_entry() const {
    return std::ranges::any_of(
        table_, [](Number entry) { return Number() < entry && entry < Number(1e-100); });
  }

  // Chooses the branch. Results lack a factor that all classes share: this returns its log.
  HEDGEROW_ALWAYS_INLINE double select(Distance branch) {
    const double steps = steps_of(branch.length());
    const std::size_t shift = steps < 0x1p60 ? 0 : (std::ilogb(steps) - 56) / 4;
    auto digits =
        static_cast<std::int64_t>(shift == 0 ? steps : std::ldexp(steps, -4 * int(shift)));
    const double remainder = shift == 0 ? (steps - static_cast<double>(digits)) / kRadix : 0;
    n_factors_ = 0;
    do {
      factors_[n_factors_] = ((shift + n_factors_) * kRadix + digits % kRadix) * area();
      ++n_factors_;
    } while ((digits /= kRadix) > 0);

    Number x(remainder);
    if constexpr (std::is_same_v<Number, ExtendedFloat>) {
      if (steps < 1) x = Number(speed_) * Number(branch.length());
      if (branch.length() == 0) {
        x = Number::infinitesimal() * Number(zero_speed_ * branch.zero_branches());
      }
    }
    set_weights(x);
    return -remainder;
  }

  // From the likelihoods at the branch's lower end, those at its upper end. They last until the
  // next `up`.
  HEDGEROW_ALWAYS_INLINE const Number* up(const Number* below) {
    dense::weighted_sum(series_.data(), weights_.data(), terms_.data(), all_terms(area()));
    dense::times_column(stages_.data(), series_.data(), below, size());
    return through_table();
  }
  // The same for a lower end of known class, which needs only one column of the series.
  HEDGEROW_ALWAYS_INLINE const Number* up(std::size_t known) {
    dense::weighted_sum(stages_.data(), weights_.data(), terms_.data() + known * size(),
                        all_terms(size()));
    return through_table();
  }

  // `outside` is the derivative of the log-likelihood by the result of `up(below)`, and is
  // overwritten. `out` receives the derivative by `below`, and may be the same memory.
  template <bool kGradient>
  HEDGEROW_ALWAYS_INLINE void down(Number* outside, const Number* below, Number* out) {
    outside = back_through_table<kGradient>(outside);
    if constexpr (kGradient) {
      Number* __restrict outer = outer_.data();
      for (std::size_t j = 0; j < size(); ++j) {
        for (std::size_t i = 0; i < size(); ++i) outer[j * size() + i] = outside[i] * below[j];
      }
      dense::add_weighted(d_terms_.data(), weights_.data(), outer, all_terms(area()));
    }
    dense::row_times(out, outside, series_.data(), size());
  }
  // After `up(known)`. It only adds to the gradient.
  HEDGEROW_ALWAYS_INLINE void down(Number* outside, std::size_t known) {
    outside = back_through_table<true>(outside);
    dense::add_weighted(d_terms_.data() + known * size(), weights_.data(), outside,
                        all_terms(size()));
  }

  // Once, after the last `down`: the derivative of the log-likelihood by each entry of Q, in rows.
  // On the diagonal that is the expected time in the class. Off it, it is the expected number of
  // changes, divided by their rate.
  std::vector<double> gradient() {
    for (std::size_t index = table_.size() / area(); index-- > 2;) {
      if (index % kRadix == 0) continue;
      job_.checkpoint();
      const auto [a, b] = factors_of(index);
      dense::multiply_backward(at(d_table_, index), at(table_, a), at(table_, b), at(d_table_, a),
                               at(d_table_, b), size());
    }
    set_weights(Number(1.0 / kRadix));
    scale(at(d_table_, 1), std::exp(-1.0 / kRadix));
    dense::add_weighted(d_terms_.data(), weights_.data(), at(d_table_, 1), all_terms(area()));
    for (std::size_t n = weights_.size(); n-- > 2;) {
      job_.checkpoint();
      scale(at(d_terms_, n), 1 / static_cast<double>(n));
      dense::multiply_backward(at(d_terms_, n), at(terms_, n - 1), at(terms_, 1),
                               at(d_terms_, n - 1), at(d_terms_, 1), size());
    }
    std::vector<double> rows(area());
    for (std::size_t i = 0; i < area(); ++i) {
      rows[i % size() * size() + i / size()] =
          static_cast<double>(at(d_terms_, 1)[i] / Number(speed_));
    }
    return rows;
  }

 private:
  static constexpr std::int64_t kRadix = 16;
  static constexpr std::size_t kMaxDigits = 16;
  // With x below 1/16, the next term is under 1e-15 of the first.
  static constexpr std::size_t kTerms = 8;

  std::size_t area() const { return size() * size(); }
  Number* at(std::vector<Number>& matrices, std::size_t index) const {
    return matrices.data() + index * area();
  }
  // Two classes are one change apart, so the length of their series is known.
  std::size_t n_terms() const { return kSize == 2 ? kTerms + 1 : weights_.size(); }
  dense::Shape all_terms(std::size_t length) const { return {n_terms(), length, area()}; }
  double steps_of(double length) const { return std::min(speed_ * length, 1e290) * kRadix; }

  void scale(Number* matrix, double factor) const {
    for (std::size_t i = 0; i < area(); ++i) matrix[i] = matrix[i] * Number(factor);
  }

  HEDGEROW_ALWAYS_INLINE void set_weights(Number x) {
    Number* __restrict weights = weights_.data();
    const Number square = x * x;
    weights[0] = Number(1);
    weights[1] = x;
    Number even(1), odd = x;
    for (std::size_t n = 2; n < n_terms(); n += 2) {
      weights[n] = even = even * square;
      if (n + 1 < n_terms()) weights[n + 1] = odd = odd * square;
    }
  }

  HEDGEROW_ALWAYS_INLINE const Number* through_table() {
    Number* stage = stages_.data();
    for (std::size_t i = 0; i < n_factors_; ++i, stage += size()) {
      dense::times_column(stage + size(), table_.data() + factors_[i], stage, size());
    }
    return stage;
  }

  template <bool kGradient>
  HEDGEROW_ALWAYS_INLINE Number* back_through_table(Number* outside) {
    Number* next = spare_.data();
    for (std::size_t i = n_factors_; i-- > 0; std::swap(outside, next)) {
      if constexpr (kGradient) {
        dense::add_weighted(d_table_.data() + factors_[i], stages_.data() + i * size(), outside,
                            {size(), size(), size()});
      }
      dense::row_times(next, outside, table_.data() + factors_[i], size());
    }
    return outside;
  }

  void append_identity(std::vector<Number>& matrices) const {
    for (std::size_t i = 0; i < area(); ++i) matrices.emplace_back(i % (size() + 1) == 0 ? 1 : 0);
  }

  // Makes B^n / n!. Where a class is mainly reached through several changes, its entry starts late
  // in the series, which is then longer by as many terms.
  void make_terms(const RateMatrix& rates) {
    append_identity(terms_);
    for (std::size_t to = 0; to < size(); ++to) {
      for (std::size_t from = 0; from < size(); ++from) {
        terms_.emplace_back((from == to ? speed_ - rates.exits()[from] : rates(from, to)) / speed_);
      }
    }
    std::vector<Number> largest(area());
    for (std::size_t i = 0; i < area(); ++i) largest[i] = terms_[i] + terms_[area() + i];
    std::size_t count = kTerms + 1;
    for (std::size_t n = 2; n < count; ++n) {
      job_.checkpoint();
      terms_.resize((n + 1) * area());
      Number* term = at(terms_, n);
      dense::multiply(term, at(terms_, n - 1), at(terms_, 1), size());
      scale(term, 1 / static_cast<double>(n));
      for (std::size_t i = 0; i < area() && n < size(); ++i) {
        if (largest[i] * Number(16) < term[i]) count = kTerms + n;
        largest[i] = std::max(largest[i], term[i]);
      }
    }
    weights_.resize(count);
  }

  // Entry 16 * place + digit is for x = digit * 16^(place - 1).
  static std::pair<std::size_t, std::size_t> factors_of(std::size_t index) {
    const std::size_t one = index / kRadix * kRadix + 1;
    if (index == one) return {index - 2, index - kRadix};
    return {index - 1, one};
  }

  void make_table(double longest) {
    const double steps = std::max(steps_of(longest), 1.0);
    const int place = std::ilogb(steps) / 4;
    const auto last = static_cast<std::size_t>(place * kRadix) +
                      static_cast<std::size_t>(std::ldexp(steps, -4 * place));
    table_.reserve((last + 1) * area());
    for (std::size_t index = 0; index <= last; ++index) {
      if (index % kRadix == 0) {
        append_identity(table_);
        continue;
      }
      job_.checkpoint();
      table_.resize((index + 1) * area());
      Number* entry = at(table_, index);
      if (index == 1) {
        set_weights(Number(1.0 / kRadix));
        dense::weighted_sum(entry, weights_.data(), terms_.data(), all_terms(area()));
      } else {
        const auto [a, b] = factors_of(index);
        dense::multiply(entry, at(table_, a), at(table_, b), size());
      }
      // Rounding errors in the sums of the rows would otherwise grow 16 times with each place.
      if (index % kRadix == 1) normalize_rows(entry);
    }
  }

  void normalize_rows(Number* matrix) const {
    for (std::size_t i = 0; i < size(); ++i) {
      Number total{};
      for (std::size_t j = i; j < area(); j += size()) total = total + matrix[j];
      for (std::size_t j = i; j < area(); j += size()) matrix[j] = matrix[j] / total;
    }
  }

  std::size_t size_;
  double speed_;
  // x for a branch of length 0, in infinitesimals. It does not grow with the rates, since a change
  // on such a branch would otherwise be evidence for infinite ones.
  double zero_speed_;
  Job& job_;
  std::vector<Number> terms_, table_, d_terms_, d_table_;

  // Of the selected branch.
  std::vector<Number> weights_, series_, outer_, stages_, spare_;
  std::array<std::size_t, kMaxDigits> factors_{};  // Offsets into the table.
  std::size_t n_factors_ = 0;
};

}  // namespace hedgerow::bayes
