#include "networks/levels.hpp"

#include <array>
#include <numeric>

#include "support/pacer.hpp"
#include "support/random.hpp"
#include "support/sorting.hpp"

namespace hedgerow::networks {
namespace {

constexpr std::array<double, 5> kPriors{1, 3, 10, 30, 100};  // in rows
constexpr std::size_t kParts = 5;
// The additive model behind `adjusted`. It is too coarse to learn any one row's target.
constexpr std::size_t kBins = 16, kRowsPerBin = 50, kMostRows = 20'000, kPasses = 3;
constexpr double kBinPrior = 20;

bool is_key(double key) { return std::abs(key) < 1e300; }

struct Sum {
  double value = 0, mass = 0;

  void add(double target, double weight) {
    value += weight * target;
    mass += weight;
  }
  Sum operator-(const Sum& other) const { return {value - other.value, mass - other.mass}; }
  double mean(double prior) const { return value / (mass + prior); }
};

// Over the rows of one level.
struct Sums {
  Sum total;
  std::array<Sum, kParts + 1> by_fold;
  std::array<Sum, 2 * kParts> by_part;
};

Series centered(const Task& task, std::size_t k, bool takes_root) {
  Series column(task.rows());
  Sum sum;
  for (std::size_t row = 0; row < column.size(); ++row) {
    column[row] = takes_root ? std::sqrt(task.target(row, k)) : task.target(row, k);
    sum.add(column[row], task.weights[row]);
  }
  for (float& value : column) value = static_cast<float>(value - sum.mean(0));
  return column;
}

// Each row's bin, among a few that many of `rows` share. A missing number is in the last.
std::vector<std::uint8_t> bins_of_number(const Task& task, std::size_t column,
                                         std::span<const std::uint32_t> rows) {
  const auto value = [&](std::size_t row) {
    const double x = task.number(row, column);
    return std::isnan(x) ? std::numeric_limits<double>::infinity() : x;
  };
  std::vector<double> sorted, edges;
  for (const std::size_t row : rows) sorted.push_back(value(row));
  sort_numbers(sorted);
  const std::size_t count = std::min(kBins, 2 + rows.size() / kRowsPerBin);
  for (std::size_t k = 1; k < count; ++k) edges.push_back(sorted[k * rows.size() / count]);
  keep_distinct(edges);
  std::vector<std::uint8_t> bins(task.rows());
  for (std::size_t row = 0; row < bins.size(); ++row) {
    const double x = value(row);
    bins[row] = static_cast<std::uint8_t>(
        std::ranges::count_if(edges, [&](double edge) { return edge < x; }));
  }
  return bins;
}

// The rare levels share bin 0.
std::vector<std::uint8_t> bins_of_levels(const Levels& levels,
                                         std::span<const std::uint32_t> rows) {
  std::vector<std::size_t> by_level(levels.size() + 1);
  for (const std::size_t row : rows) ++by_level[levels.by_row[row]];
  std::size_t last = 0;
  for (std::size_t& count : by_level) count = count >= 2 * kRowsPerBin ? ++last : 0;
  std::vector<std::uint8_t> bins;
  bins.reserve(levels.by_row.size());
  for (const std::size_t level : levels.by_row)
    bins.push_back(static_cast<std::uint8_t>(by_level[level]));
  return bins;
}

// Takes from the targets of all rows what an additive model of `rows` expects, by backfitting.
void subtract_effects(const std::vector<std::vector<std::uint8_t>>& inputs,
                      std::span<const std::uint32_t> rows, std::span<const float> weights,
                      Series& targets, Job& job) {
  using ByBin = std::array<double, 256>;
  std::vector<double> left;
  for (const std::size_t row : rows) left.push_back(targets[row]);
  std::vector<ByBin> effects(inputs.size());
  for (std::size_t turn = 0; turn < kPasses * inputs.size(); ++turn) {
    const std::vector<std::uint8_t>& bins = inputs[turn % inputs.size()];
    std::array<Sum, 256> sums;
    for (std::size_t i = 0; i < rows.size(); ++i)
      sums[bins[rows[i]]].add(left[i], weights[rows[i]]);
    ByBin means{};
    for (std::size_t bin = 0; bin < means.size(); ++bin) {
      effects[turn % inputs.size()][bin] += means[bin] = sums[bin].mean(kBinPrior);
    }
    for (std::size_t i = 0; i < rows.size(); ++i) left[i] -= means[bins[rows[i]]];
    job.checkpoint();
  }
  left.assign(targets.begin(), targets.end());
  for (std::size_t j = 0; j < inputs.size(); ++j) {
    for (std::size_t row = 0; row < left.size(); ++row) left[row] -= effects[j][inputs[j][row]];
    job.checkpoint();
  }
  std::ranges::transform(left, targets.begin(), [](double x) { return static_cast<float>(x); });
}

}  // namespace

Levels Levels::of(std::span<const double> keys) {
  constexpr std::size_t kAtOnce = 64;
  Levels levels{{}, std::vector<std::uint32_t>(keys.size())};
  std::ranges::copy_if(keys, std::back_inserter(levels.keys), is_key);
  keep_distinct(levels.keys);
  levels.keys.shrink_to_fit();
  for (std::size_t i = 0; i < keys.size(); i += kAtOnce) {
    places_among(levels.keys, keys.subspan(i, std::min(kAtOnce, keys.size() - i)),
                 &levels.by_row[i]);
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!is_key(keys[i])) levels.by_row[i] = static_cast<std::uint32_t>(levels.size());
  }
  return levels;
}

Levels Levels::of_codes(const Task& task, std::size_t column) {
  // Each code is shifted by 1, so that 0 is none.
  Levels levels{{}, std::vector<std::uint32_t>(task.rows())};
  std::vector<std::uint32_t> places(task.codes + 1);
  for (std::size_t row = 0; row < task.rows(); ++row) {
    levels.by_row[row] = static_cast<std::uint32_t>(std::max(task.code(row, column), -1) + 1);
    places[levels.by_row[row]] = 1;
  }
  for (std::uint32_t code = 0; code < task.codes; ++code) {
    if (std::exchange(places[code + 1], levels.size()) != 0) levels.keys.push_back(code);
  }
  places[0] = static_cast<std::uint32_t>(levels.size());
  for (std::uint32_t& level : levels.by_row) level = places[level];
  return levels;
}

Members::Members(const Levels& levels) : starts_(levels.size() + 2), rows_(levels.by_row.size()) {
  for (const std::uint32_t level : levels.by_row) ++starts_[level];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (auto row = static_cast<std::uint32_t>(rows_.size()); row-- > 0;) {
    rows_[--starts_[levels.by_row[row]]] = row;
  }
}

Estimator::Estimator(const Task& task, std::size_t views, std::uint64_t seed, Job& job)
    : task_(&task),
      views_(views),
      job_(&job),
      parts_of_fold_(kParts / task.networks),
      parts_(task.rows()) {
  require(parts_of_fold_ > 0, "folds");
  for (std::size_t row = 0; row < task.rows(); ++row) {
    const auto fold =
        task.folds[row] < 0 ? task.networks : static_cast<std::size_t>(task.folds[row]);
    const std::size_t part = Random(seed, task.groups[row]).below(parts_of_fold_);
    parts_[row] = static_cast<std::uint8_t>(fold * parts_of_fold_ + part);
  }
  for (std::size_t k = 0; k < task.target_columns(); ++k) {
    residuals_.push_back(centered(task, k, false));
  }
}

const std::vector<Series>& Estimator::adjusted() {
  if (!adjusted_.empty()) return adjusted_;
  const Task& task = *task_;
  std::vector<std::uint32_t> all, rows;
  for (std::uint32_t row = 0; row < task.rows(); ++row) {
    if (deciding(row) != 0) all.push_back(row);
  }
  for (std::size_t i = 0; i < all.size(); i += 1 + all.size() / kMostRows) rows.push_back(all[i]);
  std::vector<std::vector<std::uint8_t>> inputs;
  for (const std::size_t j : task.numbers) {
    if (!task.is_wave(j) && !rows.empty()) inputs.push_back(bins_of_number(task, j, rows));
    job_->checkpoint();
  }
  for (std::size_t j = 0; j < task.inputs.code_columns; ++j) {
    inputs.push_back(bins_of_levels(Levels::of_codes(task, j), rows));
    job_->checkpoint();
  }
  for (std::size_t k = 0; k < task.target_columns(); ++k) {
    // The root brings effects that multiply nearer to adding up.
    adjusted_.push_back(centered(task, k, task.are_amounts));
    subtract_effects(inputs, rows, task.weights, adjusted_.back(), *job_);
  }
  return adjusted_;
}

Statistic Estimator::count(const Members& members) const {
  Statistic counts{{}, {Series(task_->rows())}};
  std::vector<std::uint32_t> sizes(std::size_t{std::ranges::max(task_->groups)} + 1);  // in a level
  Pacer pacer(*job_);
  for (std::size_t level = 0; level < members.size(); ++level) {
    const std::size_t count = members[level].size();
    counts.by_level.push_back(static_cast<float>(std::log1p(count)));
    // A row to come is not among those counted, so neither is a training row or its group.
    const auto alone = static_cast<float>(std::log(count));
    for (const std::size_t row : members[level]) ++sizes[task_->groups[row]];
    for (const std::size_t row : members[level]) {
      const std::size_t size = sizes[task_->groups[row]];
      counts.by_row[0][row] = size == 1 ? alone : static_cast<float>(std::log1p(count - size));
    }
    for (const std::size_t row : members[level]) sizes[task_->groups[row]] = 0;
    pacer.step(count);
  }
  return counts;
}

// Calls `visit(rows, sums)` for each level in turn.
template <class Visit>
void Estimator::sum_levels(const Members& members, const Series& targets,
                           const Visit& visit) const {
  Pacer pacer(*job_);
  std::array<std::size_t, 2 * kParts> fold_of{};
  for (std::size_t part = 0; part < fold_of.size(); ++part) fold_of[part] = part / parts_of_fold_;
  for (std::size_t level = 0; level < members.size(); ++level) {
    Sums sums;
    const std::span rows = members[level];
    for (const std::size_t row : rows) {
      for (Sum* sum :
           {&sums.total, &sums.by_fold[fold_of[parts_[row]]], &sums.by_part[parts_[row]]}) {
        sum->add(targets[row], task_->weights[row]);
      }
    }
    visit(rows, sums);
    pacer.step(rows.size());
  }
}

std::optional<Statistic> Estimator::mean(const Members& members, const Series& targets,
                                         double least) const {
  std::array<double, kPriors.size()> gains{};  // in the squared error of the deciding rows
  sum_levels(members, targets, [&](std::span<const std::uint32_t> rows, const Sums& sums) {
    for (const std::size_t row : rows) {
      const Sum others = sums.total - sums.by_part[parts_[row]];
      const double weight = deciding(row), twice = 2.0 * targets[row];
      for (std::size_t p = 0; p < kPriors.size(); ++p) {
        const double mean = others.mean(kPriors[p]);
        gains[p] += weight * mean * (twice - mean);
      }
    }
  });
  double error = 0;
  for (std::size_t row = 0; row < targets.size(); ++row) {
    error += deciding(row) * targets[row] * targets[row];
  }
  const auto best = static_cast<std::size_t>(std::ranges::max_element(gains) - gains.begin());
  if (!(gains[best] > least * error)) return std::nullopt;

  Statistic means{{}, std::vector(views_, Series(targets.size()))};
  sum_levels(members, targets, [&](std::span<const std::uint32_t> rows, const Sums& sums) {
    means.by_level.push_back(static_cast<float>(sums.total.mean(kPriors[best])));
    for (std::size_t network = 0; network < views_; ++network) {
      const Sum outside = sums.total - sums.by_fold[network];
      for (const std::size_t row : rows) {
        const bool is_held_out = task_->folds[row] == static_cast<std::int32_t>(network);
        const Sum seen = is_held_out ? outside : outside - sums.by_part[parts_[row]];
        means.by_row[network][row] = static_cast<float>(seen.mean(kPriors[best]));
      }
    }
  });
  return means;
}

}  // namespace hedgerow::networks
