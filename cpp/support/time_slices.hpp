#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "support/shared_lock.hpp"

namespace hedgerow {

// Cuts a long write into steps, and lets readers in between them.
//
// Large steps are faster, so there is no limit until a reader turns up. That reader makes a long
// step give up, and from then on steps are sized to take a few milliseconds.
class TimeSlices {
 public:
  // `lock` is held for writing. If it is null, steps have no limit.
  TimeSlices(SharedLock* lock, Job& job) : lock_(lock), job_(job) {}

  // Calls `step(limit)`, which does up to that many of the `wanted` units, returns how many, and
  // changes nothing if it throws. Returns that number, or 0 if the step had to give up.
  template <class Step>
  std::size_t run(std::size_t wanted, const Step& step) {
    if (lock_ == nullptr) return step(wanted);
    const std::size_t limit = std::min(wanted, limit_);
    const auto start = Clock::now();
    std::size_t done = 0;
    if (limit > 1) job_.preempt(&lock_->waiting(), start + 2 * kSlice);
    try {
      done = step(limit);
    } catch (const Preempted&) {
      done = 0;
    } catch (...) {
      job_.preempt(nullptr);
      throw;
    }
    job_.preempt(nullptr);
    const bool is_awaited = lock_->waiting() > 0;
    if (done == 0) {
      limit_ = std::clamp<std::size_t>(limit / 2, 1, kFirstLimit);
    } else if (is_awaited || limit_ != kNoLimit) {
      const double room = kSlice / std::chrono::duration<double>(Clock::now() - start);
      limit_ = 1 + static_cast<std::size_t>(
                       std::min(room * static_cast<double>(done), 2 * static_cast<double>(limit)));
    }
    if (is_awaited) while_unlocked(lock_, job_, [] {});
    return done;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kSlice{6};
  static constexpr std::size_t kFirstLimit = 128, kNoLimit = ~std::size_t{0};

  SharedLock* lock_;
  Job& job_;
  std::size_t limit_ = kNoLimit;
};

}  // namespace hedgerow
