#pragma once

#include <cstddef>
#include <functional>

#include "support/job.hpp"

namespace hedgerow {

using LoopBody = std::function<void(std::size_t index, int worker)>;

// Runs `body` for each index below `count`, on at most `max_workers` and `job.threads()` threads.
// `worker` is below both, and names a thread's own scratch space. The job is checked between items,
// and the first exception is rethrown once all threads have ended. Loops must not nest.
//
// Threads start and end inside the call, so a fork never inherits a pool. That costs some tens of
// microseconds: pass `max_workers = 1` for less work than that.
void parallel_for(Job& job, std::size_t count, const LoopBody& body, int max_workers = 65536);

}  // namespace hedgerow
