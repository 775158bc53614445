#include "cluster/centers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "support/pacer.hpp"
#include "support/parallel.hpp"

namespace hedgerow::cluster {
namespace {

using Vector = std::vector<double>;

// Weights in a class's log odds, fitted on draws of labels that no published figure uses.
constexpr double kDistanceWeight = 2;
constexpr double kDirectionWeight = 0.4;
constexpr double kExcessWeight = 3;
constexpr double kTypicalityWeight = 2.5;
// A center of few labels is uncertain, so no row counts as much nearer to it than this.
constexpr double kLeastSquaredDistance = 0.2;
constexpr std::size_t kRowsForCovariance = 4096;
constexpr std::size_t kBlock = 2048;

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Gives the points a mean of 0 and a mean squared length of 1.
class Standardizer {
 public:
  Standardizer(const Rows& points, Job& job) : points_(points), mean_(points.columns) {
    const auto count = static_cast<double>(points.count);
    Vector row(points.columns), mean(points.columns);
    Pacer pacer(job);
    for (std::size_t i = 0; i < points.count; ++i) {
      pacer.step(row.size());
      read(i, row);
      for (std::size_t c = 0; c < row.size(); ++c) mean[c] += row[c] / count;
    }
    mean_ = mean;
    double variance = 0;
    for (std::size_t i = 0; i < points.count; ++i) {
      pacer.step(row.size());
      read(i, row);
      variance += dot(row, row) / count;
    }
    scale_ = variance > 1e-280 ? 1 / std::sqrt(variance) : 0;
  }

  void read(std::size_t index, Vector& row) const {
    with_type(points_.dtype, [&](auto zero) {
      const auto* values = static_cast<const decltype(zero)*>(points_[index].data);
      for (std::size_t c = 0; c < row.size(); ++c) row[c] = (values[c] - mean_[c]) * scale_;
    });
  }

  // The root mean square of the dot product of two points: 1 / √d if they fill d dimensions.
  double usual_product() const {
    const std::size_t width = points_.columns;
    const std::size_t stride = 1 + points_.count / kRowsForCovariance;
    Vector row(width), sums(width * width);
    double trace = 0;
    for (std::size_t i = 0; i < points_.count; i += stride) {
      read(i, row);
      trace += dot(row, row);
      for (std::size_t a = 0; a < width; ++a) {
        for (std::size_t b = 0; b < width; ++b) sums[a * width + b] += row[a] * row[b];
      }
    }
    return trace > 0 ? std::sqrt(dot(sums, sums)) / trace : 0;
  }

 private:
  Rows points_;
  Vector mean_;
  double scale_ = 1;
};

// What one class's labels say.
struct ClassSummary {
  Vector center;
  double count = 0;
  double squares = 0;     // Summed over its labels.
  double typicality = 0;  // Summed, above that of the median row.
};

std::vector<ClassSummary> summarize(const Standardizer& points, std::size_t width,
                                    std::span<const double> typicality,
                                    const bayes::Labels& labels) {
  std::vector<ClassSummary> classes(labels.n_classes(), {Vector(width)});
  Vector row(width);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    ClassSummary& own = classes[labels.classes(i).front()];
    points.read(labels.nodes()[i], row);
    ++own.count;
    for (std::size_t c = 0; c < width; ++c) own.center[c] += (row[c] - own.center[c]) / own.count;
    own.squares += dot(row, row);
    own.typicality += typicality[labels.nodes()[i]] - 0.5;
  }
  return classes;
}

// The log odds of each class's size. If the labels were a fair sample, their mean would be that of
// all rows, which is 0. The classes that lie in its direction have more than their share of them.
Vector size_odds(const std::vector<ClassSummary>& classes, double n_labels, double usual_product) {
  Vector mean(classes.front().center.size());
  for (const ClassSummary& own : classes) {
    for (std::size_t c = 0; c < mean.size(); ++c) mean[c] += own.center[c] * own.count / n_labels;
  }
  Vector odds;
  for (const ClassSummary& own : classes) {
    // A label's product with itself is left out, or a wide class would seem small.
    const double square = dot(own.center, own.center);
    const double pairs = own.count * (own.count - 1);
    const double unbiased = pairs > 0 ? (square * own.count * own.count - own.squares) / pairs : 0;
    odds.push_back(dot(own.center, mean) + (unbiased - square) * own.count / n_labels);
  }
  const double middle =
      std::accumulate(odds.begin(), odds.end(), 0.0) / static_cast<double>(odds.size());
  for (std::size_t k = 0; k < odds.size(); ++k) {
    odds[k] = kTypicalityWeight * classes[k].typicality / (classes[k].count + 3) -
              kExcessWeight * std::tanh((odds[k] - middle) / usual_product);
  }
  return odds;
}

// The weight of the edges between rows of different classes, as a share of that at random.
double border_share(const Graph& graph, std::span<const double> proba, Job& job) {
  const std::size_t classes = proba.size() / graph.size();
  std::vector<std::ptrdiff_t> best(graph.size());
  Vector shares(classes);
  Pacer pacer(job);
  for (std::size_t row = 0; row < graph.size(); ++row) {
    pacer.step(classes);
    const auto own = proba.subspan(row * classes, classes);
    best[row] = std::ranges::max_element(own) - own.begin();
    shares[best[row]] += 1 / static_cast<double>(graph.size());
  }
  double border = 0;
  double total = 0;
  for (std::size_t row = 0; row < graph.size(); ++row) {
    pacer.step(graph.around(row).size());
    for (std::size_t edge = graph.begin(row); edge < graph.end(row); ++edge) {
      total += graph.weights[edge];
      border += best[graph.neighbors[edge]] != best[row] ? graph.weights[edge] : 0;
    }
  }
  return border > 0 ? border / total / (1.001 - dot(shares, shares)) : 0;
}

// From 0 to 1. Centers would only mislead on rings and spirals: shapes in few dimensions, between
// which the trees have found clean gaps.
double trust_in_centers(const Graph& graph, std::span<const double> proba, double usual_product,
                        Job& job) {
  const double dimensions = 1 / (usual_product * usual_product);
  if (dimensions >= 4) return 1;
  const double border = border_share(graph, proba, job);
  return std::max((dimensions - 2) / 2, 0.7 * border / (border + 0.015));
}

// From 0 to 1. Where the trees are sure of most rows, they are also the better guide to the rest.
double need_for_centers(std::span<const double> proba, std::size_t classes) {
  constexpr double kFullDoubt = 0.6;
  double doubt = 0;
  for (std::size_t at = 0; at < proba.size(); at += classes) {
    doubt += 1 - std::ranges::max(proba.subspan(at, classes));
  }
  const auto size = static_cast<double>(classes);
  const double most = static_cast<double>(proba.size()) / size * (1 - 1 / size);
  return std::pow(std::min(doubt / most / kFullDoubt, 1.0), 2);
}

}  // namespace

void lean_to_centers(const Graph& graph, const Rows& points, std::span<const double> typicality,
                     const bayes::Labels& labels, std::span<double> proba, Job& job) {
  const std::size_t size = labels.n_classes();
  if (size < 2 || labels.size() <= size) return;
  const Standardizer standard(points, job);
  const double usual_product = standard.usual_product();
  if (!(usual_product > 0)) return;
  const std::vector<ClassSummary> classes = summarize(standard, points.columns, typicality, labels);
  const Vector sizes = size_odds(classes, static_cast<double>(labels.size()), usual_product);
  Vector squares, centers(points.columns * size);  // Columns by classes.
  double strength = 0;
  for (std::size_t k = 0; k < size; ++k) {
    const ClassSummary& own = classes[k];
    squares.push_back(dot(own.center, own.center));
    for (std::size_t c = 0; c < points.columns; ++c) centers[c * size + k] = own.center[c];
    strength += std::max(own.count - 1, 0.0) / (own.count + 1);
  }
  strength *= trust_in_centers(graph, proba, usual_product, job) * need_for_centers(proba, size);
  // Makes the mean over the classes, and a doubt of 1 where all are equally probable.
  strength /= static_cast<double>(size - 1);

  parallel_for(job, (points.count + kBlock - 1) / kBlock, [&](std::size_t block, int /*worker*/) {
    Vector row(points.columns), products(size);
    for (std::size_t i = block * kBlock; i < std::min(points.count, (block + 1) * kBlock); ++i) {
      const std::span<double> own = proba.subspan(i * size, size);
      const double weight = strength * (1 - std::ranges::max(own));
      if (weight <= 0) continue;
      standard.read(i, row);
      std::ranges::fill(products, 0.0);
      for (std::size_t c = 0; c < row.size(); ++c) {
        for (std::size_t k = 0; k < size; ++k) products[k] += row[c] * centers[c * size + k];
      }
      const double square = dot(row, row) + kLeastSquaredDistance;
      double total = 0;
      for (std::size_t k = 0; k < size; ++k) {
        const double direction = std::clamp(products[k] / usual_product, -3.0, 3.0);
        const double distance = std::log(square - 2 * products[k] + squares[k]);
        const double odds = sizes[k] + kDirectionWeight * direction - kDistanceWeight * distance;
        total += own[k] *= std::exp(weight * odds);
      }
      for (double& value : own) value /= total;
    }
  });
}

}  // namespace hedgerow::cluster
