#include "core/stopping_rule.hpp"

#include <algorithm>

namespace weir {
namespace {

/// Of the risk that is left, at each look but the last: little, so that the last interval is
/// hardly wider than if there had been no other.
constexpr double look_share = 0.1;

}  // namespace

StoppingRule::StoppingRule(Limits limits, double risk) : limits_(limits), risk_left_(risk) {}

std::optional<StoppingRule::Look> StoppingRule::add(Seconds time) {
  spend(time);
  const bool is_last = ++rounds_ >= limits_.least_rounds && time > time_left();
  if (is_last) return Look{risk_left_, true};
  if (rounds_ < next_look_) return std::nullopt;
  next_look_ = rounds_ + std::max<std::size_t>(rounds_ / 2, 1);
  const double risk = risk_left_ * look_share;
  risk_left_ -= risk;
  return Look{risk, false};
}

void StoppingRule::start_over() {
  rounds_ = 0;
  next_look_ = limits_.first_look;
}

}  // namespace weir
