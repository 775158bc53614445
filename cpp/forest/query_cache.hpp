#pragma once

#include <atomic>
#include <vector>

#include "forest/queries.hpp"
#include "forest/shape.hpp"

namespace hedgerow {

// The nodes at which the last single query ended. An online caller predicts a row and then learns
// it, and the cache saves the second descent.
//
// Calls of `keep` may overlap; the others must run alone.
class QueryCache {
 public:
  QueryCache() = default;
  // A forest that is moved starts with an empty cache.
  QueryCache(QueryCache&& /*other*/) noexcept {}
  QueryCache& operator=(QueryCache&& /*other*/) noexcept {
    clear();
    return *this;
  }
  ~QueryCache() = default;

  // Does nothing while another thread is in this call.
  void keep(const Queries& queries, Query query, std::span<const Node> reached);
  // The nodes reached in the first trees, or none if another query is cached.
  std::span<const Node> find(const Queries& queries, Query query);
  // Whether the last query that was kept was then found. It may overlap `keep`.
  bool expects_learning() const { return was_found_.load(std::memory_order_relaxed); }
  // For when the trees change. The row is zeroed too, since it may be one that is being forgotten.
  void clear() noexcept;

 private:
  // Also stays set if a fork or a failure cut `keep` short.
  std::atomic<bool> is_unfinished_ = false;
  std::atomic<bool> was_found_ = false;
  Dtype dtype_ = Dtype::kUint8;
  std::vector<std::byte> bytes_;
  std::vector<Node> reached_;
};

}  // namespace hedgerow
