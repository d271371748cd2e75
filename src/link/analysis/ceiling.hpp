/// Tells the loss at a policer, which comes whenever a flow gets ahead of one rate, from loss by
/// chance. The idea is that of Flach and others, "An Internet-Wide Analysis of Traffic Policing".
#pragma once

#include <functional>
#include <span>

#include <weir/link.hpp>

namespace weir::link {

struct Ceiling {
  BitRate rate;
  /// The rate before the flow met it, if it was clearly higher.
  std::optional<BitRate> burst;
};

/// `slices` are those of a TCP flow. A full link is a ceiling too, and is left out: its round trip
/// `shows_queue`.
std::optional<Ceiling> find_ceiling(std::span<const Progress> slices,
                                    const std::function<bool(Seconds)>& shows_queue);

}  // namespace weir::link
