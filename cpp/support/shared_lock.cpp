#include "support/shared_lock.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>

namespace hedgerow {

SharedLock::Claims::iterator SharedLock::enqueue(bool writing) {
  const Claim claim{std::this_thread::get_id(), writing};
  const auto own = std::ranges::find(claims_, claim.thread, &Claim::thread);
  if (own == claims_.end()) return claims_.insert(claims_.end(), claim);
  if (writing || own->writing) {
    throw std::runtime_error(
        "the model is in the middle of another call on this thread, as happens in a signal "
        "handler or a metric function; use it after that call has ended");
  }
  return claims_.insert(own, claim);  // A nested read must not queue behind a waiting writer.
}

bool SharedLock::granted(Claims::const_iterator claim) const {
  if (claim->writing) return claim == claims_.begin();
  return std::none_of(claims_.begin(), claim, [](const Claim& ahead) { return ahead.writing; });
}

bool SharedLock::try_acquire(bool writing) {
  const std::lock_guard lock(mutex_);
  const auto claim = enqueue(writing);
  if (granted(claim)) return true;
  claims_.erase(claim);
  return false;
}

void SharedLock::acquire(bool writing, Job& job) {
  std::unique_lock lock(mutex_);
  const auto claim = enqueue(writing);
  ++waiting_;
  while (!changed_.wait_for(lock, std::chrono::milliseconds(20), [&] { return granted(claim); })) {
    lock.unlock();
    try {
      job.checkpoint();
    } catch (...) {
      --waiting_;
      release();
      throw;
    }
    lock.lock();
  }
  --waiting_;
}

void SharedLock::reset() noexcept {
  // Destroying a condition variable would wait for the vanished threads.
  std::construct_at(this);
}

void SharedLock::release() noexcept {
  const std::lock_guard lock(mutex_);
  const auto own = std::ranges::find(claims_, std::this_thread::get_id(), &Claim::thread);
  if (own != claims_.end()) claims_.erase(own);
  changed_.notify_all();
}

}  // namespace hedgerow
