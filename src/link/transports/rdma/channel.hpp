/// A lane on RDMA, as the engine uses it.
#pragma once

#include "link/transports/rdma/connection.hpp"
#include "link/transports/transport.hpp"

namespace weir::link::rdma {

/// `connection` must outlive it, and be connected before it is used.
std::unique_ptr<DataChannel> make_channel(const LaneConnection& connection,
                                          const ChannelSetup& setup);

}  // namespace weir::link::rdma
