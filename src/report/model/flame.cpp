#include "report/model/flame.hpp"

#include <cmath>

namespace weir::report {

void Flame::add_stack(std::span<const std::string> names, double weight,
                      std::optional<double> earlier) {
  const auto is_a_weight = [](double value) { return std::isfinite(value) && value >= 0; };
  if (!is_a_weight(weight) || !is_a_weight(earlier.value_or(0))) return;
  shows_change_ |= earlier.has_value();
  for (std::size_t at = 0;; names = names.subspan(1)) {
    frames_[at].weight += weight;
    frames_[at].earlier += earlier.value_or(0);
    if (names.empty()) return;
    const auto [place, is_new] = places_.try_emplace({at, names.front()}, frames_.size());
    if (is_new) frames_.push_back({at, names.front()});
    at = place->second;
  }
}

}  // namespace weir::report
