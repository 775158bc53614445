#pragma once

#include <span>
#include <vector>

#include "bayes/labels.hpp"
#include "cluster/ensemble.hpp"

namespace hedgerow::cluster {

// Each label below is one class on a leaf, and there is at least one label.

// The most probable rate, one for all trees, under a log-normal prior around one mutation from root
// to leaf. People look for an example of every class, so the first label of each class is taken as
// given. Otherwise one label a class would be evidence for an infinite rate.
double estimate_rate(const Ensemble& trees, const bayes::Labels& labels, Job& job);

// The mean posterior of Tree-Based Bayes, leaves by classes. Where a tree's posterior would round
// to a tie, its most probable class is raised by 1e-9.
void average_posteriors(const Ensemble& trees, const bayes::Labels& labels, double rate,
                        std::span<double> shares, Job& job);

// By label, the mean probability of its class given all the other labels.
std::vector<double> label_support(const Ensemble& trees, const bayes::Labels& labels, double rate,
                                  Job& job);

// Tree Nearest Neighbor. All labels in a clade are equally far from a leaf outside it, so ties are
// the rule, and a tree splits its vote among the nearest labels.
void average_votes(const Ensemble& trees, const bayes::Labels& labels, std::span<double> shares,
                   Job& job);

}  // namespace hedgerow::cluster
