#include "forest/beam_search.hpp"

#include <algorithm>
#include <utility>

#include "forest/shortlists.hpp"

namespace hedgerow {
namespace {

// Several starts keep a search from being trapped in the wrong cluster.
constexpr std::size_t kTreesDescended = 8;
// Each place in a beam costs about as much as comparing this many rows in turn.
constexpr std::size_t kRowsPerPlace = 64;

// A set whose cost goes with its members, and not with the size of the store.
class SlotSet {
 public:
  void clear() {
    std::ranges::fill(table_, kNoSlot);
    size_ = 0;
  }

  // Whether the slot is new.
  bool insert(Slot slot) {
    if (4 * size_ >= table_.size()) grow();
    Slot& place = find(slot);
    const bool is_new = place != slot;
    place = slot;
    size_ += is_new ? 1 : 0;
    return is_new;
  }

 private:
  Slot& find(Slot slot) {
    const std::size_t mask = table_.size() - 1;
    std::size_t at = (slot * std::uint64_t{0x9e3779b97f4a7c15} >> 32U) & mask;
    while (std::min(table_[at] ^ slot, ~table_[at]) != 0) at = (at + 1) & mask;
    return table_[at];
  }

  void grow() {
    const std::vector<Slot> old = std::exchange(
        table_, std::vector<Slot>(std::max<std::size_t>(2 * table_.size(), 4096), kNoSlot));
    for (const Slot slot : old) {
      if (slot != kNoSlot) find(slot) = slot;
    }
  }

  std::vector<Slot> table_;
  std::size_t size_ = 0;
};

class BeamSearch {
  using Entry = Shortlists::Entry;

  // The order of entries, or with `Reversed` the other way round.
  template <bool Reversed>
  struct Order {
    bool operator()(const Entry& a, const Entry& b) const {
      return Reversed ? lists->precedes(b, a) : lists->precedes(a, b);
    }
    const Shortlists* lists;
  };
  Order<false> nearer() const { return {&starts_}; }
  Order<true> further() const { return {&starts_}; }

 public:
  BeamSearch(const Forest& forest, const NeighborGraph& graph, const QueryBlock& block,
             std::size_t width, Job& job)
      : forest_(forest),
        graph_(graph),
        block_(block),
        width_(width),
        comparer_(block.queries),
        descent_(comparer_, job),
        starts_(forest.store(), block.all.size(), width),
        limits_(block.all.size()) {}

  void run(Neighbors& out) {
    if (forest_.store().size() <= kRowsPerPlace * width_) return compare_all(out);
    const auto trees = forest_.trees().first(std::min(kTreesDescended, forest_.trees().size()));
    std::vector<Query> order(block_.all.begin(), block_.all.end());
    if (order.size() > Descent::kMostAlone) {
      for (const Tree& tree : trees) descend_together(tree.shape());
      // The last descent left similar queries side by side, and they read many of the same rows.
      std::ranges::copy(descent_.order(), order.begin());
    } else {
      for (const Query query : order) descend_alone(trees, query);
    }
    for (const Query query : order) {
      follow_graph(query);
      add_twins(query, out.count);
      std::ranges::sort(beam_, nearer());
      write(query, out);
    }
  }

 private:
  void compare_all(Neighbors& out) {
    constexpr std::size_t kPiece = 256;
    const std::vector<Slot> slots = forest_.store().slots();
    beam_.resize(slots.size());
    for (const Query query : block_.all) {
      for (std::size_t done = 0; done < slots.size(); done += kPiece) {
        const Indices some = Indices(slots).subspan(done, std::min(kPiece, slots.size() - done));
        const double* scores = comparer_.scores(query, some);
        for (std::size_t i = 0; i < some.size(); ++i) beam_[done + i] = {scores[i], some[i]};
        descent_.count_work(some.size());
      }
      const auto end = beam_.begin() + static_cast<std::ptrdiff_t>(out.count);
      if (kRowsPerPlace * out.count < 2 * slots.size()) {
        std::ranges::partial_sort(beam_, end, nearer());
      } else {
        std::ranges::nth_element(beam_, end, nearer());
        std::sort(beam_.begin(), end, nearer());
      }
      write(query, out);
    }
  }

  void offer_starts(Indices queries, Indices slots, std::uint32_t* choices) {
    for (const auto& hit : comparer_.nearest_and_hits(queries, slots, starts_.limits(), choices))
      starts_.offer(hit.query, slots[hit.position], hit.score);
  }

  // No step compares a root that is full, or alone.
  void offer_root(const Shape& shape, Indices queries) {
    if (!shape.is_full(0) && !shape.is_leaf(0)) return;
    const Slot root = shape.example(0);
    grow_to(choices_, block_.all.size());
    offer_starts(queries, {&root, 1}, choices_.data());
  }

  void descend_together(const Shape& shape) {
    offer_root(shape, block_.all);
    descent_.run(shape, block_.all, nullptr,
                 [&](Indices queries, const Neighborhood& around, std::uint32_t* choices) {
                   offer_starts(queries, around.slots, choices);
                 });
  }

  // The trees take turns, so that each one's next rows load while the others are compared.
  void descend_alone(std::span<const Tree> trees, Query query) {
    std::vector<std::pair<const Shape*, Node>> turns;
    for (const Tree& tree : trees) {
      offer_root(tree.shape(), {&query, 1});
      turns.emplace_back(&tree.shape(), 0);
    }
    for (std::size_t turn = 0; turn < turns.size(); ++turn) {
      if (turn + 2 < turns.size()) turns[turn + 2].first->prefetch_around(turns[turn + 2].second);
      if (turn + 1 < turns.size()) {
        const auto [shape, node] = turns[turn + 1];
        if (!shape->is_leaf(node)) comparer_.prefetch(shape->around(node).slots);
      }
      const auto [shape, node] = turns[turn];
      if (shape->is_leaf(node)) continue;
      const Neighborhood around = shape->around(node);
      std::uint32_t choice = 0;
      offer_starts({&query, 1}, around.slots, &choice);
      descent_.count_work(around.size());
      if (around[choice] == node) continue;
      shape->prefetch_node(around[choice]);
      turns.emplace_back(shape, around[choice]);
    }
  }

  // Returns whether the entry got into the beam.
  bool keep(Query query, Entry entry) {
    if (beam_.size() == width_) {
      if (!starts_.precedes(entry, beam_.front())) return false;
      std::ranges::pop_heap(beam_, nearer());
      beam_.pop_back();
    }
    beam_.push_back(entry);
    std::ranges::push_heap(beam_, nearer());
    if (beam_.size() == width_) limits_[query] = beam_.front().score;
    return true;
  }

  void keep_open(Query query, Entry entry) {
    if (!keep(query, entry)) return;
    graph_.prefetch(entry.slot);
    open_.push_back(entry);
    std::ranges::push_heap(open_, further());
  }

  // The examples that the query has not met before. Valid until the next call.
  Indices unseen(Indices slots) {
    grow_to(unseen_, slots.size());
    std::size_t count = 0;
    for (const Slot slot : slots) {
      unseen_[count] = slot;
      count += seen_.insert(slot) ? 1 : 0;
    }
    descent_.count_work(slots.size());
    return {unseen_.data(), count};
  }

  void follow_graph(Query query) {
    seen_.clear();
    beam_.clear();
    open_.clear();
    limits_[query] = HUGE_VAL;
    for (const Entry& entry : starts_.sorted(query)) {
      seen_.insert(entry.slot);
      keep_open(query, entry);
    }
    // The beam drops its furthest, so once the nearest open example has left it, all have.
    while (!open_.empty() && !starts_.precedes(beam_.front(), open_.front())) {
      const Indices slots = unseen(graph_.around(open_.front().slot));
      std::ranges::pop_heap(open_, further());
      open_.pop_back();
      if (slots.empty()) continue;
      if (!open_.empty()) prefetch(graph_.around(open_.front().slot).data());
      comparer_.prefetch(slots);
      std::uint32_t choice = 0;
      for (const auto& hit :
           comparer_.nearest_and_hits({&query, 1}, slots, limits_.data(), &choice))
        keep_open(query, {hit.score, slots[hit.position]});
    }
  }

  void add_twins(Query query, std::size_t count) {
    open_ = beam_;
    std::ranges::sort_heap(open_, nearer());
    for (const Entry& holder : std::span(open_).first(std::min(count, open_.size()))) {
      if (holder.score > limits_[query]) break;
      const Indices twins = graph_.twins(holder.slot);
      // A twin need not be the same row, as under the cosine, so it gets its own score.
      const Indices slots = unseen(twins.first(std::min(count, twins.size())));
      if (slots.empty()) continue;
      const double* scores = comparer_.scores(query, slots);
      for (std::size_t i = 0; i < slots.size(); ++i) keep(query, {scores[i], slots[i]});
    }
  }

  // `beam_` must be sorted.
  void write(Query query, Neighbors& out) const {
    if (beam_.size() < out.count)
      throw std::invalid_argument("the trees hold fewer examples than n_neighbors");
    for (std::size_t i = 0, at = block_.which[query] * out.count; i < out.count; ++i, ++at) {
      out.slots[at] = beam_[i].slot;
      out.distances[at] = comparer_.distance(beam_[i].score);
    }
  }

  const Forest& forest_;
  const NeighborGraph& graph_;
  const QueryBlock& block_;
  std::size_t width_;
  Comparer comparer_;
  Descent descent_;
  Shortlists starts_;
  std::vector<std::uint32_t> choices_;
  std::vector<double> limits_;
  // For one query, heaps with the furthest and the nearest on top.
  std::vector<Entry> beam_, open_;
  SlotSet seen_;
  std::vector<Slot> unseen_;
};

}  // namespace

void search_with_beam(const Forest& forest, const NeighborGraph& graph, const QueryBlock& block,
                      std::size_t width, Job& job, Neighbors& out) {
  BeamSearch(forest, graph, block, width, job).run(out);
}

}  // namespace hedgerow
