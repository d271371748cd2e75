/// One lane's datagrams, as frames on a shared port.
#pragma once

#include "link/frames/switchboard.hpp"

namespace weir::link::frames {

inline constexpr DropCounter handover_counter{
    "handover", "came on another stream's queue while their own thread was behind"};

/// `switchboard` must outlive it.
std::unique_ptr<Channel> make_frame_channel(Switchboard& switchboard, std::size_t lane,
                                            const ChannelSetup& setup, const Station& self,
                                            const Station& peer);

}  // namespace weir::link::frames
