// The stored rows behind the answers of counting trees, and those near a row.
#include <cmath>

#include "bindings/views.hpp"
#include "counting/nearest.hpp"
#include "counting/voters.hpp"

namespace hedgerow::bindings {
namespace {

using counting::Forest;

// `answers` are a label for each row, a table of numbers, or None.
py::tuple voters(const Forest& forest, const Array<std::int8_t>& points,
                 const Array<counting::Node>& nodes, const Array<double>& weights,
                 const py::object& answers, std::size_t most, int threads) {
  Keeper arrays;
  counting::Ballots ballots{view(points), view(nodes), view(weights), {}, {}};
  if (!answers.is_none()) {
    if (forest.examples().outputs() == 0) ballots.labels = arrays.keep<std::int32_t>(answers);
    if (forest.examples().outputs() > 0) ballots.values = arrays.keep<float>(answers);
  }
  const auto lists = run_job(
      threads, {}, [&](Job& job) { return counting::list_voters(forest, ballots, most, job); });
  std::vector<std::int64_t> rows, slots;
  std::vector<std::uint8_t> sides;
  std::vector<double> shares, distances;
  for (std::size_t row = 0; row < lists.size(); ++row) {
    for (const counting::Voter& voter : lists[row]) {
      rows.push_back(static_cast<std::int64_t>(row));
      slots.push_back(voter.slot);
      sides.push_back(voter.is_against ? 1 : 0);
      shares.push_back(voter.weight);
      distances.push_back(std::sqrt(static_cast<double>(voter.squared_distance)));
    }
  }
  return py::make_tuple(to_array(std::move(rows)), to_array(std::move(slots)),
                        to_array(std::move(sides)), to_array(std::move(shares)),
                        to_array(std::move(distances)));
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

Forest copy(const Forest& forest) {
  return run_job(1, {}, [&](Job&) { return forest; });
}

void bind(py::module_& module) {
  module.def("voters", &voters);
  module.def("nearest", &nearest);
  module.def("copy", &copy);
}

const Area area("reasons", &bind);

}  // namespace
}  // namespace hedgerow::bindings
