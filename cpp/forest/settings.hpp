#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace hedgerow {

enum class Task { kClassification, kRegression, kRetrieval };

// What a forest is for, and the rules by which it learns. A limit of 0 is no limit.
struct Settings {
  static constexpr std::size_t kMaxColumns = std::size_t{1} << 24U;
  static constexpr std::size_t kMaxTrees = 10'000;
  static constexpr std::size_t kMaxClasses = std::size_t{1} << 24U;

  Task task = Task::kClassification;
  std::size_t outputs = 0;  // for regression
  std::size_t trees = 50;
  std::uint32_t max_children = 50;
  std::size_t max_nodes = 0;
  // For regression. Without a value, a quarter of the targets' standard deviation so far.
  std::optional<double> tolerance = std::nullopt;
  std::size_t replay = 0;
  std::uint64_t seed = 0;
  // Attach a class that the root and its children lack to the root. A learned space needs this:
  // its classes are tight clusters, and the one nearest to a query says little about the others.
  bool wide_root = false;
  // To build only trees `first_tree` onward of a forest with `all_trees`; 0 if this is the whole.
  std::size_t first_tree = 0;
  std::size_t all_trees = 0;

  std::size_t roots() const { return all_trees != 0 ? all_trees : trees; }
};

}  // namespace hedgerow
