#pragma once

#include <deque>

namespace hedgerow::learned {

// How far corrections answer beyond their near copies.
//
// Where classes overlap, a wrongly answered row lies among rows that were right, and must take
// none. Where the trees are merely too small, it marks ground that they lack. A stream shows which.
struct Reach {
  // One labeled row of the stream.
  struct Trial {
    double ratio;  // its distance to the nearest correction, over that to the node it reaches
    bool trees_were_right, correction_was_right;
  };

  void note(const Trial& trial);
  // It never falls, or a later batch of errors alone would undo what a stream taught.
  void revise();

  double limit = 0;  // Corrections answer the rows whose ratios are within it, if it is not 0.
  std::deque<Trial> trials;
};

}  // namespace hedgerow::learned
