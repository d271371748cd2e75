/// Takes the messages that use up a receive: sends, and writes with immediate data.
#pragma once

#include "link/transports/rdma/inbox.hpp"
#include "link/transports/rdma/numbering.hpp"

namespace weir::link::rdma {

class ReceiveQueue {
 public:
  /// Posts every receive, so make it before the other end may send.
  ReceiveQueue(const LaneConnection& connection, Inbox& inbox);

  /// Moves a batch of arrivals to the inbox. Returns the status of the first that failed, if any.
  ibv_wc_status poll();

 private:
  struct Pair {
    std::uint64_t posted = 0;
    std::uint64_t used = 0;
  };

  void refill();

  const LaneConnection& connection_;
  const Layout layout_;
  Inbox& inbox_;
  /// Receives go back in chains of this length.
  std::vector<ibv_recv_wr> requests_;
  std::vector<ibv_sge> pieces_;
  std::vector<Pair> pairs_;
  bool needs_refill_ = false;
  Widener widen_;
};

}  // namespace weir::link::rdma
