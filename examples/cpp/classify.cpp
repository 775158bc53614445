// Teaches a Boundary Forest which points of a square lie inside a circle, then asks about new ones.
#include <iostream>
#include <vector>

#include "forest/voting.hpp"
#include "support/random.hpp"

namespace {

struct Points {
  Points(std::size_t count, hedgerow::Random& random) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto x = static_cast<float>(random.uniform());
      const auto y = static_cast<float>(random.uniform());
      cells.insert(cells.end(), {x, y});
      labels.push_back(x * x + y * y < 0.64F ? 1 : 0);
    }
  }

  hedgerow::Rows rows() const {
    return {hedgerow::Dtype::kFloat32, cells.data(), labels.size(), 2};
  }

  std::vector<float> cells;
  std::vector<std::int64_t> labels;
};

}  // namespace

int main() {
  hedgerow::Random random(0);
  const Points known(20'000, random), fresh(1'000, random);

  hedgerow::Job job(/*threads=*/2);
  hedgerow::Forest forest({.trees = 20}, hedgerow::Dtype::kFloat32, /*columns=*/2);
  forest.renumber_classes({}, /*count=*/2);
  forest.learn({.rows = known.rows(), .targets = {.labels = known.labels}}, job);

  std::vector<std::int64_t> answers(fresh.labels.size());
  hedgerow::vote(forest, fresh.rows(), {}, {.winners = answers}, job);
  std::size_t right = 0;
  for (std::size_t i = 0; i < answers.size(); ++i) right += answers[i] == fresh.labels[i] ? 1 : 0;
  std::cout << "stored " << forest.store().size() << " of " << known.labels.size()
            << " examples, and answered " << right << " of " << answers.size() << " rightly\n";
  return right > 950 ? 0 : 1;
}
