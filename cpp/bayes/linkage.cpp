#include "bayes/linkage.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "support/numbers.hpp"

namespace hedgerow::bayes {
namespace {

// Equal heights come out of some methods a few rounding errors apart.
constexpr double kRounding = 1e-12;

[[noreturn]] void refuse(std::span<const double> merge, std::size_t row, const char* rule,
                         const char* advice = "") {
  std::string text = std::string("each row of Z must ") + rule + ", but row ";
  text += std::to_string(row) + " is [";
  for (const double& value : merge) {
    append_number(text, value);
    text += &value == &merge.back() ? "]" : ", ";
  }
  throw std::invalid_argument(text + advice);
}

}  // namespace

void read_linkage(std::span<const double> matrix, std::span<NodeId> parent,
                  std::span<double> lengths, Job& job) {
  const std::size_t leaves = matrix.size() / 4 + 1;
  if (parent.size() != 2 * leaves - 1 || lengths.size() != parent.size()) {
    throw std::invalid_argument("the output must have an entry for each node");
  }
  std::ranges::fill(parent, kNoNode);
  std::ranges::fill(lengths, 0);
  Pacer pacer(job);
  for (std::size_t row = 0; row + 1 < leaves; ++row) {
    pacer.step();
    const auto merge = matrix.subspan(4 * row, 4);
    const double height = merge[2];
    if (!(std::isfinite(height) && height >= 0)) {
      refuse(merge, row, "have a finite height of 0 or more");
    }
    for (const double given : merge.first(2)) {
      if (!(given >= 0 && given < static_cast<double>(leaves + row)) ||
          given != std::floor(given)) {
        refuse(merge, row, "merge two clusters that already exist");
      }
      const auto child = static_cast<std::size_t>(given);
      if (parent[child] != kNoNode) refuse(merge, row, "merge clusters that no other row merges");
      const double rise = height - (child < leaves ? 0 : matrix[4 * (child - leaves) + 2]);
      if (rise < -kRounding * height) {
        refuse(merge, row, "be at least as high as the clusters that it merges",
               ": an inversion, which centroid and median linkage can produce. Use a monotonic "
               "method, such as average or ward");
      }
      parent[child] = static_cast<NodeId>(leaves + row);
      lengths[child] = std::max(rise, 0.0) / 2;
    }
  }
}

}  // namespace hedgerow::bayes
