/// Which functions take longer than they did. Pure functions.
///
/// The machine's speed drifts between two processes by more than a change of 2%. So a function's
/// time is its share of the samples, times the cost that the pairs have measured.
#pragma once

#include "compare/causes/profile.hpp"
#include "compare/kind/keys.hpp"

namespace weir::compare::causes {

struct Rise {
  std::string function;
  /// As shares of all the old side's time.
  Both<double> times{};
  /// The standard error of their difference.
  double error = 0;

  [[nodiscard]] double size() const { return times[1] - times[0]; }
};

/// Those that stand out from the noise and bear on the change, the largest first. `growth` is the
/// new side's time ÷ the old side's.
std::vector<Rise> rises_in(const Both<SideProfile>& sides, double growth);

/// Whether more samples would hardly change which of them comes first.
bool are_clear(const std::vector<Rise>& rises, double growth);

}  // namespace weir::compare::causes
