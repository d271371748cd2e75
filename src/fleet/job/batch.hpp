/// Rank 0 runs one batch: every pair is set up, then all start together, then all report.
#pragma once

#include "fleet/job/job_plan.hpp"
#include "fleet/job/rank_control.hpp"

namespace weir::fleet {

/// Each pair's "sender" connects to its "receiver", whichever way the data then goes. Returns a
/// report for each pair, in their order. A participant that falls silent gets a fault. At most
/// `most_arriving` pairs are being set up with one server at a time.
std::vector<RunReport> run_batch(RankControl& control, std::span<Participant> participants,
                                 const PairBatch& batch, std::size_t most_arriving);

}  // namespace weir::fleet
