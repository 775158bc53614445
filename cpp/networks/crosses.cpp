#include "networks/crosses.hpp"

#include <array>
#include <functional>
#include <numbers>

#include "kernels/widest.hpp"
#include "views/vector_math.hpp"
namespace hedgerow::networks {
namespace {

using ByRow = std::vector<std::uint32_t>;

constexpr std::size_t kMostRows = 40'000, kMostPairs = 150, kMostCoarse = 40, kMostScaled = 24;
constexpr std::uint32_t kFewLevels = 100;  // The networks learn how so few interact.
constexpr std::uint32_t kBuckets = 1U << 17U;
constexpr double kPrior = 5;  // in rows
// In standard errors.
constexpr double kLeastEvidence = 2.5, kEvidenceOfMisses = 3.5, kEvidenceOfCodes = 4;

// These take columns that are padded with zeros to whole vectors.
float dot(const float* a, const float* b, std::size_t count) {
  return views::lane_sum(count, [&](std::size_t i) { return a[i] * b[i]; });
}

void subtract(float* __restrict from, float factor, const float* __restrict other,
              std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) from[i] -= factor * other[i];
}

double mean_of(const Series& targets, std::span<const std::uint32_t> rows) {
  double total = 0;
  for (const std::size_t row : rows) total += targets[row];
  return total / static_cast<double>(rows.size());
}

// In standard errors.
struct Evidence {
  double of_mean, of_count;

  double strongest() const { return std::max(of_mean, of_count); }
};

// Of a target on two statistics of each row's level, for more and more columns. They are the mean
// target of the level's other rows, and the log of its count. Levels are below kBuckets.
class Regression {
 public:
  Regression(const Series& targets, std::span<const std::uint32_t> rows, Job& job)
      : job_(&job), size_(views::padded(rows.size())), logs_(rows.size() + 1) {
    const double mean = mean_of(targets, rows);
    for (const std::size_t row : rows) targets_.push_back(static_cast<float>(targets[row] - mean));
    residuals_.assign(targets_.begin(), targets_.end());
    for (Floats* column : {&residuals_, &parts_[0], &parts_[1]}) column->resize(size_);
    for (std::size_t k = 1; k < logs_.size(); ++k) logs_[k] = std::log(static_cast<float>(k));
  }

  Evidence evidence(const ByRow& levels) {
    find_parts(levels);
    const auto of = [&](const Floats& part) {
      const float squares = views::lane_sum(size_, [&](std::size_t i) {
        return residuals_[i] * part[i] * (residuals_[i] * part[i]);
      });
      // Each pair of rows in a level counts twice.
      const double error = std::max(std::numbers::sqrt2 * std::sqrt(squares), 1e-30);
      return dot(residuals_.data(), part.data(), size_) / error;
    };
    return {of(parts_[0]), std::abs(of(parts_[1]))};
  }

  void add(const ByRow& levels) {
    find_parts(levels);
    for (const Floats& part : parts_) {
      if (length(part) == 0) continue;
      subtract(residuals_.data(), dot(residuals_.data(), part.data(), size_), part.data(), size_);
      basis_.push_back(part);
    }
  }

 private:
  struct Tally {
    double sum = 0;
    std::uint32_t count = 0;
  };

  float length(const Floats& part) const { return std::sqrt(dot(part.data(), part.data(), size_)); }

  void write_statistics(const ByRow& levels) {
    tallies_.assign(std::ranges::max(levels) + 1, {});
    for (std::size_t i = 0; i < levels.size(); ++i) {
      tallies_[levels[i]].sum += targets_[i];
      ++tallies_[levels[i]].count;
    }
    std::array<double, 2> totals{};
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const auto [sum, count] = tallies_[levels[i]];
      totals[0] += parts_[0][i] = static_cast<float>((sum - targets_[i]) / (count + kPrior - 1));
      totals[1] += parts_[1][i] = logs_[count];
    }
    for (const std::size_t k : {0, 1}) {
      const auto mean = static_cast<float>(totals[k] / static_cast<double>(levels.size()));
      for (float& value : std::span(parts_[k]).first(levels.size())) value -= mean;
    }
  }

  // A block of rows at a time, so that the parts stay in the first cache.
  void subtract_basis() {
    constexpr std::size_t kBlock = 2048;
    std::vector<std::array<float, 2>> factors(basis_.size());
    const auto for_blocks = [&](const auto& visit) {
      for (std::size_t i = 0; i < size_; i += kBlock) {
        for (std::size_t b = 0; b < basis_.size(); ++b) {
          for (const std::size_t k : {0, 1}) {
            visit(&parts_[k][i], factors[b][k], &basis_[b][i], std::min(kBlock, size_ - i));
          }
        }
      }
    };
    kernels::with_widest_vectors([&](auto) {
      for_blocks([](float* part, float& factor, const float* known, std::size_t count) {
        factor += dot(part, known, count);
      });
      for_blocks(subtract);
    });
  }

  // What the two statistics have that those so far lack, each with a length of 1 or 0.
  void find_parts(const ByRow& levels) {
    job_->checkpoint();
    write_statistics(levels);
    auto& [means, counts] = parts_;
    const float least_of_means = 0.1F * length(means),
                least_of_counts = 0.1F * length(counts) + 1e-3F;
    const auto normalize = [&](Floats& part, float least) {
      const float left = length(part), factor = left > least ? 1 / left : 0;
      for (float& value : part) value *= factor;
    };
    subtract_basis();
    normalize(means, least_of_means);
    subtract(counts.data(), dot(counts.data(), means.data(), size_), means.data(), size_);
    normalize(counts, least_of_counts);
  }

  Job* job_;
  std::size_t size_;  // the rows, padded
  std::vector<float> logs_, targets_;
  Floats residuals_;
  std::array<Floats, 2> parts_;
  std::vector<Floats> basis_;
  std::vector<Tally> tallies_;
};

// Nearly the `of_mean` of a Regression with no columns yet, in one pass over the rows.
class Screen {
 public:
  Screen(const Series& targets, std::span<const std::uint32_t> rows)
      : tallies_(kBuckets), used_(rows.size()) {
    const double mean = mean_of(targets, rows);
    for (const std::size_t row : rows) {
      const auto x = static_cast<float>(targets[row] - mean);
      powers_.push_back({1, x, x * x, x * x * (x * x)});
    }
  }

  double evidence(const ByRow& levels) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const Powers own = powers_[i];
      Powers& tally = tallies_[levels[i]];
      used_[count] = levels[i];
      count += tally[0] == 0 ? 1 : 0;
      for (std::size_t k = 0; k < own.size(); ++k) tally[k] += own[k];
    }
    double products = 0, variance = 0;  // over the pairs of rows that share a level
    for (const std::uint32_t level : std::span(used_).first(count)) {
      const auto [rows, sum, squares, fourths] = std::exchange(tallies_[level], {});
      const double share = std::min(rows - 1, 1.0F) / (rows + kPrior - 1);
      products += share * (sum * sum - squares);
      variance += share * share * (squares * squares - fourths);
    }
    return variance > 0 ? products / std::sqrt(2 * variance) : 0;
  }

 private:
  using Powers = std::array<float, 4>;  // the 0th, 1st, 2nd and 4th

  std::vector<Powers> powers_, tallies_;  // by row, and by level
  ByRow used_;
};

struct Candidate {
  Candidate(const Factor& own, ByRow by_row)
      : factor(own), levels(std::move(by_row)), highest(std::ranges::max(levels)) {}

  Factor factor;
  ByRow levels;
  std::uint32_t highest;
  double strength = 0;
};

struct Pair {
  const Candidate *first, *second;
  double promise;

  ByRow levels() const {
    const auto cell = [&](std::size_t i) {
      return first->levels[i] * (std::uint64_t{second->highest} + 1) + second->levels[i];
    };
    ByRow joint(first->levels.size());
    bool are_many = false;
    for (std::size_t i = 0; i < joint.size() && !are_many; ++i) are_many = cell(i) >= kBuckets;
    for (std::size_t i = 0; i < joint.size(); ++i) {
      joint[i] =
          static_cast<std::uint32_t>(are_many ? cell(i) * 2654435761 >> 12U : cell(i)) % kBuckets;
    }
    return joint;
  }
};

std::vector<Pair> pairs_of(const std::vector<Candidate>& large,
                           const std::vector<Candidate>& others) {
  std::vector<Pair> pairs;
  const auto add = [&](const Candidate& a, const Candidate& b) {
    if (a.factor.source == b.factor.source) return;
    pairs.push_back({&a, &b, (1 + a.strength) * (1 + b.strength)});
  };
  for (std::size_t i = 0; i < large.size(); ++i) {
    for (std::size_t j = i + 1; j < large.size(); ++j) add(large[i], large[j]);
  }
  for (const Candidate& a : large) {
    for (const Candidate& b : others) add(a, b);
  }
  return pairs;
}

// The most promising pairs, each of which still has the `least` evidence after those before it.
template <class Strength>
std::vector<Cross> best_of(std::vector<Pair> pairs, Regression& regression, std::size_t most,
                           double least, const Strength& strength) {
  std::ranges::stable_sort(pairs, std::greater(), &Pair::promise);
  pairs.resize(std::min(pairs.size(), kMostPairs));
  std::vector<Cross> crosses;
  for (const Pair& pair : pairs) {
    if (pair.promise < least || crosses.size() == most) break;
    const ByRow levels = pair.levels();
    if (std::invoke(strength, regression.evidence(levels)) < least) continue;
    regression.add(levels);
    crosses.emplace_back(pair.first->factor, pair.second->factor);
  }
  return crosses;
}

}  // namespace

CrossSearch::CrossSearch(const Task& task, Job& job) : task_(&task), job_(&job) {
  constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();
  rows_.assign(std::size_t{std::ranges::max(task.groups)} + 1, kNone);
  for (std::uint32_t row = 0; row < task.rows(); ++row) {
    if (task.folds[row] != 0) rows_[task.groups[row]] = row;
  }
  std::erase(rows_, kNone);
  rows_.resize(std::min(rows_.size(), kMostRows));
}

ByRow CrossSearch::levels_of(const Factor& factor) const {
  job_->checkpoint();
  std::vector<double> steps;
  steps.reserve(rows_.size());
  for (const std::size_t row : rows_) steps.push_back(factor.step(*task_, row));
  return Levels::of(steps).by_row;
}

bool CrossSearch::is_like_codes(const Factor& number, std::span<const double> knots,
                                const Series& targets) const {
  if (rows_.empty()) return false;
  ByRow ramps;
  ramps.reserve(rows_.size());
  for (const std::size_t row : rows_) {
    const double x = task_->number(row, number.column);
    // A missing number goes with the highest ones.
    const auto below = std::ranges::count_if(knots, [&](double knot) { return !(x <= knot); });
    ramps.push_back(static_cast<std::uint32_t>(below));
  }
  Regression regression(targets, rows_, *job_);
  regression.add(ramps);
  return regression.evidence(levels_of(number)).of_mean >= kEvidenceOfCodes;
}

std::vector<Cross> CrossSearch::find(std::span<const Factor> fine, std::span<const Factor> coarse,
                                     const Series& targets, std::size_t most) const {
  if (rows_.empty()) return {};
  const auto candidate = [&](const Factor& factor) { return Candidate(factor, levels_of(factor)); };
  const auto is_large = [](const Candidate& own) { return own.highest > kFewLevels; };
  std::vector<Candidate> all;
  std::ranges::transform(fine, std::back_inserter(all), candidate);
  if (std::ranges::none_of(all, is_large)) return {};
  coarse = coarse.first(std::min(coarse.size(), kMostCoarse));
  std::ranges::transform(coarse, std::inserter(all, all.begin()), candidate);

  Regression regression(targets, rows_, *job_);
  for (Candidate& own : all) own.strength = regression.evidence(own.levels).strongest();
  std::vector<Candidate> large, others;
  for (std::size_t i = 0; i < all.size(); ++i) {
    regression.add(all[i].levels);
    (i >= coarse.size() && is_large(all[i]) ? large : others).push_back(std::move(all[i]));
  }

  std::vector<Pair> pairs = pairs_of(large, others);
  std::ranges::stable_sort(pairs, std::greater(), &Pair::promise);
  pairs.resize(std::min(pairs.size(), kMostPairs));
  for (Pair& pair : pairs) pair.promise = regression.evidence(pair.levels()).strongest();
  return best_of(std::move(pairs), regression, most, kLeastEvidence, &Evidence::strongest);
}

std::vector<Cross> CrossSearch::find_missed(std::vector<Scales> columns, const Series& misses,
                                            std::size_t most) const {
  if (rows_.empty()) return {};
  std::ranges::stable_sort(columns, std::greater(), &Scales::values);
  std::vector<std::vector<Candidate>> all(std::min(columns.size(), kMostScaled));
  for (std::size_t j = 0; j < all.size(); ++j) {
    for (const Factor& factor : columns[j].factors) {
      Candidate own(factor, levels_of(factor));
      if (all[j].empty() || own.highest > all[j].back().highest) all[j].push_back(std::move(own));
    }
  }
  Screen screen(misses, rows_);
  std::vector<Pair> pairs;
  for (auto a = all.begin(); a != all.end(); ++a) {
    for (auto b = a; b != all.end(); ++b) {
      // Like goes with like, since all pairs of sizes would take four times as long.
      for (std::size_t k = 0; k < std::max(a->size(), b->size()); ++k) {
        job_->checkpoint();
        Pair pair{&(*a)[std::min(k, a->size() - 1)], &(*b)[std::min(k, b->size() - 1)], 0};
        pair.promise = screen.evidence(pair.levels());
        pairs.push_back(pair);
      }
    }
  }
  Regression regression(misses, rows_, *job_);
  return best_of(std::move(pairs), regression, most, kEvidenceOfMisses, &Evidence::of_mean);
}

}  // namespace hedgerow::networks
