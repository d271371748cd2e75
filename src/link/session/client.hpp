/// The client's side of a measurement, from the first packet to the server's report.
#pragma once

#include <functional>

#include "link/record.hpp"
#include "link/session/concurrent_runs.hpp"

namespace weir::link {

using Planner = std::function<Plan(const Path&)>;

/// AF_INET, AF_INET6 or AF_UNSPEC.
int family_of(IpVersion version);

/// What can be said of the path without any traffic, not even to look up a name.
Path assumed_path(const LinkOptions& options);

/// The runs, with the environments of both ends.
Result make_result(const Record& record, std::vector<Run> runs);

/// `plan` is called before connecting, to refuse bad options, and again once the path is known.
/// A latency flow keeps up to `sample_room` samples.
Record run_client(const LinkOptions& options, const Planner& plan, const Watch& watch,
                  std::uint64_t sample_room = 0, const ConcurrentRuns* others = nullptr);

}  // namespace weir::link
