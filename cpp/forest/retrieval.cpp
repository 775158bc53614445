#include "forest/retrieval.hpp"

#include <cmath>
#include <optional>
#include <queue>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>

#include "forest/asking.hpp"
#include "forest/beam_search.hpp"
#include "forest/shortlists.hpp"
#include "support/random.hpp"

namespace hedgerow {
namespace {

constexpr std::size_t kEntriesPerBlock = std::size_t{1} << 20U;
constexpr std::size_t kFewTwins = 32;

class Search {
 public:
  Search(const Forest& forest, const QueryBlock& block, std::size_t count, Job& job)
      : forest_(forest),
        block_(block),
        count_(count),
        comparer_(block.queries),
        descent_(comparer_, job),
        lists_(forest.store(), block.all.size(), count) {}

  void run(Neighbors& out) {
    const std::size_t trees = forest_.settings().trees;
    for (std::size_t tree = 0; tree < trees; ++tree) descend(forest_.shape(tree));
    for (const Query query : block_.all) {
      lists_.count_exactly(query);
      for (std::size_t tree = 0; tree < trees && !lists_.is_full(query); ++tree)
        search_on(forest_.shape(tree), query);
    }
    lists_.write(block_, out);
  }

 private:
  void offer(const Shape& shape, Query query, Node node, double score) {
    lists_.offer(query, shape.example(node), score);
    if (shape.twins().empty()) return;
    const Indices twins = shape.twins(node).first(std::min(count_, shape.twins(node).size()));
    if (twins.size() > kFewTwins && !is_new_group(query, shape.example(node), twins)) return;
    const Points& points = forest_.store().points();
    for (const Slot twin : twins) {
      // A slot must come with one score from all trees, and a twin need not be the same row.
      const bool same = points.identical(twin, shape.example(node));
      lists_.offer(query, twin, same ? score : comparer_.score(query, twin));
    }
  }

  // Every tree holds the same groups of equal rows, and each need be offered to a query only once.
  bool is_new_group(Query query, Slot first, Indices twins) {
    const auto [entry, is_unhashed] = hashes_.try_emplace(twins.data(), mix_bits(first + 1ULL));
    if (is_unhashed) {
      for (const Slot twin : twins) entry->second += mix_bits(twin + 1ULL);
    }
    return offered_.emplace(query, entry->second).second;
  }

  void descend(const Shape& shape) {
    nodes_.resize(block_.all.size());
    // No step compares a root that is full, or alone.
    if (shape.is_full(0) || shape.is_leaf(0)) {
      const Slot root = shape.example(0);
      for (const auto& hit :
           comparer_.nearest_and_hits(block_.all, {&root, 1}, lists_.limits(), nodes_.data())) {
        offer(shape, hit.query, 0, hit.score);
      }
    }
    descent_.run(shape, block_.all, nodes_.data(),
                 [&](Indices queries, const Neighborhood& around, std::uint32_t* choices) {
                   for (const auto& hit : comparer_.nearest_and_hits(queries, around.slots,
                                                                     lists_.limits(), choices)) {
                     offer(shape, hit.query, around[hit.position], hit.score);
                   }
                 });
  }

  // Opens the nearest unopened node, again and again, until the list is full.
  void search_on(const Shape& shape, Query query) {
    using Open = std::pair<double, Node>;
    std::priority_queue<Open, std::vector<Open>, std::greater<>> open;
    std::vector<Slot> slots;
    std::vector<double> scores;
    for (open.emplace(0, 0); !open.empty() && !lists_.is_full(query);) {
      const Indices children = shape.children(open.top().second);
      open.pop();
      if (children.empty()) continue;
      slots.clear();
      for (const Node child : children) slots.push_back(shape.example(child));
      const double* computed = comparer_.scores(query, slots);
      scores.assign(computed, computed + slots.size());
      descent_.count_work(slots.size());
      for (std::size_t i = 0; i < children.size(); ++i) {
        offer(shape, query, children[i], scores[i]);
        if (!shape.is_leaf(children[i])) open.emplace(scores[i], children[i]);
      }
    }
  }

  const Forest& forest_;
  const QueryBlock& block_;
  std::size_t count_;
  Comparer comparer_;
  Descent descent_;
  Shortlists lists_;
  std::vector<Node> nodes_;
  std::unordered_map<const Slot*, std::uint64_t> hashes_;  // of groups, whatever their order
  std::set<std::pair<Query, std::uint64_t>> offered_;
};

Neighbors room_for(const Rows& rows, std::size_t count, std::size_t stored) {
  if (count < 1 || count > stored) {
    throw std::invalid_argument("n_neighbors must be from 1 to the " + std::to_string(stored) +
                                " examples stored, got " + std::to_string(count));
  }
  return {count, std::vector<Slot>(rows.count * count), std::vector<double>(rows.count * count)};
}

}  // namespace

Neighbors find_neighbors(const Forest& forest, const Rows& rows, std::size_t count,
                         std::size_t beam, Job& job) {
  check_can_answer(forest);
  Neighbors out = room_for(rows, count, forest.store().size());
  const Points& points = forest.store().points();
  if (beam == 0) {
    for_each_block(
        points, rows, forest.settings().trees, job,
        [&](const QueryBlock& block) { Search(forest, block, count, job).run(out); },
        kEntriesPerBlock / count);
    return out;
  }
  if (forest.settings().task != Task::kRetrieval)
    throw std::invalid_argument("only a retrieval forest has a graph to search");
  std::optional<NeighborGraph> spare;
  const NeighborGraph& graph =
      forest.graph().is_complete() ? forest.graph() : spare.emplace(forest.trees(), forest.store());
  const std::size_t width = std::clamp(beam, count, forest.store().size());
  for_each_block(
      points, rows, 2 * width, job,
      [&](const QueryBlock& block) { search_with_beam(forest, graph, block, width, job, out); },
      kEntriesPerBlock / width);
  return out;
}

Neighbors exact_neighbors(const Rows& table, const Metric& metric, const Rows& rows,
                          std::size_t count, Job& job) {
  // A tile of candidates stays in the first cache, and a block of queries in the second.
  constexpr std::size_t kCandidates = 48, kQueries = 64, kBlock = 512;
  Neighbors out = room_for(rows, count, table.count);
  check_values(table, table.dtype, job);
  ExampleStore store(Layout(table.dtype, table.columns, metric), 0);
  store.reserve(table.count);
  for (std::size_t row = 0; row < table.count; ++row) {
    if (row % 1024 == 1023) job.checkpoint();
    store.add(table[row], {static_cast<std::int64_t>(row)}, {}, {row});
  }
  store.refresh_screen(job);
  const std::vector<Slot> slots = store.slots();
  const auto search = [&](const QueryBlock& block) {
    Comparer comparer(block.queries);
    Shortlists lists(store, block.all.size(), count);
    std::vector<std::uint32_t> choices(kQueries);
    std::vector<Query> hopeful;
    const bool may_sift = block.queries.screen() == nullptr &&
                          metric.kind != Metric::Kind::kCustom &&
                          !block.queries.layout().is_byte_cosine();
    for (std::size_t c = 0; c < slots.size(); c += kCandidates) {
      job.checkpoint();
      const Indices candidates = Indices(slots).subspan(c, std::min(kCandidates, slots.size() - c));
      for (std::size_t q = 0; q < block.all.size(); q += kQueries) {
        Indices queries = block.all.subspan(q, std::min(kQueries, block.all.size() - q));
        // Once the lists are good, most queries gain nothing here, and the nearest alone shows it.
        if (may_sift && c > 4 * kCandidates * count) {
          comparer.nearest(queries, candidates, choices.data());
          hopeful.clear();
          for (std::size_t i = 0; i < queries.size(); ++i) {
            if (comparer.chosen_score(i).low <= lists.limits()[queries[i]])
              hopeful.push_back(queries[i]);
          }
          queries = hopeful;
          if (queries.empty()) continue;
        }
        for (const auto& hit :
             comparer.nearest_and_hits(queries, candidates, lists.limits(), choices.data())) {
          lists.offer(hit.query, candidates[hit.position], hit.score);
        }
      }
    }
    lists.write(block, out);
  };
  for_each_block(store.points(), rows, 1 + table.count / 64, job, search,
                 std::min(kBlock, kEntriesPerBlock / count));
  return out;
}

}  // namespace hedgerow
