#include "support/parallel.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

namespace hedgerow {

// The state that the threads of one `parallel_for` share.
class ParallelLoop {
 public:
  ParallelLoop(Job& job, std::size_t count, const LoopBody& body)
      : job_(job), count_(count), body_(body) {}

  void run(int workers) {
    std::vector<std::thread> threads;
    threads.reserve(static_cast<std::size_t>(workers));
    for (int worker = 1; worker < workers; ++worker) {
      try {
        threads.emplace_back([this, worker] {
          work(worker);
          const std::lock_guard lock(mutex_);
          ++finished_;
          changed_.notify_one();
        });
      } catch (const std::exception&) {
        break;  // The system has no more threads to give; fewer do the same work.
      }
    }
    work(0);
    while (!wait_briefly(threads.size())) guarded([this] { job_.checkpoint(); });
    for (std::thread& thread : threads) thread.join();
    job_.stopping_ = false;
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  template <class Action>
  void guarded(const Action& action) {
    try {
      action();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      job_.stopping_ = true;
    }
  }

  void work(int worker) {
    guarded([&] {
      for (std::size_t index = next_++; index < count_; index = next_++) {
        job_.checkpoint();
        body_(index, worker);
      }
    });
  }

  bool wait_briefly(std::size_t threads) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::milliseconds(20),
                             [&] { return finished_ == threads; });
  }

  Job& job_;
  std::size_t count_;
  const LoopBody& body_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t finished_ = 0;
  std::exception_ptr failure_;
};

void parallel_for(Job& job, std::size_t count, const LoopBody& body, int max_workers) {
  const auto allowed = static_cast<std::size_t>(std::clamp(max_workers, 1, job.threads()));
  const auto workers = static_cast<int>(std::min(count, allowed));
  if (workers > 1) {
    ParallelLoop(job, count, body).run(workers);
    return;
  }
  for (std::size_t index = 0; index < count; ++index) {
    if (index > 0) job.checkpoint();
    body(index, 0);
  }
}

void take_turns(Job& job, std::size_t count, std::size_t turns,
                const std::function<void(std::size_t index, std::size_t turn)>& body) {
  const std::size_t workers = std::min(count, static_cast<std::size_t>(job.threads()));
  std::mutex mutex;
  std::vector<std::size_t> taken(count);
  std::vector<bool> is_free(count, turns > 0);
  // Hands a task back, and takes the one that is furthest behind. With no thread left idle by it,
  // a thread stays with its task, whose data is in its cache.
  const auto trade = [&](std::size_t mine) {
    const std::lock_guard lock(mutex);
    if (mine < count) is_free[mine] = taken[mine] < turns;
    const bool stays = mine < count && is_free[mine] && count % workers == 0;
    std::size_t next = stays ? mine : count;
    for (std::size_t index = 0; index < count && !stays; ++index) {
      if (is_free[index] && (next == count || taken[index] < taken[next])) next = index;
    }
    if (next < count) {
      is_free[next] = false;
      ++taken[next];
    }
    return next;
  };
  parallel_for(job, workers, [&](std::size_t, int) {
    for (std::size_t index = trade(count); index < count; index = trade(index)) {
      body(index, taken[index] - 1);
    }
  });
}

}  // namespace hedgerow
