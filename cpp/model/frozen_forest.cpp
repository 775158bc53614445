#include "model/frozen_forest.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.hpp"

namespace hedgerow::model {
namespace {

using counting::Node;
using counting::Tally;
using Wholes = std::vector<std::int32_t>;

constexpr std::size_t kTreeFields = 3;

std::int32_t whole(std::size_t count) { return static_cast<std::int32_t>(count); }

std::size_t counted(std::int32_t value, std::size_t low, std::size_t high) {
  const auto count = static_cast<std::size_t>(value);
  require(value >= 0 && count >= low && count <= high, "trees");
  return count;
}

}  // namespace

void FrozenForest::write(const counting::Forest& forest, Archive& archive) {
  const counting::Examples& examples = forest.examples();
  const counting::Ensemble ensemble = counting::Ensemble::of(forest);
  const std::size_t width = examples.width();
  Wholes trees, parents, rows, sizes, places, written(examples.size() * examples.views(), -1);
  std::vector<std::uint8_t> points;
  std::vector<float> trusts, weights, sums;
  for (std::size_t t = 0; t < forest.trees().size(); ++t) {
    const counting::Tree& tree = forest.trees()[t];
    const std::size_t view = tree.rule().view, first = parents.size();
    Wholes numbers(tree.size());
    for (Node node = 0; node < tree.size(); ++node) {
      const std::uint32_t slot = tree.index().row(node);
      if (slot == NarrowIndex::kNone) continue;
      numbers[node] = whole(parents.size() - first);
      parents.push_back(node == 0 ? -1 : numbers[tree.index().parent(node)]);
      std::int32_t& row = written[slot * examples.views() + view];
      if (row < 0) {
        row = whole(points.size() / width);
        const std::uint8_t* point = examples.in_view(view)[slot];
        points.insert(points.end(), point, point + width);
      }
      rows.push_back(row);
      weights.push_back(tree.tally(node).weight());
      sizes.push_back(0);
      tree.tally(node).each([&](Tally::Entry entry) {
        if (entry.sum == 0) return;
        places.push_back(entry.place);
        sums.push_back(entry.sum);
        ++sizes.back();
      });
    }
    trees.insert(trees.end(),
                 {whole(view), whole(tree.rule().max_children), whole(parents.size() - first)});
    trusts.push_back(static_cast<float>(ensemble.trees[t].trust));
  }
  auto& out = archive.entries;
  out["trees.shape"] = Wholes{whole(ensemble.views), whole(width), whole(ensemble.outputs),
                              ensemble.is_sharp ? 1 : 0};
  out["trees.fields"] = std::move(trees);
  out["trees.trusts"] = std::move(trusts);
  out["trees.points"] = std::move(points);
  out["nodes.parents"] = std::move(parents);
  out["nodes.points"] = std::move(rows);
  out["nodes.weights"] = std::move(weights);
  out["nodes.sizes"] = std::move(sizes);
  out["nodes.places"] = std::move(places);
  out["nodes.sums"] = std::move(sums);
}

FrozenForest::FrozenForest(const Archive& archive) {
  using namespace kernels::narrow;
  const auto shape = archive.get<std::int32_t>("trees.shape", 4);
  const auto trusts = archive.get<float>("trees.trusts");
  const auto fields = archive.get<std::int32_t>("trees.fields", kTreeFields * trusts.size());
  const auto parents = archive.get<std::int32_t>("nodes.parents");
  const auto rows = archive.get<std::int32_t>("nodes.points", parents.size());
  const auto points = archive.get<std::uint8_t>("trees.points");
  const std::size_t width = counted(shape[1], kWidthStep, kMaxWidth);
  require(width % kWidthStep == 0 && points.size() % width == 0 && !points.empty() &&
              !trusts.empty() && trusts.size() <= counting::Forest::kMaxTrees,
          "trees");
  for (const std::int32_t row : rows) counted(row, 0, points.size() / width - 1);
  points_.assign(points.begin(), points.end());
  ensemble_ = {{},
               counted(shape[0], 1, counting::Forest::kMaxTrees),
               width,
               width,
               counted(shape[2], 0, counting::Examples::kMaxClasses),
               0,
               shape[3] != 0,
               &kernels::active().narrow};
  read_tallies(archive, parents.size());

  const NarrowRows table{points_.data(), width, width};
  std::size_t first = 0;
  indexes_.reserve(trusts.size());
  for (std::size_t t = 0; t < trusts.size(); ++t) {
    const auto own = fields.subspan(kTreeFields * t);
    const std::size_t size =
        counted(own[2], 1, std::min(parents.size() - first, NarrowIndex::kMaxNodes));
    const auto numbers = [&](std::span<const std::int32_t> all) {
      const auto some = all.subspan(first, size);
      return std::vector<Node>(some.begin(), some.end());
    };
    require(trusts[t] >= 1e-10F && trusts[t] <= 1, "trust in a tree");
    const NarrowIndex& index = indexes_.emplace_back(counted(own[1], 1, NarrowIndex::kMaxChildren),
                                                     numbers(parents), numbers(rows), table);
    ensemble_.trees.push_back({index.start(nullptr, 0, table), &tallies_[first],
                               counted(own[0], 0, ensemble_.views - 1), trusts[t]});
    first += size;
  }
  require(first == parents.size(), "trees");
}

void FrozenForest::read_tallies(const Archive& archive, std::size_t nodes) {
  const auto weights = archive.get<float>("nodes.weights", nodes);
  const auto sizes = archive.get<std::int32_t>("nodes.sizes", nodes);
  const auto places = archive.get<std::int32_t>("nodes.places");
  const auto sums = archive.get<float>("nodes.sums", places.size());
  const std::size_t limit =
      ensemble_.outputs > 0 ? ensemble_.outputs : counting::Examples::kMaxClasses;
  std::vector<Tally::Entry> entries;
  std::size_t next = 0;
  tallies_.reserve(nodes);
  for (std::size_t node = 0; node < nodes; ++node) {
    require(weights[node] > 1e-12F && weights[node] < 1e20F, "weight of a node");
    entries.resize(counted(sizes[node], 0, places.size() - next));
    for (Tally::Entry& entry : entries) {
      const std::size_t place = counted(places[next], 0, limit - 1);
      entry = {places[next], sums[next]};
      require(std::abs(entry.sum) <= weights[node] * (ensemble_.outputs > 0 ? 2e9F : 2),
              "sum of a node");
      ensemble_.label_limit = std::max(ensemble_.label_limit, place + 1);
      ++next;
    }
    tallies_.emplace_back(weights[node], entries);
  }
  require(next == places.size(), "trees");
}

}  // namespace hedgerow::model
