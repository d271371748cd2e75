/// What limited a throughput run, in a word and in a sentence or two.
#pragma once

#include <string>

#include "link/analysis/drops.hpp"

namespace weir::link {

struct Verdict {
  /// "rate", "sender", "receiver", "cores", "receiver_window", "send_buffer" or "network".
  std::string limit;
  std::string text;
};

/// The receiving, which took `window`, was over 1% slower than the sending.
bool lagged(const Totals& totals, Seconds window);

/// `held_rate` is whether a paced flow reached its rate. `causes` is empty for a stream.
Verdict find_limit(const Flow& flow, const Totals& totals, std::span<const Cause> causes,
                   Seconds window, bool held_rate);

}  // namespace weir::link
