#pragma once

#include <cstddef>

#include "support/job.hpp"

namespace hedgerow {

// Checks a job once in many steps, for loops whose steps cost less than reading the clock.
class Pacer {
 public:
  explicit Pacer(Job& job) : job_(job) {}

  void step(std::size_t work = 1) {
    work_ += work;
    if (work_ < kWorkPerCheck) return;
    work_ = 0;
    job_.checkpoint();
  }

 private:
  static constexpr std::size_t kWorkPerCheck = std::size_t{1} << 16U;

  Job& job_;
  std::size_t work_ = 0;
};

}  // namespace hedgerow
