#include "networks/pruning.hpp"

#include <numbers>
#include <numeric>

#include "kernels/widest.hpp"
#include "networks/rounded.hpp"
#include "support/random.hpp"

namespace hedgerow::networks {
namespace {

using views::kLanes;

constexpr std::size_t kFewestRows = 300, kMostRows = 6144;
// The squared change of the rows' gradients may be this share of their squares. For numbers, that
// is the rise of the squared error, and for classes that of the Brier score.
constexpr double kMostChange = 4e-4;
// Networks differ more on new rows than on those that they learned, so leaving one out must do
// better.
constexpr double kMostChangeByFewer = 1e-4;
// As a share of the units' mean variance. It keeps a unit that seldom fires near its old weight.
constexpr double kRidge = 1e-4;
// Past so many units in each, fewer networks are no faster than more.
constexpr std::size_t kMostInFewer = 32;

// The second-layer units of all the networks, side by side, on a sample of the rows. Two rows of
// three fit a new last layer, and the third judges it.
struct Sample {
  std::size_t units, outputs;
  std::vector<double> old_weights;  // by unit and output, in the mean of the networks
  std::vector<double> means, covariances;
  std::vector<std::uint32_t> judging_rows;
  Floats judging_units, judging_raw;
};

// Writes the units of these rows, and the networks' mean outputs.
void write_answers(const Problem& problem, std::span<const float> weights,
                   std::span<const std::uint32_t> rows, float blanking, Floats& units, Floats& raw,
                   Job& job) {
  const Shape& shape = problem.shape();
  const std::size_t count = weights.size() / shape.size(), width = shape.width;
  Listing listing;
  Units layers;
  layers.fit(shape);
  Random random(rows[0]);
  units.resize(rows.size() * count * width);
  raw.assign(rows.size() * shape.outputs, 0);
  for (std::size_t done = 0; done < rows.size(); done += kBlockRows) {
    const auto block = rows.subspan(done, std::min(kBlockRows, rows.size() - done));
    std::uint64_t blanked = 0;
    for (std::size_t i = 0; i < block.size(); ++i) {
      blanked |= std::uint64_t{random.uniform() < blanking} << i;
      problem.add_offsets(0, block[i], &raw[(done + i) * shape.outputs]);
    }
    const kernels::SparseRows listed = problem.list(0, block, blanked, listing);
    for (std::size_t network = 0; network < count; ++network) {
      const float* own = nullptr;
      kernels::with_widest_vectors([&](auto) {
        own = answer(shape, &weights[network * shape.size()], listed, kernels::active().matrix,
                     layers);
      });
      for (std::size_t i = 0; i < block.size(); ++i) {
        std::copy_n(layers.layer(1) + i * width, width,
                    &units[((done + i) * count + network) * width]);
        for (std::size_t k = 0; k < shape.outputs; ++k) {
          raw[(done + i) * shape.outputs + k] += own[i * kLanes + k] / static_cast<float>(count);
        }
      }
    }
    job.checkpoint();
  }
}

void find_moments(const Problem& problem, std::span<const float> weights,
                  std::span<const std::uint32_t> rows, float blanking, Sample& sample, Job& job) {
  constexpr std::size_t kRowsAtOnce = 4 * kBlockRows;
  const std::size_t size = sample.units;
  Floats units, raw, products(size * size);
  sample.means.assign(size, 0);
  for (std::size_t done = 0; done < rows.size(); done += kRowsAtOnce) {
    const auto some = rows.subspan(done, std::min(kRowsAtOnce, rows.size() - done));
    write_answers(problem, weights, some, blanking, units, raw, job);
    kernels::active().matrix.multiply({units.data(), 1, size, units.data(), size, products.data(),
                                       size, size, some.size(), size, true});
    for (std::size_t first = 0; first < units.size(); first += size) {
      for (std::size_t j = 0; j < size; ++j) sample.means[j] += units[first + j];
    }
  }
  const auto count = static_cast<double>(rows.size());
  for (double& mean : sample.means) mean /= count;
  double variance = 0;
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      sample.covariances.push_back(products[i * size + j] / count -
                                   sample.means[i] * sample.means[j]);
    }
    variance += sample.covariances[i * size + i] / static_cast<double>(size);
  }
  for (std::size_t i = 0; i < size; ++i) sample.covariances[i * size + i] += kRidge * variance;
}

Sample sample_of(const Problem& problem, std::span<const float> weights, float blanking, Job& job) {
  const Shape& shape = problem.shape();
  const std::size_t count = weights.size() / shape.size(), all = problem.folds().size();
  Sample sample{count * shape.width, shape.outputs, {}, {}, {}, {}, {}, {}};
  for (std::size_t unit = 0; unit < sample.units; ++unit) {
    const std::size_t at =
        unit / shape.width * shape.size() + shape.matrix(2) + unit % shape.width * kLanes;
    for (const double weight : weights.subspan(at, shape.outputs)) {
      sample.old_weights.push_back(weight / static_cast<double>(count));
    }
  }
  std::vector<std::uint32_t> fitting;
  for (std::size_t i = 0, size = std::min(all, kMostRows); i < size; ++i) {
    // Every third row could fall in step with a period of the table.
    const double turn = std::fmod(static_cast<double>(i) * std::numbers::phi, 1.0);
    auto& part = turn < 1.0 / 3 ? sample.judging_rows : fitting;
    part.push_back(static_cast<std::uint32_t>(i * all / size));
  }
  find_moments(problem, weights, fitting, blanking, sample, job);
  write_answers(problem, weights, sample.judging_rows, blanking, sample.judging_units,
                sample.judging_raw, job);
  return sample;
}

// Forward selection among the units of the first networks, by a Cholesky factorization whose next
// pivot is the unit that explains most of what the outputs still lack.
class Selection {
 public:
  Selection(const Sample& sample, std::size_t networks, std::size_t width)
      : sample_(&sample), width_(width), taken_(networks), lacking_(size() * sample.outputs) {
    for (std::size_t i = 0; i < size(); ++i) {
      const double* row = &sample.covariances[i * sample.units];
      variances_.push_back(row[i]);
      for (std::size_t k = 0; k < sample.outputs; ++k) {
        for (std::size_t j = 0; j < sample.units; ++j) {
          lacking_[i * sample.outputs + k] += row[j] * sample.old_weights[j * sample.outputs + k];
        }
      }
    }
  }

  // Until each network has so many units, or none is left that adds anything.
  void extend(std::size_t most) {
    const std::size_t outputs = sample_->outputs;
    while (true) {
      std::size_t best = 0;
      double most_gain = 0;
      for (std::size_t i = 0; i < size(); ++i) {
        const double own = sample_->covariances[i * sample_->units + i];
        if (taken_[i / width_] == most || !(variances_[i] > 1e-5 * std::abs(own))) continue;
        const double* lack = &lacking_[i * outputs];
        const double gain = std::inner_product(lack, lack + outputs, lack, 0.0) / variances_[i];
        if (gain > most_gain) {
          most_gain = gain;
          best = i;
        }
      }
      if (most_gain == 0) return;
      take(best);
    }
  }

  // The least-squares weights, by unit and output. Those of the other units are 0.
  std::vector<double> weights() const {
    const std::size_t outputs = sample_->outputs;
    std::vector<double> found(sample_->units * outputs);
    for (std::size_t step = chosen_.size(); step-- > 0;) {
      const double* factors = &factors_[step * size()];
      for (std::size_t k = 0; k < outputs; ++k) {
        double rest = explained_[step * outputs + k];
        for (std::size_t later = step + 1; later < chosen_.size(); ++later) {
          rest -= factors[chosen_[later]] * found[chosen_[later] * outputs + k];
        }
        found[chosen_[step] * outputs + k] = rest / factors[chosen_[step]];
      }
    }
    return found;
  }

 private:
  std::size_t size() const { return taken_.size() * width_; }

  void take(std::size_t unit) {
    const std::size_t outputs = sample_->outputs, count = size();
    const double* covariances = &sample_->covariances[unit * sample_->units];
    factors_.insert(factors_.end(), covariances, covariances + count);
    double* own = &factors_[chosen_.size() * count];
    for (const double* earlier = factors_.data(); earlier < own; earlier += count) {
      const double factor = earlier[unit];
      for (std::size_t i = 0; i < count; ++i) own[i] -= factor * earlier[i];
    }
    const double deviation = std::sqrt(variances_[unit]);
    for (std::size_t i = 0; i < count; ++i) {
      own[i] /= deviation;
      variances_[i] -= own[i] * own[i];
    }
    for (std::size_t k = 0; k < outputs; ++k) {
      const double explained = explained_.emplace_back(lacking_[unit * outputs + k] / deviation);
      for (std::size_t i = 0; i < count; ++i) lacking_[i * outputs + k] -= own[i] * explained;
    }
    variances_[unit] = 0;
    chosen_.push_back(unit);
    ++taken_[unit / width_];
  }

  const Sample* sample_;
  std::size_t width_;
  std::vector<std::size_t> taken_, chosen_;  // how many of each network, and which
  // By unit, of what the chosen ones leave: its covariances with the outputs, and its variance.
  std::vector<double> lacking_, variances_;
  std::vector<double> factors_, explained_;  // by step, and then by unit or by output
};

// A last layer for the mean of the networks.
struct LastLayer {
  LastLayer(const Sample& sample, std::vector<double> fitted)
      : weights(std::move(fitted)), shifts(sample.outputs) {
    for (std::size_t i = 0; i < weights.size(); ++i) {
      shifts[i % sample.outputs] +=
          (sample.old_weights[i] - weights[i]) * sample.means[i / sample.outputs];
    }
  }

  std::vector<double> weights;
  std::vector<double> shifts;  // of the biases, which keep the mean outputs
};

double change_by(const Problem& problem, const Sample& sample, const LastLayer& layer) {
  const std::size_t outputs = sample.outputs, rows = sample.judging_rows.size();
  Floats changes(sample.units * kLanes), moves(rows * kLanes);
  for (std::size_t i = 0; i < layer.weights.size(); ++i) {
    changes[i / outputs * kLanes + i % outputs] =
        static_cast<float>(layer.weights[i] - sample.old_weights[i]);
  }
  kernels::active().matrix.multiply({sample.judging_units.data(), sample.units, 1, changes.data(),
                                     kLanes, moves.data(), kLanes, rows, sample.units, kLanes});
  double change = 0, total = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    float before[kLanes], *after = &moves[i * kLanes];
    for (std::size_t k = 0; k < outputs; ++k) {
      before[k] = sample.judging_raw[i * outputs + k];
      after[k] += before[k] + static_cast<float>(layer.shifts[k]);
    }
    problem.differentiate(sample.judging_rows[i], before);
    problem.differentiate(sample.judging_rows[i], after);
    const double weight = problem.weight(sample.judging_rows[i]);
    for (std::size_t k = 0; k < outputs; ++k) {
      change += std::pow(weight * (double{after[k]} - before[k]), 2);
      total += std::pow(weight * before[k], 2);
    }
  }
  return change == 0 ? 0 : change / total;
}

// The first networks, with this last layer. Each gets the mean of all the direct paths and last
// biases.
std::vector<float> rebuilt(const Shape& shape, std::span<const float> weights, std::size_t networks,
                           const LastLayer& layer) {
  const std::size_t size = shape.size(), count = weights.size() / size, width = shape.width;
  const auto first = weights.first(networks * size);
  std::vector kept(first.begin(), first.end());
  const auto share = [&](std::size_t at, double shift) {
    double sum = 0;
    for (std::size_t i = at; i < weights.size(); i += size) sum += weights[i];
    const auto mean = static_cast<float>(sum / static_cast<double>(count) + shift);
    for (std::size_t i = at; i < kept.size(); i += size) kept[i] = mean;
  };
  for (std::size_t row = 0; row <= shape.table_rows; ++row) {
    for (std::size_t k = shape.inputs(1); k < width; ++k) share(row * width + k, 0);
  }
  for (std::size_t k = 0; k < shape.outputs; ++k) {
    share(shape.bias(2) + k, layer.shifts[k]);
    for (std::size_t unit = 0; unit < networks * width; ++unit) {
      kept[unit / width * size + shape.matrix(2) + unit % width * kLanes + k] = static_cast<float>(
          layer.weights[unit * shape.outputs + k] * static_cast<double>(networks));
    }
  }
  return kept;
}

}  // namespace

std::vector<float> pruned(const Problem& problem, std::span<const float> weights, float blanking,
                          Job& job) {
  const Shape& shape = problem.shape();
  if (RoundedNetworks::skips_units(shape) && problem.folds().size() >= kFewestRows) {
    const Sample sample = sample_of(problem, weights, blanking, job);
    const std::size_t count = weights.size() / shape.size();
    for (std::size_t networks = 1; networks <= count; ++networks) {
      Selection selection(sample, networks, shape.width);
      const std::size_t most = networks < count ? kMostInFewer : shape.width - kLanes;
      for (std::size_t units = kLanes; units <= most; units += kLanes) {
        selection.extend(units);
        const LastLayer layer(sample, selection.weights());
        if (change_by(problem, sample, layer) <=
            (networks < count ? kMostChangeByFewer : kMostChange)) {
          return rebuilt(shape, weights, networks, layer);
        }
      }
      job.checkpoint();
    }
  }
  return {weights.begin(), weights.end()};
}

}  // namespace hedgerow::networks
