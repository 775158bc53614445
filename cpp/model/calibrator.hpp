#pragma once

#include "counting/voting.hpp"
#include "model/archive.hpp"

namespace hedgerow::model {

enum class Task : std::uint8_t { kClasses, kTags, kNumbers };

// Takes a vote and the networks' outputs to calibrated values: probabilities, or numbers. The
// formulas are in tests/reference/calibration.py. It owns its arrays, and calls may overlap.
class Calibrator {
 public:
  struct Weights {
    double networks, vote;
  };

  // From the arrays whose names start with `prefix`. Throws std::invalid_argument unless they are
  // sound.
  Calibrator(const Archive& archive, const std::string& prefix);

  Task task() const { return task_; }
  // How many values a row has, and how many outputs of the networks. Those may be none.
  std::size_t columns() const { return columns_; }
  std::size_t raw_columns() const { return prior_.size(); }
  counting::VotingRule rule() const {
    return {labels_, vote_factors_, floor_, lead_, is_automatic_};
  }

  // Writes each row's values over the means of its vote, whose examples lie at its distance.
  void apply(double* values, const double* raw, std::span<const double> distances) const;

  // A copy that blends by these weights at every distance.
  Calibrator weighted(Weights weights) const;
  // The networks' share of the blend.
  double share(double distance) const;
  // Whether the networks have an output for this column. A class may have come after them.
  bool knows(std::size_t column) const;

 private:
  Weights weights_at(double distance) const;
  template <class Size>
  void apply_classes(double* values, Size size, const double* raw,
                     std::span<const double> distances) const;
  template <class Size>
  void blend_classes(double* logs, Size size, const double* raw, Weights weights) const;
  void apply_tags(double* values, const double* raw, Weights weights) const;
  void apply_numbers(double* values, const double* raw, Weights weights) const;

  Task task_;
  std::size_t columns_;
  // The map of the vote. For numbers, it is a line.
  double floor_ = 0;
  std::vector<double> slopes_, biases_;
  // The blend: the weights far from the examples and near them, and the distance in between.
  Weights far_{}, near_{};
  double reach_ = 1;
  std::vector<double> prior_;
  // For each class that the networks know: its column or -1, and the log of its share of the rows.
  std::vector<std::int32_t> known_;
  std::vector<double> log_shares_;
  bool knows_all_ = false;
  std::vector<double> factors_;  // on the blended probabilities, or none
  // For numbers: the centers, scales, and lower and upper bounds.
  std::vector<double> units_;
  bool is_exponential_ = false;

  std::vector<std::int32_t> labels_;
  std::vector<double> vote_factors_;
  double lead_ = 0;
  bool is_automatic_ = false;
};

}  // namespace hedgerow::model
