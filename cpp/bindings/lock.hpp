#pragma once

#include "bindings/common.hpp"
#include "support/shared_lock.hpp"

namespace hedgerow::bindings {

// A lock's reading or writing side, as a context manager. It is in C++ because Ctrl-C can land
// between any two lines of one in Python.
struct LockSide {
  std::shared_ptr<SharedLock> lock;
  bool writing;

  void enter() const {
    if (lock->try_acquire(writing)) return;
    run_job(1, {}, [&](Job& job) { lock->acquire(writing, job); });
  }
};

// Holds a lock if that needs no wait.
class Attempt {
 public:
  explicit Attempt(const LockSide& side)
      : lock_(side.lock->try_acquire(side.writing) ? side.lock.get() : nullptr) {}
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() {
    if (lock_ != nullptr) lock_->release();
  }

  explicit operator bool() const { return lock_ != nullptr; }

 private:
  SharedLock* lock_;
};

}  // namespace hedgerow::bindings
