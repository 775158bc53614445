#include "support/job.hpp"

#include <algorithm>
#include <utility>

namespace hedgerow {
namespace {

// Polling takes Python's lock, which can cost milliseconds beside a busy thread.
constexpr std::chrono::milliseconds kPollInterval{50};

}  // namespace

Job::Job(int threads, Poll poll)
    : threads_(std::max(threads, 1)),
      poll_(std::move(poll)),
      next_poll_(std::chrono::steady_clock::now() + kPollInterval) {}

void Job::checkpoint() {
  // NOLINTNEXTLINE(bugprone-std-exception-baseclass): it is no error, and no handler may take it.
  if (stopping_.load(std::memory_order_relaxed)) throw JobStopped{};
  if (waiting_ != nullptr && *waiting_ > 0 && std::chrono::steady_clock::now() > deadline_)
    throw Preempted();
  if (!poll_ || std::this_thread::get_id() != owner_) return;
  if (std::chrono::steady_clock::now() < next_poll_) return;
  poll_(done());
  next_poll_ = std::chrono::steady_clock::now() + kPollInterval;
}

}  // namespace hedgerow
