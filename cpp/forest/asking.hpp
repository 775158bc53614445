#pragma once

#include <functional>

#include "forest/forest.hpp"
#include "forest/paths.hpp"

namespace hedgerow {

// Query i of the block is the caller's row `which[i]`, and `all` lists the queries.
struct QueryBlock {
  const Queries& queries;
  std::span<const std::size_t> which;
  Indices all;
};

// Checks the rows, and hands them to `body` in blocks, on as many threads as the work is worth.
// `descents` is that work for one row. The job counts rows.
void for_each_block(const Points& points, const Rows& rows, std::size_t descents, Job& job,
                    const std::function<void(const QueryBlock&)>& body,
                    std::size_t most_rows = ~std::size_t{0});

// Throws std::invalid_argument if the forest has no example to answer with.
void check_can_answer(const Forest& forest);

// Each row's locally closest node in one tree, and unless `distances` is empty, how far that is.
void query_tree(const Forest& forest, std::size_t tree, const Rows& rows, Job& job,
                std::span<std::int64_t> nodes, std::span<double> distances);

Paths trace_paths(const Forest& forest, std::size_t tree, const Rows& rows, Job& job);

}  // namespace hedgerow
