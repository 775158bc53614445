#include "networks/learner.hpp"

#include "kernels/widest.hpp"
#include "support/parallel.hpp"

namespace hedgerow::networks {
namespace {

constexpr std::size_t kRowsForShares = 4096, kMaskStarts = 1024, kStepsPerAverage = 4;

std::vector<std::uint32_t> training_rows(const Problem& problem, std::size_t network,
                                         Random& random) {
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < problem.folds().size(); ++row) {
    if (problem.folds()[row] != static_cast<std::int32_t>(network)) rows.push_back(row);
  }
  require(!rows.empty(), "folds");
  random.shuffle(std::span(rows));
  return rows;
}

}  // namespace

Learner::Learner(const Problem& problem, const Linkage& linkage, const Settings& settings,
                 std::size_t network, std::span<const float> start, std::uint64_t seed)
    : problem_(&problem),
      shape_(problem.shape()),
      settings_(settings),
      network_(network),
      outputs_(shape_.outputs == 1 && settings.noise_share > 0 ? 2 : shape_.outputs),
      noise_(settings.noise_share, settings.noise_power),
      matrix_(&kernels::active().matrix),
      random_(seed, network),
      training_(training_rows(problem, network, random_)),
      optimizer_(shape_, linkage, settings.adam, start, shares()),
      gradient_(shape_.size()),
      average_(optimizer_.weights()),
      transposed_(((shape_.depth - 1) * shape_.width + outputs_) * shape_.width),
      by_output_(outputs_ * shape_.width),
      masks_(kBlockRows * shape_.width + kMaskStarts),
      ones_(kBlockRows, 1),
      prior_(average_.data() + shape_.bias(shape_.depth), average_.data() + shape_.size()) {
  require(settings.batch > 0 && settings.dropout >= 0 && settings.dropout < 1, "settings");
  for (float& mask : masks_) {
    mask = random_.uniform() < settings.dropout ? 0 : 1 / (1 - settings.dropout);
  }
  units_.fit(shape_);
  by_unit_.fit(shape_);
}

std::vector<float> Learner::shares() {
  const std::size_t count = std::min(training_.size(), kRowsForShares);
  std::vector<float> shares(shape_.table_rows);
  for (std::size_t i = 0; i < count; i += kBlockRows) {
    const auto block = std::span(training_).subspan(i, std::min(kBlockRows, count - i));
    const kernels::SparseRows rows = list(block, settings_.blanking);
    for (const Term& term : std::span(rows.terms, rows.starts[rows.count])) {
      shares[term.index] += term.factor;
    }
  }
  for (float& share : shares) share /= static_cast<float>(count);
  return shares;
}

// The next training rows: at least one, and at most `most`.
std::span<const std::uint32_t> Learner::draw(std::size_t most) {
  if (next_ == training_.size()) {
    random_.shuffle(std::span(training_));
    next_ = 0;
  }
  const auto rows = std::span(training_).subspan(next_, std::min(most, training_.size() - next_));
  next_ += rows.size();
  return rows;
}

kernels::SparseRows Learner::list(std::span<const std::uint32_t> rows, float blanking) {
  std::uint64_t blanked = 0;
  for (std::size_t i = 0; i < rows.size() && blanking > 0; ++i) {
    blanked |= std::uint64_t{random_.uniform() < blanking} << i;
  }
  return problem_->list(network_, rows, blanked, listing_);
}

void Learner::transpose() {
  const std::size_t width = shape_.width;
  for (std::size_t layer = 1; layer <= shape_.depth; ++layer) {
    const float* matrix = optimizer_.weights().data() + shape_.matrix(layer);
    const std::size_t stride = shape_.columns(layer), inputs = shape_.inputs(layer);
    float* out = transposed_.data() + (layer - 1) * width * width;
    for (std::size_t k = 0; k < (layer == shape_.depth ? outputs_ : width); ++k) {
      for (std::size_t i = 0; i < inputs; ++i) out[k * width + i] = matrix[i * stride + k];
    }
  }
}

void Learner::learn_block(std::span<const std::uint32_t> rows) {
  const kernels::SparseRows listed = list(rows, settings_.blanking);
  for (std::size_t i = next_; i < std::min(next_ + kBlockRows, training_.size()); ++i) {
    problem_->prefetch(network_, training_[i]);
  }
  const auto drop = [&](float* units, std::size_t active) {
    const float* __restrict masks = masks_.data() + random_.below(kMaskStarts);
    change_units(units, rows.size(), shape_.width, active, [&](float value, std::size_t place) {
      return (value > 0 ? value : 0) * masks[place];
    });
  };
  const float* raw = forward(shape_, optimizer_.weights().data(), listed, *matrix_, units_, drop);
  const std::size_t stride = shape_.columns(shape_.depth);
  const float factor = 1 / static_cast<float>(settings_.batch);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    float* by_raw = by_unit_.layer(shape_.depth) + i * stride;
    for (std::size_t k = 0; k < shape_.outputs; ++k) by_raw[k] = raw[i * stride + k];
    problem_->add_offsets(network_, rows[i], by_raw);
    problem_->differentiate(rows[i], by_raw);
    if (outputs_ > shape_.outputs) noise_.differentiate(by_raw, raw[i * stride + 1]);
    for (std::size_t k = 0; k < shape_.outputs; ++k) {
      by_raw[k] += settings_.output_decay * (raw[i * stride + k] - prior_[k]);
    }
    for (std::size_t k = 0; k < outputs_; ++k) by_raw[k] *= factor * problem_->weight(rows[i]);
  }
  go_back(listed);
}

// From the gradient of the outputs, adds to that of every weight.
void Learner::go_back(const kernels::SparseRows& rows) {
  const std::size_t width = shape_.width, count = rows.count;
  const float kept = 1 / (1 - settings_.dropout);
  const auto add_bias = [&](std::size_t layer) {
    const std::size_t columns = shape_.columns(layer);
    matrix_->multiply({ones_.data(), 0, 1, by_unit_.layer(layer), columns,
                       gradient_.data() + shape_.bias(layer), columns, 1, count, columns, true});
  };
  for (std::size_t layer = shape_.depth; layer > 0; --layer) {
    const std::size_t stride = shape_.columns(layer);
    const std::size_t used = layer == shape_.depth ? outputs_ : width;
    const float *above = by_unit_.layer(layer), *__restrict units = units_.layer(layer - 1);
    float* below = by_unit_.layer(layer - 1);
    add_bias(layer);
    if (layer == shape_.depth) {  // Transposed, since the outputs are mostly padding.
      matrix_->multiply(
          {above, 1, stride, units, width, by_output_.data(), width, used, count, width, true});
    } else {
      matrix_->multiply({units, 1, width, above, width, gradient_.data() + shape_.matrix(layer),
                         width, shape_.inputs(layer), count, width, true});
    }
    matrix_->multiply({above, stride, 1, transposed_.data() + (layer - 1) * width * width, width,
                       below, width, count, used, width, false});
    for (std::size_t i = 0; i < count * width; ++i) below[i] *= units[i] > 0 ? kept : 0;
  }
  const float* by_raw = by_unit_.layer(shape_.depth);
  float* by_direct = by_unit_.layer(0) + shape_.inputs(1);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < shape_.direct; ++k) {
      by_direct[i * width + k] = by_raw[i * shape_.columns(shape_.depth) + k];
    }
  }
  add_bias(0);
  matrix_->scatter(rows, by_unit_.layer(0), width, gradient_.data());
}

void Learner::step(float rate) {
  kernels::with_widest_vectors([&](auto) {
    transpose();
    for (std::size_t left = settings_.batch; left > 0;) {
      const auto rows = draw(std::min(left, kBlockRows));
      learn_block(rows);
      left -= rows.size();
    }
  });
  float* by_last = gradient_.data() + shape_.matrix(shape_.depth);
  for (std::size_t i = 0; i < shape_.inputs(shape_.depth); ++i) {
    for (std::size_t k = 0; k < outputs_; ++k) {
      by_last[i * shape_.columns(shape_.depth) + k] = by_output_[k * shape_.width + i];
    }
  }
  std::ranges::fill(by_output_, 0.0F);
  if (outputs_ > shape_.outputs) noise_.end_step();
  optimizer_.update(gradient_, rate);
  if (++steps_ - averaged_steps_ == kStepsPerAverage) weights();
}

const Floats& Learner::weights() {
  if (steps_ == averaged_steps_) return average_;
  const auto new_steps = static_cast<float>(steps_ - averaged_steps_);
  const float share = std::min(1.0F, new_steps / (settings_.window * static_cast<float>(steps_)));
  averaged_steps_ = steps_;
  kernels::with_widest_vectors([&](auto) {
    const float* __restrict latest = optimizer_.weights().data();
    float* __restrict average = average_.data();
    // In this form, the average of rising curves rises in spite of rounding.
    for (std::size_t k = 0, size = average_.size(); k < size; ++k) {
      average[k] = (1 - share) * average[k] + share * latest[k];
    }
  });
  // The noise is of no use to an answer.
  for (std::size_t i = 0; i <= shape_.inputs(shape_.depth) && outputs_ > shape_.outputs; ++i) {
    average_[shape_.matrix(shape_.depth) + i * shape_.columns(shape_.depth) + 1] = 0;
  }
  return average_;
}

void Learner::answer_held_out(std::span<const std::uint32_t> rows, std::size_t networks, float* out,
                              Job& job) {
  std::vector<std::uint32_t> own;
  std::vector<float*> places;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    require(rows[i] < problem_->folds().size(), "rows");
    const auto fold = static_cast<std::size_t>(std::max(problem_->folds()[rows[i]], 0));
    if (fold % networks != network_) continue;
    own.push_back(rows[i]);
    places.push_back(out + i * shape_.outputs);
  }
  const float* average = weights().data();
  for (std::size_t done = 0; done < own.size(); done += kBlockRows) {
    const auto block = std::span(own).subspan(done, std::min(kBlockRows, own.size() - done));
    const kernels::SparseRows listed = list(block, 0);
    const float* raw = nullptr;
    kernels::with_widest_vectors(
        [&](auto) { raw = answer(shape_, average, listed, *matrix_, units_); });
    for (std::size_t i = 0; i < block.size(); ++i) {
      std::copy_n(raw + i * shape_.columns(shape_.depth), shape_.outputs, places[done + i]);
      problem_->add_offsets(network_, block[i], places[done + i]);
    }
    job.checkpoint();
  }
}

void learn(std::span<Learner> learners, std::span<const float> rates, Job& job) {
  constexpr std::size_t kMostTurns = 6, kFewestSteps = 4;
  const std::size_t turns = std::clamp<std::size_t>(rates.size() / kFewestSteps, 1, kMostTurns);
  take_turns(job, learners.size(), turns, [&](std::size_t network, std::size_t turn) {
    for (std::size_t i = rates.size() * turn / turns; i < rates.size() * (turn + 1) / turns; ++i) {
      learners[network].step(rates[i]);
      job.advance(1);
      job.checkpoint();
    }
  });
}

}  // namespace hedgerow::networks
