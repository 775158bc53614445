// The stored rows behind the answers of counting trees, and those near a row.
#include <algorithm>
#include <array>
#include <cmath>

#include "bindings/views.hpp"
#include "counting/nearest.hpp"
#include "counting/voters.hpp"
#include "model/herding.hpp"

namespace hedgerow::bindings {
namespace {

using counting::Forest;

// One line of a list of voters. Its rank counts from 0 within its row and side.
struct Line {
  std::int64_t row, rank, slot, mark, is_against;
  double weight, distance;
};

// See `voters` in _core/reasons.pyi.
py::array voters(const Forest& forest, const Array<std::int8_t>& points,
                 const Array<counting::Node>& nodes, const Array<double>& weights,
                 const Array<std::int64_t>& corrections, const py::object& answers,
                 std::size_t most, int threads) {
  Keeper arrays;
  counting::Ballots ballots{view(points), view(nodes), view(weights), {}, {}};
  if (!answers.is_none()) {
    if (forest.examples().outputs() == 0) ballots.labels = arrays.keep<std::int32_t>(answers);
    if (forest.examples().outputs() > 0) ballots.values = arrays.keep<float>(answers);
  }
  auto lists = run_job(threads, {},
                       [&](Job& job) { return counting::list_voters(forest, ballots, most, job); });
  if (view(corrections).size() != lists.size()) throw std::invalid_argument("the shapes disagree");
  std::vector<Line> lines;
  for (std::size_t row = 0; row < lists.size(); ++row) {
    if (const std::int64_t slot = view(corrections)[row]; slot >= 0) {
      lists[row] = {{static_cast<counting::Slot>(slot), false, 1, 0}};
    }
    std::array<std::int64_t, 2> ranks{};
    for (const auto& [slot, is_against, weight, squared_distance] : lists[row]) {
      const std::int64_t side = is_against ? 1 : 0;
      lines.push_back({static_cast<std::int64_t>(row), ranks[side]++, slot, 0, side, weight,
                       std::sqrt(static_cast<double>(squared_distance))});
    }
  }
  py::list fields;
  for (const char* name : {"row", "rank", "slot", "mark", "is_against"}) {
    fields.append(py::make_tuple(name, "i8"));
  }
  for (const char* name : {"weight", "distance"}) fields.append(py::make_tuple(name, "f8"));
  return {py::dtype::from_args(fields), lines.size(), lines.data()};
}

py::array_t<std::size_t> representatives(const Forest& forest, const Array<counting::Slot>& pool,
                                         std::size_t count) {
  return to_array(run_job(
      1, {}, [&](Job&) { return model::representatives(forest.examples(), view(pool), count); }));
}

py::tuple nearest(const Forest& forest, const Array<std::int8_t>& points,
                  const Array<counting::Slot>& among, std::size_t count, int threads) {
  const auto found = run_job(threads, {}, [&](Job& job) {
    return counting::nearest(forest.examples(), view(points), view(among), count, job);
  });
  std::vector<double> distances(found.size());
  std::vector<std::int64_t> slots(found.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    distances[i] = std::sqrt(found[i].squared_distance);
    slots[i] = found[i].slot;
  }
  const std::vector shape{found.size() / count, count};
  return py::make_tuple(to_array(std::move(distances), shape), to_array(std::move(slots), shape));
}

// The examples of the nodes from a tree's root down to this one.
py::array_t<counting::Slot> path(const Forest& forest, std::size_t tree, counting::Node node) {
  if (tree >= forest.trees().size() || node >= forest.trees()[tree].size()) {
    throw std::out_of_range("there is no such node");
  }
  const NarrowIndex& index = forest.trees()[tree].index();
  std::vector<counting::Slot> slots{index.row(node)};
  while (node != 0) slots.push_back(index.row(node = index.parent(node)));
  std::ranges::reverse(slots);
  return to_array(std::move(slots));
}

Forest copy(const Forest& forest) {
  return run_job(1, {}, [&](Job&) { return forest; });
}

void bind(py::module_& module) {
  module.def("voters", &voters);
  module.def("representatives", &representatives);
  module.def("nearest", &nearest);
  module.def("path", &path);
  module.def("copy", &copy);
}

const Area area("reasons", &bind);

}  // namespace
}  // namespace hedgerow::bindings
