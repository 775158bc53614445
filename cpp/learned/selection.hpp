#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "forest/shape.hpp"
#include "support/job.hpp"

namespace hedgerow::learned {

// Labeled points to choose from. Labels are class indices, below the number of rows.
struct LabeledPoints {
  std::span<const float> points;  // row-major
  std::span<const std::int64_t> labels;
  std::size_t width;

  std::size_t size() const { return labels.size(); }
  std::span<const float> row(std::size_t index) const {
    return points.subspan(index * width, width);
  }
};

// A tree over some rows of a sample. The root comes first, and a parent before its children.
struct TreeNodes {
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> parent;
};

struct Limits {
  std::size_t max_nodes;
  std::size_t min_gain;  // at least 1
};

float squared_distance(std::span<const float> a, std::span<const float> b);

// The most central row of each class: one is the root, and the others are its children.
TreeNodes central_rows(const LabeledPoints& sample, Job& job);

// Attaches rows by the rule of a boundary tree, but only those that put at least `min_gain` more
// rows of the sample right than wrong. A row with a wrong label gains nothing, so it stays out.
// Rows are tried in the sample's order.
void grow(const LabeledPoints& sample, TreeNodes& tree, Limits limits, Job& job);

// Grows `start`, or if that is empty the central rows. A node must put the share `min_gain` of the
// rows right, and at least three. Here and below, a `max_nodes` of 0 is no limit.
TreeNodes select(const LabeledPoints& sample, TreeNodes start, std::size_t max_nodes,
                 double min_gain, Job& job);

// The boundary tree of the first `count` rows, in order. Absent classes join its root.
TreeNodes insert(const LabeledPoints& sample, std::size_t max_nodes, std::size_t count, Job& job);

// The oldest nodes of a tree, with slots for rows.
TreeNodes top_of(const Shape& shape, std::size_t size);

}  // namespace hedgerow::learned
