#pragma once

#include <span>

#include "bayes/labels.hpp"
#include "cluster/ensemble.hpp"

namespace hedgerow::cluster {

// Each label below is one class on a leaf, and there is at least one label.

// Where the mean over the trees goes. Both are filled in full, unless empty.
struct Shares {
  std::span<double> leaves;         // Leaves by classes.
  std::span<double> leave_one_out;  // Labels by classes: what the other labels say.
};

// The most probable rate, one for all trees, under a log-normal prior around one mutation from root
// to leaf. People look for an example of every class, so the first label of each class is taken as
// given. Otherwise one label a class would be evidence for an infinite rate.
double estimate_rate(const Ensemble& trees, const bayes::Labels& labels, Job& job);

// Tree-Based Bayes. Where a posterior would round to a tie, the right class is raised by 1e-9.
void average_posteriors(const Ensemble& trees, const bayes::Labels& labels, double rate,
                        const Shares& out, Job& job);

// Tree Nearest Neighbor. All labels in a clade are equally far from a leaf outside it, so ties are
// the rule, and a tree splits its vote among the nearest labels.
void average_votes(const Ensemble& trees, const bayes::Labels& labels, const Shares& out, Job& job);

}  // namespace hedgerow::cluster
