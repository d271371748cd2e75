/// ARP and IPv6 neighbour discovery, for a port that has no kernel to do them.
#pragma once

#include "link/frames/packet.hpp"

namespace weir::link::frames {

/// Asks everyone for the Ethernet address of `wanted`.
Frame ask_for(const Station& self, const host::Address& wanted);
/// The answer to `frame`, if it asks for `self`.
std::optional<Frame> answer_to(Bytes frame, const Station& self);
/// Who `frame` says that it is, if it is such an answer.
std::optional<Station> answer_in(Bytes frame);

}  // namespace weir::link::frames
