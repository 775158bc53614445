#include "bayes/pruning.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <stdexcept>
#include <type_traits>

#include "bayes/propagator.hpp"

namespace hedgerow::bayes {
namespace {

using Gradient = std::vector<double>*;

// Both passes. Going up, each branch multiplies its message into its parent's row. Going down
// undoes those steps in reverse, and a row becomes the derivative of the log-likelihood by what it
// held. So a polytomy is no special case, and nothing is divided out.
//
// Doubles give up when a class underflows, since later evidence could still favor it, or when a
// derivative is so large that an underflow within a branch could matter.
template <class Number, std::size_t kSize>
class Passes {
 public:
  Passes(const Branches& branches, const RateMatrix& rates, std::span<const double> prior,
         Column<Number>& memory, Job& job)
      : branches_(branches),
        propagator_(rates, branches.longest(), job),
        prior_(prior.begin(), prior.end()),
        outside_(size()),
        derivative_(size()),
        pacer_(job) {
    memory.reserve(branches.n_slots() * size() + branches.all().size() * (size() + 1));
    rows_ = memory.data();
    saved_ = rows_ + branches.n_slots() * size();
  }

  // Each returns nothing if doubles were not enough.
  std::optional<LogLikelihood> run(Gradient gradient) {
    const auto found = up();
    if (!found || !down<true>([](std::size_t, const Number*) {})) return {};
    *gradient = propagator_.gradient();
    return found;
  }

  std::optional<LogLikelihood> run(const PosteriorOutput& output) {
    const auto write = [&](std::size_t slot, const Number* derivative) {
      const auto id = static_cast<std::size_t>(branches_.id(slot));
      Number* weights = outside_.data();
      for (std::size_t k = 0; k < size(); ++k) weights[k] = derivative[k] * row(slot)[k];
      normalize(weights, &output.proba[id * size()]);
      output.predicted[id] =
          static_cast<ClassId>(std::max_element(weights, weights + size()) - weights);
    };
    const auto found = up();
    if (!found || !down<false>(write)) return {};
    for (std::size_t label = 0; label * size() < output.leave_one_out.size(); ++label) {
      pacer_.step(size());
      normalize(row(branches_.slot_of_label(label)), &output.leave_one_out[label * size()]);
    }
    return found;
  }

 private:
  static constexpr bool kPlain = std::is_same_v<Number, double>;

  std::size_t size() const { return propagator_.size(); }
  Number* row(std::size_t slot) const { return rows_ + slot * size(); }
  // The parent's row before this branch's message, and the factor that then kept it in range.
  Number* saved(std::size_t branch) const { return saved_ + branch * (size() + 1); }

  HEDGEROW_ALWAYS_INLINE void normalize(const Number* weights, double* out) const {
    const Number total = dense::sum(weights, size());
    for (std::size_t k = 0; k < size(); ++k) out[k] = static_cast<double>(weights[k] / total);
  }

  HEDGEROW_ALWAYS_INLINE const Number* message(const Branches::Branch& branch) {
    if (branch.child >= 0) return propagator_.up(row(branch.child));
    return propagator_.up(static_cast<std::size_t>(-1 - branch.child));
  }

  std::optional<LogLikelihood> up() {
    if (kPlain && propagator_.has_tiny_entry()) return {};
    branches_.fill_allowed(rows_);
    const auto all = branches_.all();
    long double left_out = 0;
    double exponent = 0;
    for (std::size_t index = all.size(); index-- > 0;) {
      pacer_.step(size() * size());
      left_out += propagator_.select(all[index].length);
      const Number* __restrict sent = message(all[index]);
      Number* __restrict parent = row(all[index].parent);
      Number* __restrict before = saved(index);
      for (std::size_t k = 0; k < size(); ++k) {
        before[k] = parent[k];
        parent[k] = parent[k] * sent[k];
      }
      before[size()] = Number(1);
      if constexpr (kPlain) {
        for (std::size_t k = 0; k < size(); ++k) {
          if (parent[k] < 1e-280 && before[k] > 0 && sent[k] > 0) [[unlikely]]
            return {};
        }
        const double total = dense::sum(parent, size());
        if (total > 0x1p-60 && total < 0x1p60) continue;
        if (!(total > 0x1p-300)) return {};
        exponent += std::ilogb(total);
        before[size()] = std::ldexp(1.0, -std::ilogb(total));
        for (std::size_t k = 0; k < size(); ++k) parent[k] *= before[size()];
      }
    }
    total_ = dense::dot(prior_.data(), row(0), size());
    if (kPlain && !(Number(0x1p-300) < total_)) return {};
    require_possible(ExtendedFloat(total_));
    LogLikelihood found(ExtendedFloat{total_});
    found.finite += static_cast<double>(left_out + exponent * std::numbers::ln2_v<long double>);
    return found;
  }

  // Calls `visit(slot, derivative)` while the slot's row still holds its likelihoods.
  template <bool kGradient, class Visit>
  bool down(const Visit& visit) {
    Number* derivative = derivative_.data();
    for (std::size_t k = 0; k < size(); ++k) derivative[k] = prior_[k] / total_;
    visit(0, derivative);
    std::copy_n(derivative, size(), row(0));
    const auto all = branches_.all();
    for (std::size_t index = 0; index < all.size(); ++index) {
      pacer_.step(size() * size());
      const Branches::Branch& branch = all[index];
      propagator_.select(branch.length);
      Number* outside = outside_.data();
      if (!undo(message(branch), saved(index), row(branch.parent), outside)) return false;
      if (branch.child < 0) {
        propagator_.down(outside, static_cast<std::size_t>(-1 - branch.child));
        continue;
      }
      Number* child = row(branch.child);
      propagator_.template down<kGradient>(outside, child, derivative);
      visit(branch.child, derivative);
      for (std::size_t k = 0; k < size(); ++k) child[k] = derivative[k];
    }
    return true;
  }

  HEDGEROW_ALWAYS_INLINE bool undo(const Number* sent, const Number* before,
                                   Number* __restrict parent, Number* __restrict outside) const {
    Number total{};
    for (std::size_t k = 0; k < size(); ++k) {
      const Number scaled = parent[k] * before[size()];
      outside[k] = scaled * before[k];
      parent[k] = scaled * sent[k];
      if constexpr (kPlain) total += scaled;
    }
    return total < Number(1e200);
  }

  const Branches& branches_;
  Propagator<Number, kSize> propagator_;
  std::vector<Number> prior_, outside_, derivative_;
  Pacer pacer_;
  Number* rows_ = nullptr;
  Number* saved_ = nullptr;
  Number total_{};
};

}  // namespace

void check_sizes(const Branches& branches, const RateMatrix& rates, std::span<const double> prior) {
  if (rates.size() != branches.labels().n_classes() || prior.size() != rates.size()) {
    throw std::invalid_argument("the rates and the prior must have an entry for each class");
  }
}

void require_possible(ExtendedFloat probability) {
  if (ExtendedFloat() < probability) return;
  throw std::invalid_argument(
      "the labels are impossible: they need a change whose rate is 0, or a root whose prior is 0");
}

Pruning::Pruning(const Branches& branches, std::span<const double> prior)
    : branches_(branches), prior_(prior) {}

template <class Goal>
LogLikelihood Pruning::run(const RateMatrix& rates, const Goal& goal, Job& job) {
  check_sizes(branches_, rates, prior_);
  const auto plain = [&]<std::size_t kSize> {
    return Passes<double, kSize>(branches_, rates, prior_, plain_, job).run(goal);
  };
  std::optional<LogLikelihood> found;
  switch (rates.size()) {
    case 2:
      found = plain.template operator()<2>();
      break;
    case 3:
      found = plain.template operator()<3>();
      break;
    case 4:
      found = plain.template operator()<4>();
      break;
    default:
      found = plain.template operator()<0>();
  }
  if (!found) found = Passes<ExtendedFloat, 0>(branches_, rates, prior_, extended_, job).run(goal);
  if (!found) throw std::logic_error("extended floats cannot run out of range");
  return *found;
}

LogLikelihood Pruning::differentiate(const RateMatrix& rates, std::vector<double>& gradient,
                                     Job& job) {
  return run(rates, &gradient, job);
}

LogLikelihood Pruning::posteriors(const RateMatrix& rates, const PosteriorOutput& output,
                                  Job& job) {
  const std::size_t left_out = output.leave_one_out.size();
  if (output.predicted.size() != branches_.n_slots() ||
      output.proba.size() != branches_.n_slots() * rates.size() ||
      (left_out > 0 && left_out != branches_.labels().size() * rates.size())) {
    throw std::invalid_argument("the output must have a row for each node");
  }
  return run(rates, output, job);
}

std::vector<double> expected_changes(const Branches& branches, const RateMatrix& rates,
                                     std::span<const double> prior, Job& job) {
  std::vector<double> counts;
  Pruning(branches, prior).differentiate(rates, counts, job);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (i % (rates.size() + 1) == 0) continue;
    counts[i] = rates.values()[i] > 0 ? counts[i] * rates.values()[i] : 0;
  }
  return counts;
}

// Pruning with a maximum in place of each sum (Pupko, Pe'er, Shamir and Graur, 2000).
std::vector<ClassId> likeliest_history(const Branches& branches, const RateMatrix& rates,
                                       std::span<const double> prior, Job& job) {
  check_sizes(branches, rates, prior);
  const std::size_t size = rates.size();
  Propagator<ExtendedFloat> propagator(rates, branches.longest(), job);
  auto rows = Column<ExtendedFloat>::uninitialized(branches.n_slots() * size);
  branches.fill_allowed(rows.data());
  // By slot, and by its parent's class.
  Column<ClassId> choices(branches.n_slots() * size);
  std::vector<ExtendedFloat> best(size);
  Pacer pacer(job);
  for (auto branch = branches.all().rbegin(); branch != branches.all().rend(); ++branch) {
    const std::size_t child = static_cast<std::size_t>(branch->child) * size;
    propagator.select(branch->length);
    std::ranges::fill(best, ExtendedFloat());
    for (std::size_t to = 0; to < size; ++to) {
      if (!(ExtendedFloat() < rows[child + to])) continue;
      pacer.step(size * size);
      const ExtendedFloat* column = propagator.up(to);
      for (std::size_t from = 0; from < size; ++from) {
        const ExtendedFloat value = column[from] * rows[child + to];
        if (!(best[from] < value)) continue;
        best[from] = value;
        choices[child + from] = static_cast<ClassId>(to);
      }
    }
    ExtendedFloat* parent = &rows[static_cast<std::size_t>(branch->parent) * size];
    for (std::size_t k = 0; k < size; ++k) parent[k] = parent[k] * best[k];
  }

  for (std::size_t k = 0; k < size; ++k) best[k] = rows[k] * ExtendedFloat(prior[k]);
  const auto root = std::max_element(best.begin(), best.end());
  require_possible(*root);
  std::vector<ClassId> history(branches.n_slots());
  history[branches.id(0)] = static_cast<ClassId>(root - best.begin());
  for (const Branches::Branch& branch : branches.all()) {
    pacer.step();
    const auto above = static_cast<std::size_t>(history[branches.id(branch.parent)]);
    history[branches.id(branch.child)] =
        choices[static_cast<std::size_t>(branch.child) * size + above];
  }
  return history;
}

}  // namespace hedgerow::bayes
