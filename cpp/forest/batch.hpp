#pragma once

#include "forest/example_store.hpp"

namespace hedgerow {

// Views of the rows that one call learns.
struct Batch {
  Rows rows;
  Targets targets = {};
  Ids ids = {};
  // The rows to learn, in order. If it is absent, all of them, as given.
  std::optional<std::span<const std::int64_t>> order = std::nullopt;
  // Whether the rows join the history, as opposed to being corrections or a second pass.
  bool is_new = true;
  // Whether the order is a random one, which each tree may then vary: see `unordered_prefix`.
  bool is_shuffled = false;

  std::size_t size() const { return order ? order->size() : rows.count; }
  std::size_t row_at(std::size_t position) const {
    return order ? static_cast<std::size_t>((*order)[position]) : position;
  }
};

// How many of a shuffled batch's first rows each tree takes in an order of its own. Those rows make
// the upper levels, and trees that differ there err on different queries. The prefix ends before a
// row that contradicts an identical earlier one, because the later of those must win.
std::size_t unordered_prefix(const Batch& batch, Job& job);

// The type that a store of type `stored` needs for any row of type `given`.
Dtype widened(Dtype stored, Dtype given);

// Throws std::invalid_argument, naming the row, unless the store can take every row of the batch.
// Labels must be below `classes`, unless that is 0.
void check_batch(const Batch& batch, const ExampleStore& store, std::size_t classes, Job& job);

// The part of that check which concerns the targets.
void check_targets(const Targets& targets, std::size_t rows, std::size_t outputs,
                   std::size_t classes);

}  // namespace hedgerow
