/// What the client's lane of a pool does before the run starts. Both throw MeasureError.
#pragma once

#include "link/connections/pool_endpoint.hpp"
#include "link/engine/lane_loop.hpp"

namespace weir::link {

struct JoinedConnections {
  /// The server's lane has taken each. There is at least one.
  std::vector<host::Socket> sockets;
  /// Why there are fewer than were asked for.
  Shortage shortage = Shortage::none;
};

JoinedConnections join_connections(const PoolDialer& dialer, std::uint64_t count,
                                   const Assignment& job);

/// For a lane that will open them as it goes.
void check_listener_is_reached(const PoolDialer& dialer);

}  // namespace weir::link
