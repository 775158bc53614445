// Finding pairs of columns whose joint levels tell more than the two do apart. A network learns how
// a few common levels interact. It cannot learn what one airport was like on one day, or how one
// department treats one resource, but that pair's mean target or count says so.
#pragma once

#include <utility>

#include "networks/levels.hpp"

namespace hedgerow::networks {

// One of a row's numbers or codes, in steps of a unit.
struct Factor {
  std::size_t source;  // among a row's values
  double unit;
  std::size_t column;  // among its numbers or its codes
  bool is_code;

  double step(const Task& task, std::size_t row) const {
    if (!is_code) return std::floor(task.number(row, column) / unit);
    return task.code(row, column) < 0 ? kMissing : task.code(row, column);
  }
};

using Cross = std::pair<Factor, Factor>;

// One column in steps of several sizes, from coarse to fine.
struct Scales {
  std::size_t values;  // how many distinct ones it has
  std::vector<Factor> factors;
};

// It borrows the task and the job.
class CrossSearch {
 public:
  CrossSearch(const Task& task, Job& job);

  // Whether the values of a number tell more of `targets` than a curve through the knots could.
  bool is_like_codes(const Factor& number, std::span<const double> knots,
                     const Series& targets) const;
  // Each cross has one of the `fine` factors with more levels than the networks can pair.
  std::vector<Cross> find(std::span<const Factor> fine, std::span<const Factor> coarse,
                          const Series& targets, std::size_t most) const;
  // The pairs in whose levels the `misses` of earlier networks agree. A column may pair with
  // itself.
  std::vector<Cross> find_missed(std::vector<Scales> columns, const Series& misses,
                                 std::size_t most) const;

 private:
  std::vector<std::uint32_t> levels_of(const Factor& factor) const;

  const Task* task_;
  Job* job_;
  // One of each group, since rows that go together would seem to predict each other.
  std::vector<std::uint32_t> rows_;
};

}  // namespace hedgerow::networks
