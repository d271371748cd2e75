/// GPU memory for a channel that can only receive into host memory.
#pragma once

#include "link/transports/transport.hpp"

namespace weir::link {

/// For Endpoint::parameters(): the GPU, and how payload reached it. Nothing for host memory.
Fields describe_gpu(const Placement& place, std::string_view path = "pinned copy");

/// What stage_to_gpu() takes for a lane that receives, on the host and on the GPU together.
std::uint64_t staging_bytes(const ChannelSetup& lane);

/// If the lane's memory is a GPU's, receive() returns only once what came has been copied there.
/// The writers fetch what is sent. Otherwise this is `channel` itself.
std::unique_ptr<DataChannel> stage_to_gpu(std::unique_ptr<DataChannel> channel,
                                          const ChannelSetup& lane);

}  // namespace weir::link
