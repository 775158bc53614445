#include "bayes/brownian.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

namespace hedgerow::bayes {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// What some measurements say of a node's value.
struct Normal {
  double mean = 0;
  double variance = kInfinity;  // Infinite if they say nothing.
  double infinitesimal = 0;     // From branches of length 0. It counts where the variance is 0.

  bool empty() const { return variance == kInfinity; }
  Normal across(double length) const {
    return {mean, variance + length, infinitesimal + (length == 0 ? 1 : 0)};
  }
};

Normal product(Normal a, Normal b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  const bool exact = a.variance + b.variance == 0;
  const double own = exact ? a.infinitesimal : a.variance;
  const double other = exact ? b.infinitesimal : b.variance;
  if (own == 0 || other == 0) return own == 0 ? a : b;
  const double share = own / (own + other);
  const double mean = a.mean + share * (b.mean - a.mean);
  return exact ? Normal{mean, 0, share * other} : Normal{mean, share * other, 0};
}

class BrownianPasses {
 public:
  BrownianPasses(const RootedTree& tree, Measurements known, double signal, Job& job)
      : tree_(tree), job_(job), lengths_(tree.lengths()), below_(tree.size()), exact_(tree.size()) {
    tree.require_lengths();
    if (known.nodes.empty() || known.nodes.size() != known.values.size()) {
      throw std::invalid_argument("there must be a measurement, and a node for each");
    }
    if (!(signal >= 0 && signal <= 1)) throw std::invalid_argument("signal must be from 0 to 1");
    for (std::size_t i = 0; i < known.nodes.size(); ++i) {
      const NodeId node = known.nodes[i];
      if (node < 0 || std::cmp_greater_equal(node, tree.size()) || exact_[node]) {
        throw std::invalid_argument("measurements must be for different nodes of the tree");
      }
      below_[node] = {known.values[i], 0, 0};
      exact_[node] = true;
    }
    if (signal < 1) rescale(signal);
  }

  // `saved`, if not empty, receives what each node's parent held before that node's message.
  Contrasts up(bool comparable, std::span<Normal> saved) {
    Contrasts found;
    tree_.bottom_up(job_, [&](NodeId node) {
      const NodeId parent = tree_.parent()[node];
      const Normal sent = below_[node].across(lengths_[node]);
      const Normal before = std::exchange(below_[parent], product(below_[parent], sent));
      if (!saved.empty()) saved[node] = before;
      const bool touches = exact_[node] && tree_.lengths()[node] == 0;
      const bool tied = touches && exact_[parent];
      exact_[parent] = exact_[parent] || touches;
      if (sent.empty() || before.empty()) return;
      const double gap = sent.mean - before.mean;
      const double variance = sent.variance + before.variance;
      if (variance == 0 || (tied && comparable)) {
        found.conflicts += gap != 0 ? 1 : 0;
        return;
      }
      ++found.count;
      found.squares += gap * gap / variance;
      found.log_variances += std::log(variance);
    });
    const bool pinned = comparable && exact_[tree_.root()];
    found.root_variance = pinned ? 0 : below_[tree_.root()].variance;
    return found;
  }

  // Takes the upward steps in reverse. A node's entry becomes all that is known of it from
  // elsewhere, and then gains its children's messages one by one.
  void down(std::span<const Normal> saved, const BrownianOutput& output) {
    const auto finish = [&](NodeId node, Normal outside) {
      const Normal all = product(std::exchange(below_[node], outside), outside);
      output.mean[node] = all.mean;
      output.variance[node] = all.variance;
    };
    finish(tree_.root(), Normal());
    tree_.top_down(job_, [&](NodeId node) {
      Normal& parent = below_[tree_.parent()[node]];
      const Normal outside = product(saved[node], parent).across(lengths_[node]);
      parent = product(parent, below_[node].across(lengths_[node]));
      finish(node, outside);
    });
  }

  // After `down`: given all the measurements but the node's own.
  Normal left_out(NodeId node) const { return below_[node]; }

 private:
  void rescale(double signal) {
    Column<double> depths(tree_.size());
    tree_.top_down(job_, [&](NodeId node) {
      depths[node] = depths[tree_.parent()[node]] + lengths_[node];
      lengths_[node] *= signal;
    });
    for (const NodeId leaf : tree_.leaves()) lengths_[leaf] += (1 - signal) * depths[leaf];
  }

  const RootedTree& tree_;
  Job& job_;
  Column<double> lengths_;
  Column<Normal> below_;
  Column<bool> exact_;  // Whether a measurement lies at distance 0 below, before any rescaling.
};

}  // namespace

Contrasts brownian(const RootedTree& tree, Measurements known, double signal,
                   const BrownianOutput& output, Job& job) {
  if (output.mean.size() != tree.size() || output.variance.size() != tree.size() ||
      output.left_out_mean.size() != known.nodes.size() ||
      output.left_out_variance.size() != known.nodes.size()) {
    throw std::invalid_argument("the output must have an entry for each node and measurement");
  }
  BrownianPasses passes(tree, known, signal, job);
  Column<Normal> saved(tree.size());
  const Contrasts found = passes.up(false, saved);
  passes.down(saved, output);
  for (std::size_t i = 0; i < known.nodes.size(); ++i) {
    const Normal others = passes.left_out(known.nodes[i]);
    output.left_out_mean[i] = others.empty() ? std::nan("") : others.mean;
    output.left_out_variance[i] = others.variance;
  }
  return found;
}

Contrasts comparable_contrasts(const RootedTree& tree, Measurements known, double signal,
                               Job& job) {
  return BrownianPasses(tree, known, signal, job).up(true, {});
}

}  // namespace hedgerow::bayes
