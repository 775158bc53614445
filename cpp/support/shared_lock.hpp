#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "support/job.hpp"

namespace hedgerow {

// Many readers or one writer, served in order of arrival so that neither starves the other.
// A wait can be interrupted, and a thread that would wait for itself gets an error.
class SharedLock {
 public:
  // Takes the lock if that needs no wait.
  bool try_acquire(bool writing);
  // Waits its turn. If `job` throws, the lock is not held.
  void acquire(bool writing, Job& job);
  void release() noexcept;
  // How many threads are waiting, for the holder to watch.
  const std::atomic<int>& waiting() const { return waiting_; }
  // For the child of a fork, where the threads that held or awaited the lock no longer exist.
  void reset() noexcept;

 private:
  struct Claim {
    std::thread::id thread;
    bool writing;
  };
  using Claims = std::list<Claim>;

  Claims::iterator enqueue(bool writing);
  bool granted(Claims::const_iterator claim) const;

  std::mutex mutex_;
  std::condition_variable changed_;
  Claims claims_;  // the holders, then those who wait
  std::atomic<int> waiting_ = 0;
};

// Lets go of `lock`, which is null or held for writing, while `action` runs. If this throws, the
// lock is not held.
template <class Action>
void while_unlocked(SharedLock* lock, Job& job, const Action& action) {
  if (lock != nullptr) lock->release();
  action();
  if (lock != nullptr) lock->acquire(true, job);
}

}  // namespace hedgerow
