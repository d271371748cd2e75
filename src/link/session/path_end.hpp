/// What an end can find out about its own side of the path to its peer.
#pragma once

#include "link/control/connection.hpp"

namespace weir::link {

control::PathEnd survey_path_end(const control::Connection& connection);

/// The shared drop counters on that path, now.
HostDrops read_host_drops(const Ends& ends);

}  // namespace weir::link
