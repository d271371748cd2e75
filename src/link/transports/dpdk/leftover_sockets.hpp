/// Closes the sockets that DPDK's af_xdp driver forgets.
///
/// In DPDK 22.11.11 it unmaps a queue's rings as the port closes, but miscounts the users of their
/// memory, and leaves the socket open. That holds the queue, so no later run could have it.
#pragma once

#include <set>
#include <string>

namespace weir::link::dpdk {

/// Make it before the port is closed. At its end it closes each socket that has lost its rings
/// since then, and is still open.
class LeftoverSockets {
 public:
  LeftoverSockets();
  LeftoverSockets(const LeftoverSockets&) = delete;
  LeftoverSockets& operator=(const LeftoverSockets&) = delete;
  ~LeftoverSockets();

 private:
  std::set<std::string> had_rings_;
};

}  // namespace weir::link::dpdk
