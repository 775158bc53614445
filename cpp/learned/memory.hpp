#pragma once

#include <span>
#include <string>
#include <vector>

#include "forest/forest.hpp"
#include "learned/reach.hpp"
#include "learned/sketch.hpp"

namespace hedgerow::learned {

// Rows after the encoder. Without sketches, no correction answers them.
struct Embedded {
  std::span<const float> points, sketches;
  std::size_t width;

  std::size_t size() const { return points.size() / width; }
  Rows point_rows() const { return {Dtype::kFloat32, points.data(), size(), width}; }
  Embedded part(std::size_t begin, std::size_t count) const {
    return {
        points.subspan(begin * width, count * width),
        sketches.empty() ? sketches : sketches.subspan(begin * kSketchWidth, count * kSketchWidth),
        width};
  }
};

struct Example {
  Id id;
  std::int64_t label;
  Embedded row;
};

// A query's correction: that of which it is a near copy, or else the nearest.
struct Match {
  Slot slot = kNoSlot;
  bool answers = false;
  double distance = 0;      // in the embedding
  double ratio = HUGE_VAL;  // as in Reach, and infinite for a near copy
};

// Copies of some stored examples, as a forest takes them.
struct Gathered {
  Gathered(const ExampleStore& store, Indices slots);
  ExampleViews views() const {
    return {{Dtype::kFloat32, points.data(), labels.size(), width}, {labels}, {numbers, texts}};
  }

  std::size_t width;
  std::vector<float> points;
  std::vector<std::int64_t> labels, numbers;
  std::vector<std::string> texts;
};

// What a learned model keeps beside its forest: each example's sketch, and the corrections.
//
// A correction is a row taught after training, which answers only near itself. A row that the trees
// get wrong lies between classes. As an ordinary node it would take half of the ground around it,
// mostly from rows that were right, and later nodes could divert it in turn.
//
// It owns a store of its own, where an example is a node of the forest, a correction, or both.
// Const calls may overlap.
class Memory {
 public:
  // `sketches` and `chosen` are for the forest's examples, oldest first.
  Memory(const Forest& forest, std::span<const float> sketches, std::span<const bool> chosen,
         double copy_radius, double softmax_temperature);

  // Tells it of an example that the forest holds.
  Slot add_node(const Example& example);
  void drop_lost_nodes(const Forest& forest);
  // As the newest. The example must not be a correction yet.
  void add_correction(const Example& example);
  // Ignores any slot that is not a correction's.
  void drop_corrections(Indices slots);
  void renumber_labels(std::span<const std::int64_t> numbers) { store_.renumber_labels(numbers); }

  // `to_nodes` has each row's distance to the nearest node that answers it. If it is empty, only
  // near copies are found.
  std::vector<Match> match(const Embedded& rows, std::span<const double> to_nodes, Job& job) const;

  const ExampleStore& store() const { return store_; }
  // Oldest first.
  Indices corrections() const { return corrections_; }
  // The forest's examples, oldest first, and then the other corrections.
  std::vector<Slot> slots(const Forest& forest) const;
  Slot find(Id id) const { return store_.ids().find(id); }
  Slot of_node(const Forest& forest, Slot own) const { return find(forest.store().ids()[own]); }
  // Valid until an example is added.
  Example example(Slot slot) const;
  // Whether it is that row. Embeddings cannot tell, as an encoder's rounding may vary.
  bool has_sketch(Slot slot, std::span<const float> sketch) const;
  bool is_node(Slot slot) const { return roles_[slot].is_node; }
  bool is_correction(Slot slot) const { return roles_[slot].is_correction; }
  // Whether training selected it, as opposed to a stream leaving it behind.
  bool is_chosen(Slot slot) const { return roles_[slot].is_chosen; }
  // How many corrections max_nodes allows.
  static std::size_t room(const Forest& forest);

  Reach reach;
  double radius, temperature;

 private:
  struct Roles {
    bool is_node = false, is_correction = false, is_chosen = false;
  };

  Slot put(const Example& example);
  void release_if_unused(Slot slot);

  ExampleStore store_;
  Points sketches_;
  std::vector<Roles> roles_;
  std::vector<Slot> corrections_;
  std::size_t nodes_ = 0;
};

}  // namespace hedgerow::learned
