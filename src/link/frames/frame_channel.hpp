/// One lane's datagrams, as frames on a shared port.
#pragma once

#include "link/frames/frame_sorter.hpp"

namespace weir::link::frames {

/// `sorter` must outlive it.
std::unique_ptr<DataChannel> make_frame_channel(FrameSorter& sorter, std::size_t lane,
                                                const ChannelSetup& setup, const Station& self,
                                                const Station& peer);

}  // namespace weir::link::frames
