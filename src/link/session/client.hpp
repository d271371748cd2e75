/// The client's side of a measurement, from the first packet to the server's report.
#pragma once

#include <functional>

#include "link/record.hpp"

namespace weir::link {

using Planner = std::function<Plan(const Path&)>;

/// `plan` is called before connecting, to refuse bad options, and again once the path is known.
/// A latency flow keeps up to `sample_room` samples.
Record run_client(const LinkOptions& options, const Planner& plan, const Watch& watch,
                  std::uint64_t sample_room = 0);

}  // namespace weir::link
