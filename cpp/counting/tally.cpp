#include "counting/tally.hpp"

#include <algorithm>
#include <cmath>

#include "support/buffer.hpp"

namespace hedgerow::counting {

Tally::Tally(float weight, std::span<const Entry> entries) : weight_(weight) {
  const auto more = entries.subspan(std::min(entries.size(), first_.size()));
  std::copy(entries.begin(), more.begin(), first_.begin());
  if (!more.empty()) more_ = std::make_unique<std::vector<Entry>>(more.begin(), more.end());
}

Tally::Tally(const Tally& other)
    : weight_(other.weight_),
      squares_(other.squares_),
      first_(other.first_),
      more_(other.more_ ? std::make_unique<std::vector<Entry>>(*other.more_) : nullptr) {}

// `hint` is where the entry stands if every place before it has one, as with dense outputs.
void Tally::add_to(std::int32_t place, float amount, std::size_t hint) {
  const auto in_place = [&](const Entry& entry) { return entry.place == place && entry.sum != 0; };
  const auto is_empty = [](const Entry& entry) { return entry.sum == 0; };
  const std::span<Entry> more = more_ ? std::span(*more_) : std::span<Entry>();
  const auto find = [&](const auto& matches) -> Entry* {
    for (const std::span<Entry> part : {std::span<Entry>(first_), more}) {
      if (const auto found = std::ranges::find_if(part, matches); found != part.end())
        return &*found;
    }
    return nullptr;
  };
  const bool is_hinted = hint - first_.size() < more.size() && in_place(more[hint - first_.size()]);
  if (Entry* entry = is_hinted ? &more[hint - first_.size()] : find(in_place)) {
    entry->sum += amount;
  } else if (Entry* empty = find(is_empty)) {
    *empty = {place, amount};
  } else {
    if (!more_) more_ = std::make_unique<std::vector<Entry>>();
    more_->push_back({place, amount});
  }
}

void Tally::add(const Target& target, float fade) {
  if (fade != 1) {
    // A count that has faded to nothing frees its entry, and never becomes a slow subnormal number.
    const auto faded = [&](float sum) { return std::abs(sum) > 1e-12F ? sum * fade : 0; };
    for (Entry& entry : first_) entry.sum = faded(entry.sum);
    if (more_) {
      for (Entry& entry : *more_) entry.sum = faded(entry.sum);
    }
    weight_ = faded(weight_);
    squares_ = faded(squares_);
  }
  weight_ += target.weight;
  if (target.values.empty()) add_to(target.label, target.weight, 0);
  for (std::size_t place = 0; place < target.values.size(); ++place) {
    const float amount = target.weight * target.values[place];
    if (amount != 0) add_to(static_cast<std::int32_t>(place), amount, place);
    squares_ += amount * target.values[place];
  }
}

void Tally::clear() noexcept {
  weight_ = squares_ = 0;
  first_ = {};
  if (more_) more_->clear();
}

bool Tally::is_led_by(std::int32_t label) const {
  float own = 0, most = 0;
  each([&](Entry entry) {
    own += entry.place == label ? entry.sum : 0;
    most = std::max(most, entry.sum);
  });
  return own > 0 && own == most;
}

float Tally::squared_error(std::span<const float> values) const {
  float error = 0;
  for (const float value : values) error += value * value;
  each([&](Entry entry) {
    const float mean = entry.sum / weight_;
    error += mean * (mean - 2 * values[static_cast<std::size_t>(entry.place)]);
  });
  return error;
}

std::size_t Tally::extra_memory() const { return more_ ? 3 * sizeof(void*) + bytes_of(*more_) : 0; }

}  // namespace hedgerow::counting
