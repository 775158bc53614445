#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

namespace hedgerow::counting {

// The categories, words and columns that have come since the last rebuild, by their hashes, and how
// the model did on their rows just before it learned them. tests/reference/schedule.py has the
// rules in short. Calls must not overlap.
class NewValues {
 public:
  // A few directions stand for any number of classes or outputs.
  static constexpr std::size_t kDirections = 4;
  // The number of rows, the sum of their squared residuals, and the sum along each direction.
  using Sums = std::array<double, 2 + kDirections>;
  using Table = std::map<std::uint64_t, Sums>;

  struct Value {
    std::uint64_t key;
    bool is_column;  // which matters whatever its residuals are
    std::vector<std::size_t> rows;
  };

  // `patience` is a factor on the rows that a value needs.
  explicit NewValues(double patience, Table sums = {})
      : older_(std::make_shared<Table>(std::move(sums))), patience_(patience) {}

  // With a batch that has these values, and `width` residuals for each row; and whether a value now
  // calls for a rebuild. This one stays as it is until the result is used, as its update may fail.
  std::pair<NewValues, bool> after(std::span<const Value> values, std::span<const double> residuals,
                                   std::size_t width, double usual_square, std::size_t kept) const;
  NewValues without(std::span<const std::uint64_t> keys) const;
  Table sums() const;
  double patience() const { return patience_; }

 private:
  std::shared_ptr<Table> older_;
  Table newer_;
  double patience_;
};

}  // namespace hedgerow::counting
