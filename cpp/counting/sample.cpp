#include "counting/sample.hpp"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "support/mixed.hpp"

namespace hedgerow::counting {
namespace {

// So many rows of each class go ahead.
constexpr int kAhead = 5;

// The least is kept first.
struct Claim {
  bool is_ordinary;
  int turn;
  std::uint64_t rank;
  std::size_t row;

  auto operator<=>(const Claim&) const = default;
};

}  // namespace

std::vector<std::uint8_t> choose_sample(const Candidates& rows, std::size_t size,
                                        std::uint64_t seed, bool keeps_newest) {
  const std::size_t count = rows.serials.size();
  if (rows.roles.size() != count || (!rows.labels.empty() && rows.labels.size() != count)) {
    throw std::invalid_argument("the serials, roles and labels have lengths that disagree");
  }
  std::vector<Claim> claims(count);
  for (std::size_t row = 0; row < count; ++row) {
    const auto serial = static_cast<std::uint64_t>(rows.serials[row]);
    const std::uint64_t drawn = mixed(serial + seed);
    claims[row] = {rows.roles[row] == 0, kAhead, keeps_newest ? ~serial : drawn, row};
  }
  if (!keeps_newest && !rows.labels.empty()) {
    std::ranges::sort(claims, {}, &Claim::rank);
    std::unordered_map<std::int32_t, int> turns;
    for (Claim& claim : claims) {
      if (int& turn = turns[rows.labels[claim.row]]; turn < kAhead) claim.turn = turn++;
    }
  }
  const auto end = claims.begin() + static_cast<std::ptrdiff_t>(std::min(size, count));
  std::nth_element(claims.begin(), end, claims.end());
  std::vector<std::uint8_t> is_kept(count);
  std::for_each(claims.begin(), end, [&](const Claim& claim) { is_kept[claim.row] = 1; });
  return is_kept;
}

}  // namespace hedgerow::counting
