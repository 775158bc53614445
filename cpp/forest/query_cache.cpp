#include "forest/query_cache.hpp"

#include <algorithm>

namespace hedgerow {

void QueryCache::keep(const Queries& queries, Query query, std::span<const Node> reached) {
  if (is_unfinished_.exchange(true, std::memory_order_acquire)) return;
  const std::span<const std::byte> bytes = queries.rows().bytes(query);
  if (bytes.size() != bytes_.size()) std::ranges::fill(bytes_, std::byte{0});
  was_found_.store(false, std::memory_order_relaxed);
  dtype_ = queries.layout().dtype;
  bytes_.assign(bytes.begin(), bytes.end());
  reached_.assign(reached.begin(), reached.end());
  is_unfinished_.store(false, std::memory_order_release);
}

std::span<const Node> QueryCache::find(const Queries& queries, Query query) {
  if (is_unfinished_ || reached_.empty() || dtype_ != queries.layout().dtype) return {};
  if (!std::ranges::equal(bytes_, queries.rows().bytes(query))) return {};
  was_found_.store(true, std::memory_order_relaxed);
  return reached_;
}

void QueryCache::clear() noexcept {
  std::ranges::fill(bytes_, std::byte{0});
  reached_.clear();
  is_unfinished_.store(false, std::memory_order_relaxed);
}

}  // namespace hedgerow
