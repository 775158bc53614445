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

// Runs `body(index, turn)` for each index below `count` and each turn below `turns`. The turns of
// one index run in order, on whichever thread is free, so that five tasks keep two threads busy.
void take_turns(Job& job, std::size_t count, std::size_t turns,
                const std::function<void(std::size_t index, std::size_t turn)>& body);

}  // namespace hedgerow
