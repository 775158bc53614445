#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <thread>

namespace hedgerow {

// One long call: how many threads it may use, how far it has come, and how it is interrupted.
// Any thread may call any member but `preempt`. Only the thread that made the Job ever runs `poll`.
class Job {
 public:
  // Receives the units of work done so far, and stops the call by throwing.
  using Poll = std::function<void(std::size_t done)>;

  explicit Job(int threads = 1, Poll poll = {});

  int threads() const { return threads_; }
  void advance(std::size_t units) { done_.fetch_add(units, std::memory_order_relaxed); }
  std::size_t done() const { return done_.load(std::memory_order_relaxed); }

  // Marks a place where the call may stop by an exception. Costs one read of the clock.
  void checkpoint();

  // After `deadline`, checkpoints throw Preempted whenever `waiting` is above 0. Null ends that.
  // No other thread may be using the job.
  void preempt(const std::atomic<int>* waiting,
               std::chrono::steady_clock::time_point deadline = {}) {
    waiting_ = waiting;
    deadline_ = deadline;
  }

 private:
  friend class ParallelLoop;

  int threads_;
  Poll poll_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point next_poll_, deadline_;
  const std::atomic<int>* waiting_ = nullptr;
  std::atomic<std::size_t> done_ = 0;
  std::atomic<bool> stopping_ = false;
};

// Unwinds a worker whose job has failed elsewhere. It never leaves `parallel_for`.
struct JobStopped {};

struct Preempted : std::exception {};

}  // namespace hedgerow
