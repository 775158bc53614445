// What the training rows say of each level of a column: its count, and its mean targets.
#pragma once

#include <optional>

#include "networks/task.hpp"
#include "support/job.hpp"

namespace hedgerow::networks {

// The distinct keys of some rows.
struct Levels {
  std::vector<double> keys;           // rising
  std::vector<std::uint32_t> by_row;  // the place among them, or `size()` for a row with no key

  // A key that is not finite, or is huge, is none.
  static Levels of(std::span<const double> keys);
  // The keys are the codes in one column of the task.
  static Levels of_codes(const Task& task, std::size_t column);

  std::size_t size() const { return keys.size(); }
};

// The rows of each level.
class Members {
 public:
  explicit Members(const Levels& levels);

  std::size_t size() const { return starts_.size() - 2; }
  std::span<const std::uint32_t> operator[](std::size_t level) const {
    return std::span(rows_).subspan(starts_[level], starts_[level + 1] - starts_[level]);
  }

 private:
  std::vector<std::uint32_t> starts_, rows_;
};

struct Statistic {
  std::vector<float> by_level;  // for rows to come; an unknown level has 0
  std::vector<Series> by_row;   // as each network sees the training rows, or as all do
};

// Mean targets in which no row sees its own target, and no network those that it holds out. Each
// fold is cut into parts, and a row's mean leaves out its own part and the network's fold. It
// borrows the task and the job.
class Estimator {
 public:
  // The statistics are for the first `views` networks.
  Estimator(const Task& task, std::size_t views, std::uint64_t seed, Job& job);

  // Each column of the targets, less its mean.
  const std::vector<Series>& residuals() const { return residuals_; }
  // Also less each input's own effect, so that a few rows show that of a level.
  const std::vector<Series>& adjusted();

  Statistic count(const Members& members) const;
  // Of centered targets. There is none where it explains no more than the `least` share of them.
  std::optional<Statistic> mean(const Members& members, const Series& targets, double least) const;

 private:
  template <class Visit>
  void sum_levels(const Members& members, const Series& targets, const Visit& visit) const;
  double deciding(std::size_t row) const {
    return task_->folds[row] != 0 ? task_->weights[row] : 0;
  }

  const Task* task_;
  std::size_t views_;
  Job* job_;
  std::size_t parts_of_fold_;
  std::vector<std::uint8_t>
      parts_;  // by row; the rows that no network holds out have the last ones
  std::vector<Series> residuals_, adjusted_;
};

}  // namespace hedgerow::networks
