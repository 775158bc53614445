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

}  // namespace hedgerow::bindings
