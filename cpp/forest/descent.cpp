#include "forest/descent.hpp"

namespace hedgerow {

// Sorts the group by choice, settles the queries that have arrived, and queues the others.
void Descent::split(const Shape& shape, Group group, Node* reached) {
  Probe* members = order_.data() + group.begin;
  starts_.assign(around_.size() + 1, 0);
  for (std::uint32_t i = 0; i < group.size; ++i) ++starts_[choices_[i]];
  for (std::size_t c = 1; c < starts_.size(); ++c) starts_[c] += starts_[c - 1];
  for (std::uint32_t i = group.size; i-- > 0;) sorted_[--starts_[choices_[i]]] = members[i];
  std::copy_n(sorted_.data(), group.size, members);
  for (std::size_t c = 0; c < around_.size(); ++c) {
    const std::uint32_t size = starts_[c + 1] - starts_[c];
    if (size == 0) continue;
    const Node next = around_[c];
    if (next == group.node || shape.is_leaf(next)) {
      for (const Probe probe : Indices(members + starts_[c], size)) reached[probe] = next;
    } else {
      pending_.push_back({next, group.begin + starts_[c], size});
    }
  }
}

}  // namespace hedgerow
