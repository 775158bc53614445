#pragma once

#include <atomic>
#include <vector>

#include "forest/probes.hpp"
#include "forest/shape.hpp"

namespace hedgerow {

// Where the last lone query ended in the first trees. An online caller asks about a row and then
// teaches it, and the trail spares the second descent.
//
// Calls of `leave` may overlap; the others must run alone.
class Trail {
 public:
  Trail() = default;
  // A trail never follows its forest to another place.
  Trail(Trail&& /*other*/) noexcept {}
  Trail& operator=(Trail&& /*other*/) noexcept {
    wipe();
    return *this;
  }
  ~Trail() = default;

  // Does nothing while another thread is leaving its own.
  void leave(const Probes& probes, Probe probe, std::span<const Node> reached);
  // Empty unless the trail is this query's.
  std::span<const Node> follow(const Probes& probes, Probe probe) const;
  // For when the trees change. The query may be a row that is being forgotten, so none of it stays.
  void wipe() noexcept;

 private:
  // Also stays set if a fork or a failure cut `leave` short.
  std::atomic<bool> is_unfinished_ = false;
  Dtype dtype_ = Dtype::kUint8;
  std::vector<std::byte> query_;
  std::vector<Node> reached_;
};

}  // namespace hedgerow
