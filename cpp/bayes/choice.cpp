#include "bayes/choice.hpp"

#include <algorithm>

#include "support/column.hpp"

namespace hedgerow::bayes {
namespace {

double fitted_rates(const Model& model) {
  if (model.rate || model.matrix) return 0;
  if (model.rates == Rates::kEqual) return 1;
  const auto directions = static_cast<double>(model.prior.size() * (model.prior.size() - 1));
  return model.rates == Rates::kSymmetric ? directions / 2 : directions;
}

}  // namespace

Choice choose_model(std::span<const Sample> samples, std::span<const Model> models,
                    const PosteriorOutput& output, std::span<double> support, Job& job) {
  Choice choice;
  // Returns whether this model is the best so far.
  const auto attempt = [&](const Model& model, const PosteriorOutput& own) {
    std::vector<Solution> solutions =
        samples.size() > 1
            ? solve(samples, model, own, support, job)
            : std::vector{solve(*samples[0].tree, samples[0].labels, model, own, job)};
    double aic = 2 * fitted_rates(model);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (samples[i].weight > 0) aic -= 2 * samples[i].weight * solutions[i].log_likelihood.finite;
    }
    choice.aics.push_back(aic);
    if (choice.aics.size() > 1 && !(aic < choice.aics[choice.best])) return false;
    choice.best = choice.aics.size() - 1;
    choice.solutions = std::move(solutions);
    return true;
  };
  attempt(models.front(), output);
  for (const Model& model : models.subspan(1)) {
    if (!(2 * fitted_rates(model) < choice.aics[choice.best])) break;
    Column<double> proba(output.proba.size()), left_out(output.leave_one_out.size());
    Column<ClassId> predicted(output.predicted.size());
    // The skeleton and the support are the same under every model.
    if (!attempt(model, {proba, predicted, output.skeleton, left_out})) continue;
    std::ranges::copy(proba, output.proba.begin());
    std::ranges::copy(predicted, output.predicted.begin());
    std::ranges::copy(left_out, output.leave_one_out.begin());
  }
  return choice;
}

}  // namespace hedgerow::bayes
