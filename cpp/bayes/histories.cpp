#include "bayes/histories.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "bayes/propagator.hpp"
#include "bayes/pruning.hpp"
#include "support/random.hpp"

namespace hedgerow::bayes {
namespace {

static_assert(kMaxMatrixClasses <= 256, "a class must fit a byte");

// Jumps that are tried, over all the histories; and entries in the powers of the jump matrix.
constexpr double kMaxJumps = 2e8;
constexpr double kMaxTable = 5e7;

// A distribution over 0, 1, 2 and so on.
class Discrete {
 public:
  void set(std::span<const ExtendedFloat> weights) {
    const ExtendedFloat total = dense::sum(weights.data(), weights.size());
    require_possible(total);
    sums_.clear();
    double sum = 0;
    for (const ExtendedFloat weight : weights) {
      sums_.push_back(sum += static_cast<double>(weight / total));
    }
  }

  std::size_t draw(Random& random) const {
    const double point = random.uniform() * sums_.back();
    std::size_t index = 0;
    while (index + 1 < sums_.size() && sums_[index] <= point) ++index;
    return index;
  }

 private:
  std::vector<double> sums_;
};

// Distributions that belong to one branch, and are made when a history first needs them.
class BranchCache {
 public:
  explicit BranchCache(std::size_t size) : values_(size), made_(size, 0) {}

  void next_branch() { ++branch_; }
  template <class Weigh>
  const Discrete& get(std::size_t key, const Weigh& weigh) {
    if (std::exchange(made_[key], branch_) != branch_) values_[key].set(weigh());
    return values_[key];
  }

 private:
  std::vector<Discrete> values_;
  std::vector<std::size_t> made_;
  std::size_t branch_ = 0;
};

// Paths between given classes, by uniformization (Hobolth and Stone, 2009). Jumps come at the
// highest rate of leaving a class, and follow B = I + Q / speed, so some change nothing.
class PathSampler {
 public:
  struct Step {
    double position;
    std::uint8_t to;
  };

  PathSampler(const RateMatrix& rates, double speed, Job& job)
      : size_(rates.size()), speed_(speed), pacer_(job), powers_(size_), counts_(size_ * size_) {
    for (std::size_t to = 0; to < size_; ++to) {
      for (std::size_t from = 0; from < size_; ++from) {
        jump_.emplace_back((from == to ? speed - rates.exits()[from] : rates(from, to)) / speed);
        powers_[to].emplace_back(from == to ? 1 : 0);
      }
    }
  }

  void select(double length) {
    length_ = length;
    counts_.next_branch();
  }

  // The jumps on the selected branch, from the top. They last until the next call.
  std::span<const Step> draw(std::size_t from, std::size_t to, Random& random) {
    const auto weigh = [&] { return weigh_counts(from, to); };
    steps_.resize(counts_.get(from * size_ + to, weigh).draw(random));
    for (Step& step : steps_) step.position = random.uniform() * length_;
    std::ranges::sort(steps_, {}, &Step::position);
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      pacer_.step(size_);
      const std::size_t left = steps_.size() - 1 - i;
      from = left == 0 ? to : draw_next(from, power(left, to), random);
      steps_[i].to = static_cast<std::uint8_t>(from);
    }
    return steps_;
  }

 private:
  // Column `to` of B^n.
  const ExtendedFloat* power(std::size_t n, std::size_t to) {
    std::vector<ExtendedFloat>& columns = powers_[to];
    while (columns.size() <= n * size_) {
      pacer_.step(size_ * size_);
      columns.resize(columns.size() + size_);
      ExtendedFloat* last = &columns[columns.size() - size_];
      dense::times_column(last, jump_.data(), last - size_, size_);
    }
    return &columns[n * size_];
  }

  // Of each number of jumps. A branch of length 0 gets the fewest that join its ends.
  std::span<const ExtendedFloat> weigh_counts(std::size_t from, std::size_t to) {
    const ExtendedFloat mean = length_ > 0 ? ExtendedFloat(speed_) * ExtendedFloat(length_)
                                           : ExtendedFloat::infinitesimal();
    weights_.clear();
    ExtendedFloat poisson(1);
    ExtendedFloat total;
    for (std::size_t n = 0; ExtendedFloat() < total || n < size_; ++n) {
      weights_.push_back(poisson * power(n, to)[from]);
      total = total + weights_.back();
      poisson = poisson * mean / ExtendedFloat(static_cast<double>(n + 1));
      // Terms rise to the mean, so one this small is in the tail.
      if (poisson < total * ExtendedFloat(1e-17)) break;
    }
    return weights_;
  }

  std::size_t draw_next(std::size_t from, const ExtendedFloat* reach, Random& random) {
    weights_.resize(size_);
    for (std::size_t k = 0; k < size_; ++k) weights_[k] = jump_[k * size_ + from] * reach[k];
    next_.set(weights_);
    return next_.draw(random);
  }

  std::size_t size_;
  double speed_;
  double length_ = 0;
  Pacer pacer_;
  std::vector<ExtendedFloat> jump_;                 // B, by columns.
  std::vector<std::vector<ExtendedFloat>> powers_;  // By column, then by power.
  BranchCache counts_;
  Discrete next_;
  std::vector<ExtendedFloat> weights_;
  std::vector<Step> steps_;
};

void check_work(const Branches& branches, double speed, std::size_t histories) {
  double length = 0;
  for (const Branches::Branch& branch : branches.all()) length += branch.length.length();
  const auto classes = static_cast<double>(branches.labels().n_classes());
  if (speed * length * static_cast<double>(histories) > kMaxJumps) {
    throw std::invalid_argument(
        "at these rates the maps could hold over 200 million changes: draw fewer maps, or give "
        "lower rates");
  }
  if (speed * branches.longest() * classes * classes > kMaxTable) {
    throw std::invalid_argument(
        "the rates are too high to follow each change on the longest branch: give lower rates");
  }
}

// Slots by classes: the probability of the labels at and below each node.
Column<ExtendedFloat> likelihoods_below(const Branches& branches,
                                        Propagator<ExtendedFloat>& propagator, Job& job) {
  const std::size_t size = propagator.size();
  auto rows = Column<ExtendedFloat>::uninitialized(branches.n_slots() * size);
  branches.fill_allowed(rows.data());
  Pacer pacer(job);
  for (auto branch = branches.all().rbegin(); branch != branches.all().rend(); ++branch) {
    pacer.step(size * size);
    propagator.select(branch->length);
    const ExtendedFloat* sent =
        propagator.up(&rows[static_cast<std::size_t>(branch->child) * size]);
    ExtendedFloat* parent = &rows[static_cast<std::size_t>(branch->parent) * size];
    for (std::size_t k = 0; k < size; ++k) parent[k] = parent[k] * sent[k];
  }
  return rows;
}

}  // namespace

// The classes of the nodes are drawn from the root down, each branch for all the histories at once.
Histories sample_histories(const Branches& branches, const RateMatrix& rates,
                           std::span<const double> prior, std::span<const std::uint64_t> seeds,
                           Job& job) {
  check_sizes(branches, rates, prior);
  const std::size_t size = rates.size();
  const std::size_t count = seeds.size();
  const double speed = std::max(*std::ranges::max_element(rates.exits()), 1e-300);
  check_work(branches, speed, count);
  Propagator<ExtendedFloat> propagator(rates, branches.longest(), job);
  const Column<ExtendedFloat> rows = likelihoods_below(branches, propagator, job);
  std::vector<Random> randoms(seeds.begin(), seeds.end());
  Histories found;
  found.classes.resize(branches.n_slots() * count);
  found.times.resize(count * size);
  const auto classes_of = [&](std::int32_t slot) {
    return found.classes.data() + static_cast<std::size_t>(branches.id(slot)) * count;
  };

  std::vector<ExtendedFloat> weights(size), start(size);
  for (std::size_t k = 0; k < size; ++k) weights[k] = rows[k] * ExtendedFloat(prior[k]);
  Discrete root;
  root.set(weights);
  for (std::size_t i = 0; i < count; ++i) {
    classes_of(0)[i] = static_cast<std::uint8_t>(root.draw(randoms[i]));
  }

  PathSampler paths(rates, speed, job);
  BranchCache ends(size);
  Pacer pacer(job);
  for (const Branches::Branch& branch : branches.all()) {
    const ExtendedFloat* below = &rows[static_cast<std::size_t>(branch.child) * size];
    propagator.select(branch.length);
    propagator.up(below);
    paths.select(branch.length.length());
    ends.next_branch();
    const std::uint8_t* tops = classes_of(branch.parent);
    std::uint8_t* bottoms = classes_of(branch.child);
    for (std::size_t i = 0; i < count; ++i) {
      pacer.step(size);
      std::uint8_t current = tops[i];
      const auto weigh = [&] {
        std::ranges::fill(start, ExtendedFloat());
        start[current] = ExtendedFloat(1);
        propagator.down<false>(start.data(), below, weights.data());
        for (std::size_t k = 0; k < size; ++k) weights[k] = weights[k] * below[k];
        return std::span(weights);
      };
      bottoms[i] = static_cast<std::uint8_t>(ends.get(current, weigh).draw(randoms[i]));
      double since = 0;
      for (const auto [position, to] : paths.draw(current, bottoms[i], randoms[i])) {
        if (to == current) continue;
        found.times[i * size + current] += position - std::exchange(since, position);
        found.changes.history.push_back(static_cast<std::int32_t>(i));
        found.changes.node.push_back(branches.id(branch.child));
        found.changes.position.push_back(position);
        found.changes.from.push_back(std::exchange(current, to));
        found.changes.to.push_back(to);
      }
      found.times[i * size + current] += branch.length.length() - since;
    }
  }
  return found;
}

}  // namespace hedgerow::bayes
