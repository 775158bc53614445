#include "bayes/solve.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "bayes/average.hpp"
#include "bayes/clades.hpp"
#include "bayes/matrix_fit.hpp"
#include "bayes/pruning.hpp"
#include "support/parallel.hpp"

namespace hedgerow::bayes {
namespace {

Solution solve_equal(const Skeleton& skeleton, const Model& model, const PosteriorOutput& output,
                     Job& job) {
  const Prior prior(model.prior);
  const RateFit fit =
      model.rate ? RateFit{*model.rate, RateKind::kMaximum} : fit_rate(skeleton, prior, job);
  Solution solution{fit.kind, fit.rate, {}, posteriors(skeleton, prior, fit.rate, output, job), {}};
  if (solution.log_likelihood.forced_changes > 0) solution.conflicts = skeleton.conflicts(job);
  return solution;
}

// The posteriors under any matrix. The caller fills in what it knows of the rates.
Solution solve_by_pruning(const RootedTree& tree, const Labels& labels, const RateMatrix& rates,
                          std::span<const double> root, const PosteriorOutput& output, Job& job) {
  if (output.skeleton.size() != tree.size()) {
    throw std::invalid_argument("the output must have a row for each node");
  }
  const Branches branches(tree, labels, job);
  Solution solution;
  solution.log_likelihood = Pruning(branches, root).posteriors(rates, output, job);
  std::ranges::fill(output.skeleton, false);
  for (const NodeId node : labels.nodes()) output.skeleton[node] = true;
  tree.bottom_up(
      job, [&](NodeId node) { output.skeleton[tree.parent()[node]] |= output.skeleton[node]; });
  if (solution.log_likelihood.forced_changes > 0) {
    solution.conflicts = Skeleton(tree, labels, job).conflicts(job);
  }
  return solution;
}

Solution solve_unequal(const RootedTree& tree, const Labels& labels, const Model& model,
                       const PosteriorOutput& output, Job& job) {
  MatrixFit fit = model.matrix ? MatrixFit{*model.matrix, RateKind::kMaximum}
                               : fit_matrix(Skeleton(tree, labels, job), model.prior,
                                            model.rates == Rates::kSymmetric, job);
  Solution solution = solve_by_pruning(tree, labels, fit.rates, model.prior, output, job);
  const std::size_t pairs = std::max<std::size_t>(fit.rates.size() * (fit.rates.size() - 1), 1);
  solution.kind = fit.kind;
  solution.rate = fit.rates.total() / static_cast<double>(pairs);
  solution.matrix = std::move(fit.rates);
  return solution;
}

// The messages of equal rates need a root that is in equilibrium, so this takes their matrix.
Solution solve_with_root(const RootedTree& tree, const Labels& labels, const Model& model,
                         const PosteriorOutput& output, Job& job) {
  const Prior prior(model.prior);
  const std::size_t size = prior.size();
  if (model.root.size() != size || size > kMaxMatrixClasses) {
    throw std::invalid_argument("the root's prior must have one entry for each class of a matrix");
  }
  const RateFit fit = model.rate ? RateFit{*model.rate, RateKind::kMaximum}
                                 : fit_rate(Skeleton(tree, labels, job), prior, job, model.root);
  std::vector<double> rates(size * size);
  const double speed = std::min(speed_of(fit.rate, size), 1e300);
  for (std::size_t i = 0; i < rates.size(); ++i) rates[i] = speed * prior[i % size];
  Solution solution =
      solve_by_pruning(tree, labels, RateMatrix(size, std::move(rates)), model.root, output, job);
  solution.kind = fit.kind;
  solution.rate = fit.rate;
  return solution;
}

// One tree's own answers, until they are added to the mean.
struct Answers {
  PosteriorOutput make_room(std::size_t nodes, std::size_t labels, std::size_t classes) {
    proba.resize(nodes * classes);
    predicted.resize(nodes);
    skeleton.resize(nodes);
    leave_one_out.resize(labels * classes);
    return {proba, predicted, skeleton, leave_one_out};
  }

  Column<double> proba, leave_one_out;
  Column<ClassId> predicted;
  Column<bool> skeleton;
  std::vector<NodeId> matches;  // By the nodes of the first tree.
};

// Weighted means of the trees' answers, by the nodes of the first tree.
class CladeAverage {
 public:
  CladeAverage(const PosteriorOutput& output, std::span<double> support, std::size_t classes)
      : output_(output), support_(support), classes_(classes) {
    std::ranges::fill(output.leave_one_out, 0.0);
    std::ranges::fill(support, 0.0);
  }

  // The first tree's rows stay wherever no tree with weight has the clade.
  void start(const Answers& first) const {
    std::ranges::copy(first.proba, output_.proba.begin());
    std::ranges::copy(first.predicted, output_.predicted.begin());
    std::ranges::copy(first.skeleton, output_.skeleton.begin());
  }

  void add(const Answers& tree, double weight) const {
    if (weight == 0) return;
    for (std::size_t i = 0; i < tree.leave_one_out.size(); ++i) {
      output_.leave_one_out[i] += weight * tree.leave_one_out[i];
    }
    for (std::size_t node = 0; node < support_.size(); ++node) {
      if (tree.matches[node] == kNoNode) continue;
      support_[node] = std::min(support_[node] + weight, 1.0);
      const double share = weight / support_[node];
      const double* theirs = &tree.proba[static_cast<std::size_t>(tree.matches[node]) * classes_];
      double* row = &output_.proba[node * classes_];
      for (std::size_t k = 0; k < classes_; ++k) {
        row[k] = share == 1 ? theirs[k] : row[k] + share * (theirs[k] - row[k]);
      }
    }
  }

  // Where the mean rounds to a tie, the first tree decides.
  void predict() const {
    for (std::size_t node = 0; node < support_.size(); ++node) {
      const double* row = &output_.proba[node * classes_];
      const double* best = std::max_element(row, row + classes_);
      ClassId& predicted = output_.predicted[node];
      if (*best > row[predicted] + 1e-15) predicted = static_cast<ClassId>(best - row);
    }
  }

 private:
  PosteriorOutput output_;
  std::span<double> support_;
  std::size_t classes_;
};

// At high rates a leaf's mean rounds to a tie. Under equal rates, a second pass can still tell.
void break_ties(std::span<const Sample> samples, std::span<const Solution> solutions,
                const Prior& prior, const PosteriorOutput& output, Job& job) {
  std::vector<std::size_t> tied;  // Places among the leaves.
  const auto leaves = samples.front().leaves;
  for (std::size_t place = 0; place < leaves.size(); ++place) {
    const auto row = output.proba.subspan(leaves[place] * prior.size(), prior.size());
    const double best = *std::ranges::max_element(row);
    const auto is_close = [best](double value) { return value > best - 1e-12; };
    if (std::ranges::count_if(row, is_close) > 1) tied.push_back(place);
  }
  if (tied.empty()) return;
  std::vector<LeafPosteriors> trees(samples.size());
  parallel_for(job, samples.size(), [&](std::size_t index, int /*worker*/) {
    const Sample& sample = samples[index];
    std::vector<NodeId> wanted(tied.size());
    for (std::size_t i = 0; i < tied.size(); ++i) wanted[i] = sample.leaves[tied[i]];
    trees[index] = LeafPosteriors(Skeleton(*sample.tree, sample.labels, job), prior,
                                  solutions[index].rate, sample.weight, wanted, job);
  });
  const std::vector<ClassId> predicted = likeliest_classes(trees, prior, job);
  for (std::size_t i = 0; i < tied.size(); ++i) output.predicted[leaves[tied[i]]] = predicted[i];
}

}  // namespace

Solution solve(const RootedTree& tree, const Labels& labels, const Model& model,
               const PosteriorOutput& output, Job& job) {
  if (model.rates != Rates::kEqual) return solve_unequal(tree, labels, model, output, job);
  if (!model.root.empty()) return solve_with_root(tree, labels, model, output, job);
  return solve_equal(Skeleton(tree, labels, job), model, output, job);
}

std::vector<Solution> solve(std::span<const Sample> samples, const Model& model,
                            const PosteriorOutput& output, std::span<double> support, Job& job) {
  const std::size_t classes = model.prior.size();
  const CladeIndex clades(*samples.front().tree, samples.front().leaves, job);
  const CladeAverage average(output, support, classes);
  std::vector<Solution> solutions(samples.size());
  // Trees go in rounds, so that their rows are summed in one order whatever the threads do.
  std::vector<Answers> round(std::min(samples.size(), 2 * static_cast<std::size_t>(job.threads())));
  for (std::size_t first = 0; first < samples.size(); first += round.size()) {
    const std::size_t count = std::min(round.size(), samples.size() - first);
    for_each_task(job, count, [&](std::size_t slot, Job& task) {
      const Sample& sample = samples[first + slot];
      const PosteriorOutput own =
          round[slot].make_room(sample.tree->size(), sample.labels.size(), classes);
      solutions[first + slot] = solve(*sample.tree, sample.labels, model, own, task);
      round[slot].matches = clades.match(*sample.tree, sample.leaves, task);
    });
    if (first == 0) average.start(round[0]);
    for (std::size_t slot = 0; slot < count; ++slot) {
      job.checkpoint();
      average.add(round[slot], samples[first + slot].weight);
    }
  }
  average.predict();
  if (model.rates == Rates::kEqual && model.root.empty()) {
    break_ties(samples, solutions, Prior(model.prior), output, job);
  }
  return solutions;
}

void for_each_task(Job& job, std::size_t count,
                   const std::function<void(std::size_t index, Job& task)>& body) {
  if (count == 1) return body(0, job);
  parallel_for(job, count, [&](std::size_t index, int /*worker*/) {
    Job task(1, [&](std::size_t /*done*/) { job.checkpoint(); });
    body(index, task);
  });
}

}  // namespace hedgerow::bayes
