#pragma once

#include <cstddef>
#include <cstdint>

namespace hedgerow::bayes {

using NodeId = std::int32_t;
using ClassId = std::int32_t;

inline constexpr NodeId kNoNode = -1;

inline constexpr std::size_t kMaxNodes = 100'000'000;
// Over all the trees of one file.
inline constexpr std::size_t kMaxFileNodes = 500'000'000;
inline constexpr std::size_t kMaxTrees = 1'000'000;
// In the tables of a NEXUS file.
inline constexpr std::size_t kMaxTaxa = 10'000'000;
inline constexpr std::size_t kMaxNameBytes = 4'000'000'000;
inline constexpr std::size_t kMaxClasses = 100'000;
// Under a rate matrix, where a branch costs their number squared.
inline constexpr std::size_t kMaxMatrixClasses = 256;
// Keeps the sum of all lengths finite.
inline constexpr double kMaxLength = 1e290;

}  // namespace hedgerow::bayes
