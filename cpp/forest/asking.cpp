#include "forest/asking.hpp"

#include <numeric>
#include <stdexcept>

#include "support/parallel.hpp"

namespace hedgerow {
namespace {

void run_blocks(const Points& points, const Layout& layout, const Rows& rows,
                std::span<const std::size_t> which, std::size_t descents, std::size_t most_rows,
                Job& job, const std::function<void(const QueryBlock&)>& body) {
  if (which.empty()) return;
  const auto threads = static_cast<std::size_t>(
      std::min(job.threads(), layout.useful_threads(which.size() * descents)));
  const std::size_t size =
      std::clamp<std::size_t>(most_rows, 1, Queries::block_size(points, layout));
  // Equal blocks, a whole number for each thread.
  const std::size_t blocks =
      std::min(which.size(), round_up((which.size() + size - 1) / size, threads));
  const auto run = [&](std::size_t block, int) {
    const std::size_t begin = block * which.size() / blocks;
    const auto some = which.subspan(begin, (block + 1) * which.size() / blocks - begin);
    Queries queries(points, layout);
    queries.assign(rows, some);
    std::vector<Query> all(some.size());
    std::iota(all.begin(), all.end(), 0);
    body({queries, some, all});
    job.advance(some.size());
  };
  parallel_for(job, blocks, std::cref(run), static_cast<int>(threads));
}

}  // namespace

void for_each_block(const Points& points, const Rows& rows, std::size_t descents, Job& job,
                    const std::function<void(const QueryBlock&)>& body, std::size_t most_rows) {
  const Layout& layout = points.layout();
  const bool bytes = is_bytes(layout.dtype);
  layout.check_width(rows);
  check_values(rows, bytes ? Dtype::kFloat64 : layout.dtype, job);
  std::vector<std::size_t> plain, wide;
  plain.reserve(rows.count);
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (row % 4096 == 4095) job.checkpoint();
    (!bytes || fits(rows[row], rows.columns, layout.dtype) ? plain : wide).push_back(row);
  }
  run_blocks(points, layout, rows, plain, descents, most_rows, job, body);
  if (wide.empty()) return;
  run_blocks(points, Layout(Dtype::kFloat64, layout.columns, layout.metric), rows, wide, descents,
             most_rows, job, body);
}

void check_can_answer(const Forest& forest) {
  if (forest.shape(0).empty()) {
    throw std::invalid_argument(
        "the model is empty: it stores no examples to answer with, so teach it some first");
  }
}

void query_tree(const Forest& forest, std::size_t tree, const Rows& rows, Job& job,
                std::span<std::int64_t> nodes, std::span<double> distances) {
  check_can_answer(forest);
  const Shape& shape = forest.shape(tree);
  for_each_block(forest.store().points(), rows, 1, job, [&](const QueryBlock& block) {
    Comparer comparer(block.queries);
    std::vector<Node> reached(block.all.size());
    Descent(comparer, job).run(forest.trees()[tree], block.all, reached.data());
    for (const Query query : block.all) {
      const std::size_t row = block.which[query];
      nodes[row] = reached[query];
      if (!distances.empty())
        distances[row] = comparer.distance(comparer.score(query, shape.example(reached[query])));
    }
  });
}

Paths trace_paths(const Forest& forest, std::size_t tree, const Rows& rows, Job& job) {
  std::vector<std::int64_t> reached(rows.count);
  query_tree(forest, tree, rows, job, reached, {});
  const Shape& shape = forest.shape(tree);
  Paths paths;
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (row % 256 == 255) job.checkpoint();
    const std::size_t first = paths.nodes.size();
    for (auto node = static_cast<Node>(reached[row]); node != kNoNode; node = shape.parent(node))
      paths.nodes.push_back(node);
    const auto path = std::span(paths.nodes).subspan(first);
    std::ranges::reverse(path);
    for (const std::int64_t node : path) {
      if (!shape.is_full(static_cast<Node>(node))) paths.candidates.push_back(node);
      const Indices children = shape.children(static_cast<Node>(node));
      paths.candidates.insert(paths.candidates.end(), children.begin(), children.end());
      paths.step_offsets.push_back(static_cast<std::int64_t>(paths.candidates.size()));
    }
    paths.row_offsets.push_back(static_cast<std::int64_t>(paths.nodes.size()));
  }
  return paths;
}

}  // namespace hedgerow
