#include "networks/design.hpp"

#include <array>
#include <numeric>

#include "networks/crosses.hpp"
namespace hedgerow::networks {
namespace {

constexpr std::size_t kSample = 20'000, kSampleOfEstimates = 5000;
constexpr std::size_t kFewestForMark = 5, kFewestLevels = 12, kMostScoreCurves = 8;
constexpr std::size_t kMostRamps =
    2048;  // of all numbers together, since each step updates them all
constexpr double kDay = 86400, kYear = 365 * kDay, kLeastUnit = 1e-300;
constexpr std::array<double, 4> kStepsOfBulk{4, 16, 64, 4096};  // from coarse to fine
constexpr double kLeastExplained = 0.001;  // of the targets, by the means of some levels
constexpr double kDamping = 0.5;           // of a trend, past the last date

struct Cycle {
  double days;
  std::size_t steps, ramps;
};
constexpr std::array<Cycle, Task::kCycles> kCycles{{{1, 1440, 48}, {7, 7, 7}, {365, 366, 12}}};

template <class... Fields>
void append(std::vector<std::int32_t>& array, Fields... fields) {
  (array.push_back(static_cast<std::int32_t>(fields)), ...);
}

void check(const Task& task, std::span<const float> scores, std::size_t views) {
  const std::size_t rows = task.rows(), numbers = task.inputs.numbers.columns;
  const std::span codes(task.inputs.codes, rows * task.inputs.code_columns);
  const auto are_below = [](const auto& values, std::size_t end) {
    return std::ranges::all_of(values, [&](auto value) { return std::cmp_less(value, end); });
  };
  require(
      rows > 0 && rows <= std::numeric_limits<std::int32_t>::max() && views > 0 &&
          views <= task.networks && scores.size() % (views * rows) == 0 && !task.targets.empty() &&
          task.targets.size() % rows == 0 && task.weights.size() == rows &&
          task.folds.size() == rows &&
          (task.misses.empty() || (task.misses.size() == rows && task.targets.size() == rows)) &&
          task.groups.size() == rows && are_below(task.folds, task.networks) &&
          task.signs.size() == numbers && are_below(task.numbers, numbers) &&
          are_below(task.dates, std::max(numbers + 1, Task::kDateColumns) - Task::kDateColumns) &&
          are_below(codes, task.codes),
      "training rows");
}

// So many of the rows, in order, each as likely as any other.
std::vector<std::uint32_t> sample_of(std::size_t rows, Random random) {
  std::vector<std::uint32_t> sample;
  for (std::uint32_t row = 0; row < rows; ++row) {
    if (random.below(rows - row) < kSample - sample.size()) sample.push_back(row);
  }
  return sample;
}

// The features must be added in the order of a row's values, since each curve names its source by
// its place.
class Designer {
 public:
  Designer(const Task& task, std::size_t views, const DesignSettings& settings, Random random,
           Job& job)
      : task_(task),
        views_(views),
        settings_(settings),
        job_(job),
        estimator_(task, views, random.next(), job),
        search_(task, job),
        sample_(sample_of(task.rows(), random)),
        width_(1 + task.target_columns()) {
    arrays_.marks.resize(task.codes, -1);
    arrays_.statistics.resize(task.codes * width_);
  }

  Design run(std::span<const float> scores) {
    for (const std::size_t j : task_.numbers) {
      if (task_.is_date(j) && task_.signs[j] == 0) {
        add_date(j);
      } else if (!task_.is_wave(j)) {
        add_number(j);
      }
    }
    // A number that is looked up alone is kept for the crosses only if its levels tell something.
    const std::vector<Factor> numbers = std::exchange(fine_, {});
    for (std::size_t j = 0; j < task_.inputs.code_columns; ++j) add_codes(j);
    std::vector<Factor> fine;
    std::ranges::copy_if(numbers, std::back_inserter(fine),
                         [&](const Factor& own) { return add_keys(own, own); });
    fine.insert(fine.end(), fine_.begin(), fine_.end());
    for (const auto& [a, b] :
         search_.find(fine, coarse_, estimator_.residuals()[0], settings_.crosses)) {
      add_keys(a, b);
    }
    if (!task_.misses.empty()) add_missed_crosses();
    const std::size_t count = scores.size() / (views_ * task_.rows());
    for (std::size_t k = 0; k < count && count <= kMostScoreCurves; ++k)
      add_score(scores, count, k);
    append(arrays_.counts, task_.inputs.numbers.columns, task_.inputs.code_columns, width_, count);
    return finish();
  }

 private:
  // A curve whose values for the training rows are given, and not read from the inputs.
  struct Late {
    std::size_t source;
    Knots knots;
    bool is_fine;
    LateValues by_row;
    int sign = 0;
  };

  template <class OfRow>
  Distribution sampled(const OfRow& of_row, std::size_t stride = 1) const {
    job_.checkpoint();
    std::vector<double> values;
    values.reserve(sample_.size());
    for (std::size_t i = 0; i < sample_.size(); i += stride) values.push_back(of_row(sample_[i]));
    return Distribution(std::move(values));
  }

  Distribution sampled_number(std::size_t j) const {
    return sampled([&](std::size_t row) { return task_.number(row, j); });
  }

  std::size_t first_code() const {
    return task_.inputs.numbers.columns + arrays_.phases.size() / 3;
  }
  // The column is among the codes and then the keyed pairs.
  std::size_t first_statistic(std::size_t column) const {
    return first_code() + task_.inputs.code_columns + column * width_;
  }
  std::size_t next_keyed() const { return task_.inputs.code_columns + arrays_.units.size() / 2; }

  void add_curve(std::size_t source, const Knots& knots, int sign = 0, bool is_fine = false) {
    append(arrays_.curves, source, knots.values.size(), knots.base, is_fine,
           sign == Linkage::kAdditive ? 0 : sign);
    arrays_.knots.insert(arrays_.knots.end(), knots.values.begin(), knots.values.end());
    linkage_.add_curve(knots, sign, settings_.ramp_gain);
  }

  void add_number(std::size_t j) {
    const Distribution distribution = sampled_number(j);
    const std::vector<double>& values = distribution.values();
    const auto root = static_cast<std::size_t>(std::sqrt(task_.rows()));
    std::size_t ramps = std::min(root / 4, kMostRamps / task_.numbers.size());
    ramps = std::min(std::max(ramps, settings_.fewest_ramps), settings_.most_ramps);
    if (values.size() <= settings_.few_values) ramps = values.size();
    const Knots knots = distribution.knots(ramps);
    add_curve(j, knots, task_.signs[j]);
    if (task_.signs[j] != 0) return;

    const bool is_whole = std::ranges::all_of(values, [](double x) { return x == std::floor(x); });
    Scales& scales = scales_.emplace_back(Scales{values.size(), {}});
    for (const double steps : kStepsOfBulk) {
      const double unit = std::max(distribution.bulk() / steps, is_whole ? 1 : kLeastUnit);
      scales.factors.push_back({j, unit, j, false});
    }
    coarse_.push_back(scales.factors[0]);
    if (values.size() <= ramps || 4 * values.size() >= sample_.size()) return;
    double gap = values[1] - values[0];
    for (std::size_t i = 2; i < values.size(); ++i) gap = std::min(gap, values[i] - values[i - 1]);
    const Factor exact{j, is_whole ? 1 : std::max(gap / 2, kLeastUnit), j, false};
    if (search_.is_like_codes(exact, knots.values, estimator_.adjusted()[0]))
      fine_.push_back(exact);
  }

  void add_cycle(std::size_t sine, const Cycle& cycle) {
    const std::size_t cosine = sine + Task::kCycles;
    std::vector waves{sine, cosine};
    std::erase_if(waves, [&](std::size_t j) { return std::ranges::count(task_.numbers, j) == 0; });
    if (waves.empty()) return;
    const Distribution phases = sampled([&](std::size_t row) {
      return phase(task_.number(row, sine), task_.number(row, cosine),
                   static_cast<double>(cycle.steps));
    });
    add_curve(first_code(), phases.knots(cycle.ramps));
    append(arrays_.phases, sine, cosine, cycle.steps);
    for (const std::size_t j : waves) add_curve(j, sampled_number(j).knots(1));
  }

  void add_date(std::size_t j) {
    const Distribution instants = sampled_number(j);
    double last = instants.values().back();
    // Within the first year, a rise may be only the season's.
    const bool has_seasons = last - instants.values()[0] >= kYear;
    const auto trend = [&](std::size_t ramps) {
      Knots knots = instants.knots(ramps);
      if (has_seasons) knots.extend(kYear, kDamping);
      return knots;
    };
    // Later rows pair the trend with seasons as no row has yet, so it is safest if only added. Its
    // line still reaches the hidden units where several series may each go their own way.
    const int added = settings_.has_direct_path ? Linkage::kAdditive : 0;
    const bool is_one_series =
        task_.inputs.code_columns == 0 && 2 * instants.size() > sample_.size();
    add_curve(j, trend(1), has_seasons && is_one_series ? added : 0);
    add_curve(j, trend(settings_.trend_ramps), added);
    for (std::size_t k = 0; k < kCycles.size(); ++k) {
      // A cycle that has not come round yet cannot be told from the trend.
      if (last - instants.values()[0] >= kCycles[k].days * kDay) add_cycle(j + 1 + k, kCycles[k]);
    }
    // These recall what happened when, which helps to fill in the past and misleads later.
    Late late{j, instants.knots(settings_.most_ramps), true, {Series(task_.rows())}};
    for (std::size_t row = 0; row < task_.rows(); ++row) {
      late.by_row[0][row] = static_cast<float>(task_.number(row, j) - late.knots.values[0]);
      last = std::fmax(last, task_.number(row, j));
    }
    late_.push_back(std::move(late));
    append(arrays_.dates, j);
    arrays_.last_dates.push_back(last);
    fine_.push_back({j, kDay, j, false});
    scales_.push_back(
        {instants.size(), {fine_.back(), {j, kDay / 4, j, false}, {j, kDay / 8, j, false}}});
  }

  void add_codes(std::size_t column) {
    job_.checkpoint();
    const Levels levels = Levels::of_codes(task_, column);
    const Members members(levels);
    const auto code = [&](std::size_t level) {
      return static_cast<std::size_t>(levels.keys[level]);
    };
    const bool is_fine = levels.size() > kFewestLevels;
    const Factor factor{first_code() + column, 1, column, true};
    (is_fine ? fine_ : coarse_).push_back(factor);
    scales_.push_back({levels.size(), {factor}});
    if (is_fine) {
      const std::vector<float> table = add_levels(column, members, estimator_.residuals(), false);
      for (std::size_t level = 0; level < levels.size(); ++level) {
        std::copy_n(&table[level * width_], width_, &arrays_.statistics[code(level) * width_]);
      }
    }
    const auto count = [&](std::size_t level) { return members[level].size(); };
    std::vector<std::size_t> common;
    for (std::size_t level = 0; level < levels.size(); ++level) {
      if (count(level) >= std::min(kFewestForMark, task_.rows() / 20)) common.push_back(level);
    }
    std::ranges::stable_sort(common, std::greater(), count);
    common.resize(std::min(common.size(), settings_.marks));
    std::ranges::transform(common, common.begin(), code);
    if (!common.empty()) marked_.push_back(std::move(common));
  }

  Levels levels_of(const Factor& first, const Factor& second) const {
    job_.checkpoint();
    std::vector<double> keys(task_.rows());
    for (std::size_t row = 0; row < keys.size(); ++row) {
      keys[row] = key_of(first.step(task_, row), second.step(task_, row));
    }
    return Levels::of(keys);
  }

  bool has_date(const Factor& first, const Factor& second) const {
    return task_.is_date(first.source) || task_.is_date(second.source);
  }

  void add_lookup(const Factor& first, const Factor& second, const Levels& levels,
                  const std::vector<float>& table) {
    arrays_.keys.insert(arrays_.keys.end(), levels.keys.begin(), levels.keys.end());
    arrays_.statistics.insert(arrays_.statistics.end(), table.begin(), table.end());
    arrays_.units.insert(arrays_.units.end(), {first.unit, second.unit});
    append(arrays_.keyed, first.source, second.source, arrays_.keys.size());
  }

  // Returns whether the levels of the pair tell anything.
  bool add_keys(const Factor& first, const Factor& second) {
    const Levels levels = levels_of(first, second);
    if (levels.size() <= kFewestLevels) return false;
    const std::size_t before = late_.size();
    const std::vector<float> table =
        add_levels(next_keyed(), Members(levels),
                   first.source == second.source ? estimator_.adjusted() : estimator_.residuals(),
                   has_date(first, second));
    if (late_.size() > before) add_lookup(first, second, levels, table);
    return late_.size() > before;
  }

  // A level's mean miss may only raise the output. The misses of its other rows were made with
  // means that held a row's own target, and free weights would learn to read that back.
  void add_missed_crosses() {
    const Series misses(task_.misses.begin(), task_.misses.end());
    for (const auto& [a, b] : search_.find_missed(scales_, misses, settings_.missed_crosses)) {
      const Levels levels = levels_of(a, b);
      const Members members(levels);
      std::optional means = estimator_.mean(members, misses, 0);
      if (!means || levels.size() <= kFewestLevels) continue;
      const std::vector<float> counts = estimator_.count(members).by_level;
      std::vector<float> table(levels.size() * width_);
      for (std::size_t level = 0; level < levels.size(); ++level) {
        table[level * width_] = counts[level];
        table[level * width_ + 1] = means->by_level[level];
      }
      add_estimate(first_statistic(next_keyed()) + 1, std::move(means->by_row), has_date(a, b));
      late_.back().sign = 1;
      add_lookup(a, b, levels, table);
    }
  }

  // Adds a curve for each useful statistic of a column, and returns them by level.
  std::vector<float> add_levels(std::size_t column, const Members& members,
                                const std::vector<Series>& targets, bool is_fine) {
    std::vector<float> table(members.size() * width_);
    for (std::size_t k = 0; k < width_; ++k) {
      std::optional found = k == 0 ? estimator_.count(members)
                                   : estimator_.mean(members, targets[k - 1], kLeastExplained);
      if (!found) continue;
      for (std::size_t level = 0; level < members.size(); ++level) {
        table[level * width_ + k] = found->by_level[level];
      }
      if (k > 0 || !is_fine)
        add_estimate(first_statistic(column) + k, std::move(found->by_row), is_fine);
    }
    return table;
  }

  void add_score(std::span<const float> scores, std::size_t count, std::size_t k) {
    std::vector by_row(views_, Series(task_.rows()));
    std::size_t place = k;
    for (Series& column : by_row) {
      for (float& value : column) value = scores[std::exchange(place, place + count)];
    }
    add_estimate(first_statistic(next_keyed()) + k, std::move(by_row), false);
  }

  void add_estimate(std::size_t source, std::vector<Series> by_row, bool is_fine) {
    const auto of_row = [&](std::size_t row) { return by_row[0][row]; };
    Knots knots =
        sampled(of_row, 1 + sample_.size() / kSampleOfEstimates).knots(settings_.level_ramps);
    for (Series& column : by_row) {
      for (float& value : column) value = static_cast<float>(value - knots.values[0]);
    }
    late_.push_back({source, std::move(knots), is_fine, std::move(by_row)});
  }

  Design finish() {
    std::vector<LateValues> values;
    for (Late& late : late_) {
      add_curve(late.source, late.knots, late.sign, late.is_fine);
      values.push_back(std::move(late.by_row));
    }
    for (const std::vector<std::size_t>& codes : marked_) {
      auto row = static_cast<std::int32_t>(linkage_.rows());
      for (const std::size_t code : codes) arrays_.marks[code] = ++row;
      linkage_.add_marks(codes.size());
    }
    return {std::move(arrays_), std::move(linkage_), std::move(values)};
  }

  const Task& task_;
  std::size_t views_;
  const DesignSettings& settings_;
  Job& job_;
  Estimator estimator_;
  CrossSearch search_;
  std::vector<std::uint32_t> sample_;
  std::size_t width_;  // how many statistics a level has
  FeatureArrays arrays_;
  Linkage linkage_;
  std::vector<Late> late_;
  std::vector<Factor> fine_, coarse_;
  std::vector<Scales> scales_;
  std::vector<std::vector<std::size_t>> marked_;  // the codes of each column that has any marks
};

}  // namespace

Design design(const Task& task, std::span<const float> scores, std::size_t views,
              const DesignSettings& settings, std::uint64_t seed, Job& job) {
  check(task, scores, views);
  // The first streams of the seed are the learners'.
  return Designer(task, views, settings, Random(seed, ~std::uint64_t{0}), job).run(scores);
}

}  // namespace hedgerow::networks
