#include "model/calibrator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/widest.hpp"
#include "model/logarithms.hpp"

namespace hedgerow::model {
namespace {

constexpr double kTiny = 1e-300;

double expit(double x) { return 1 / (1 + std::exp(-x)); }

void normalize(double* values, std::size_t count) {
  const double total = std::accumulate(values, values + count, 0.0);
  for (std::size_t k = 0; k < count; ++k) values[k] /= total;
}

void softmax(double* values, std::size_t count) {
  const double most = *std::max_element(values, values + count);
  for (std::size_t k = 0; k < count; ++k) {
    values[k] = values[k] == most ? 1 : std::max(std::exp(values[k] - most), kTiny);
  }
  normalize(values, count);
}

// On the classes' fractions of the vote, so that the trees rank the classes as the map does.
std::vector<double> vote_factors(std::span<const double> slopes, std::span<const double> biases,
                                 std::span<const double> factors) {
  std::vector<double> logs(slopes.size());
  for (std::size_t k = 0; k < logs.size(); ++k) {
    logs[k] =
        (biases[k] + (factors.empty() ? 0 : std::log(factors[k]))) / std::max(slopes[k], 1e-9);
  }
  const double most = std::ranges::max(logs);
  for (double& value : logs) value = std::exp(std::max(value - most, -600.0));
  return logs;
}

}  // namespace

Calibrator::Calibrator(const Archive& archive, const std::string& prefix) {
  const auto reals = [&](const char* name, double low, double high) {
    const auto values = archive.get<double>(prefix + name);
    require(std::ranges::all_of(values, [&](double x) { return x >= low && x <= high; }), name);
    return std::vector(values.begin(), values.end());
  };
  const auto wholes = [&](const char* name) {
    const auto values = archive.get<std::int32_t>(prefix + name);
    return std::vector(values.begin(), values.end());
  };
  const auto kinds = archive.get<std::int32_t>(prefix + "kinds", 3);
  require(kinds[0] >= 0 && kinds[0] <= static_cast<int>(Task::kNumbers), "kind of target");
  task_ = static_cast<Task>(kinds[0]);
  is_exponential_ = kinds[1] != 0;
  is_automatic_ = kinds[2] != 0;
  const bool is_numeric = task_ == Task::kNumbers;
  slopes_ = reals("slopes", 0, is_numeric ? 1e300 : 13);
  biases_ = reals("biases", is_numeric ? -1e300 : -600, is_numeric ? 1e300 : 100);
  columns_ = slopes_.size();
  const auto settings = reals("settings", 0, 1e19), blend = reals("blend", 0, 1e19);
  require(columns_ > 0 && biases_.size() == columns_ && settings.size() == 2, "map");
  floor_ = settings[0];
  lead_ = settings[1];
  require(is_numeric || (floor_ > 1e-12 && floor_ <= 1), "map");
  labels_ = wholes("labels");
  factors_ = reals("factors", kTiny, 1e100);
  require(labels_.size() == (task_ == Task::kClasses ? columns_ : 0), "classes");
  require(factors_.empty() || factors_.size() == labels_.size(), "factors");
  if (task_ == Task::kClasses) vote_factors_ = vote_factors(slopes_, biases_, factors_);
  if (blend.empty()) return;

  require(blend.size() == 5 && blend[4] >= 1, "blend");
  far_ = {blend[0], blend[1]};
  near_ = {blend[2], blend[3]};
  reach_ = blend[4];
  prior_ = reals("prior", -1e9, 1e9);
  if (task_ != Task::kClasses) {
    units_ = reals("units", -1e300, 1e300);
    require(prior_.size() == columns_ && units_.size() == (is_numeric ? 4 * columns_ : 0), "link");
    return;
  }
  known_ = wholes("known");
  log_shares_ = reals("log_shares", -1e3, 1);
  require(!known_.empty() && log_shares_.size() == known_.size() &&
              prior_.size() == (known_.size() == 2 ? 1 : known_.size()),
          "link");
  std::vector<bool> is_known(columns_);
  for (const std::int32_t column : known_) {
    const auto at = static_cast<std::size_t>(column);
    require(column == -1 || (at < columns_ && !is_known[at]), "link");
    if (column >= 0) is_known[at] = true;
  }
  knows_all_ = std::ranges::count(is_known, false) == 0;
}

Calibrator::Weights Calibrator::weights_at(double distance) const {
  const double ratio = distance / reach_, closeness = 1 / (1 + ratio * ratio);
  return {far_.networks + closeness * (near_.networks - far_.networks),
          far_.vote + closeness * (near_.vote - far_.vote)};
}

Calibrator Calibrator::weighted(Weights weights) const {
  Calibrator copy = *this;
  copy.far_ = copy.near_ = weights;
  return copy;
}

double Calibrator::share(double distance) const {
  const auto [networks, vote] = weights_at(distance);
  // For numbers, the vote gets what the networks leave.
  return task_ == Task::kNumbers ? networks : networks / std::max(networks + vote, kTiny);
}

bool Calibrator::knows(std::size_t column) const {
  if (prior_.empty()) return false;
  return task_ != Task::kClasses || knows_all_ ||
         std::ranges::count(known_, static_cast<std::int32_t>(column)) > 0;
}

void Calibrator::apply(double* values, const double* raw, std::span<const double> distances) const {
  if (task_ == Task::kClasses) {
    // Each step takes many rows, as long as their values stay in the first cache.
    const std::size_t most = std::max<std::size_t>(2048 / columns_, 1);
    kernels::with_widest_vectors([&](auto) {
      for (std::size_t i = 0; i < distances.size(); i += most) {
        const auto some = distances.subspan(i, std::min(most, distances.size() - i));
        const auto run = [&](auto size) {
          apply_classes(values + i * size, size, raw + i * raw_columns(), some);
        };
        // As a constant, two classes need no loop.
        columns_ == 2 ? run(std::integral_constant<std::size_t, 2>()) : run(columns_);
      }
    });
    return;
  }
  for (const double distance : distances) {
    task_ == Task::kTags ? apply_tags(values, raw, weights_at(distance))
                         : apply_numbers(values, raw, weights_at(distance));
    values += columns_;
    raw += raw_columns();
  }
}

template <class Size>
void Calibrator::apply_classes(double* __restrict values, Size size, const double* raw,
                               std::span<const double> distances) const {
  const std::size_t total = distances.size() * size;
  const double floor = floor_, *biases = biases_.data(), *slopes = slopes_.data();
  for (std::size_t i = 0; i < total; ++i)
    values[i] = plain_log(1 + std::max(values[i], 0.0) / floor);
  for (std::size_t row = 0; row < distances.size(); ++row) {
    double* logs = values + row * size;
    for (std::size_t k = 0; k < size; ++k) logs[k] = biases[k] + slopes[k] * logs[k];
    if (!prior_.empty())
      blend_classes(logs, size, raw + row * raw_columns(), weights_at(distances[row]));
  }
  for (std::size_t i = 0; i < total; ++i) values[i] = plain_exp(values[i]);
  for (double* row = values; row < values + total; row += size) {
    for (std::size_t k = 0; k < size && !factors_.empty(); ++k) row[k] *= factors_[k];
    normalize(row, size);
  }
}

// The logs that it leaves are at most 0.
template <class Size>
void Calibrator::blend_classes(double* logs, Size size, const double* raw, Weights weights) const {
  const auto blended = [&](std::size_t i) {
    // Two classes have one output, that of the second.
    const double move = known_.size() != 2 ? raw[i] - prior_[i] : (i == 0 ? 0 : raw[0] - prior_[0]);
    return log_shares_[i] + weights.networks * move +
           weights.vote * (logs[known_[i]] - log_shares_[i]);
  };
  if (knows_all_) {
    for (std::size_t i = 0; i < known_.size(); ++i) {
      if (known_[i] >= 0) logs[known_[i]] = blended(i);
    }
    double most = logs[0];
    for (std::size_t k = 1; k < size; ++k) most = std::max(most, logs[k]);
    for (std::size_t k = 0; k < size; ++k) logs[k] -= most;
    return;
  }
  // A class that came after the networks keeps the probability that the vote gives it.
  std::vector<double> own;
  for (std::size_t i = 0; i < known_.size(); ++i) {
    if (known_[i] >= 0) own.push_back(blended(i));
  }
  softmax(logs, columns_);
  if (!own.empty()) softmax(own.data(), own.size());
  double share = 0;
  for (const std::int32_t column : known_) share += column >= 0 ? logs[column] : 0;
  auto next = own.begin();
  for (const std::int32_t column : known_) {
    if (column >= 0) logs[column] = std::max(share * *next++, kTiny);
  }
  for (std::size_t k = 0; k < columns_; ++k) logs[k] = std::log(logs[k]);
}

void Calibrator::apply_tags(double* values, const double* raw, Weights weights) const {
  constexpr double kSurest = 27.631021115927549;  // the log odds of 1 - 1e-12
  for (std::size_t k = 0; k < columns_; ++k) {
    const double odds = (values[k] + floor_) / (1 - std::min(values[k], 1.0) + floor_);
    double logit = biases_[k] + slopes_[k] * std::log(odds);
    if (!prior_.empty()) {
      const double vote = std::clamp(logit, -kSurest, kSurest) - prior_[k];
      logit = prior_[k] + weights.networks * (raw[k] - prior_[k]) + weights.vote * vote;
      logit = std::clamp(logit, -30.0, 30.0);
    }
    values[k] = expit(logit);
  }
}

void Calibrator::apply_numbers(double* values, const double* raw, Weights weights) const {
  for (std::size_t k = 0; k < columns_; ++k) {
    values[k] = values[k] * slopes_[k] + biases_[k];
    if (prior_.empty()) continue;
    const double center = units_[k], scale = units_[columns_ + k];
    const double vote = (values[k] - center) / scale;
    const double own = is_exponential_ ? std::exp(std::clamp(raw[k], -25.0, 25.0)) : raw[k];
    const double mean = center + scale * (vote + weights.networks * (own - vote));
    values[k] = std::min(std::max(mean, units_[2 * columns_ + k]), units_[3 * columns_ + k]);
  }
}

}  // namespace hedgerow::model
