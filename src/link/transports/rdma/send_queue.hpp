/// Posts a lane's writes, sends, reads or atomics, and sees them complete.
#pragma once

#include "link/transports/rdma/counters.hpp"
#include "link/transports/rdma/inbox.hpp"

namespace weir::link::rdma {

/// Each batch is one chain of work requests on one queue pair, and the pairs take turns. Only the
/// last of a chain asks for a completion, which stands for all before it; in a ping-pong, where the
/// reply proves delivery, far fewer do.
class SendQueue {
 public:
  SendQueue(const LaneConnection& connection, Inbox& inbox, Failures& failures);

  /// Posts a message for each header, up to a chain, or none. Returns how many.
  std::size_t post(Bytes headers);
  /// Takes a batch of completions; false if there were none. Reads of a ping-pong go to the inbox.
  bool reap();

  /// Whether what post() last refused would fit now.
  [[nodiscard]] bool has_room() const { return room() >= wanted_; }
  [[nodiscard]] std::uint64_t posted() const { return posted_; }
  [[nodiscard]] std::uint64_t pending() const { return posted_ - finished_; }
  [[nodiscard]] std::uint64_t acknowledged() const { return acknowledged_; }

 private:
  struct Pair {
    std::uint64_t posted = 0;
    std::uint64_t finished = 0;
    std::size_t slot = 0;
    std::size_t unsignalled = 0;
    bool failed = false;
    /// Of the reads in flight, each at its slot among `depth`.
    std::vector<std::uint64_t> sequences;
  };

  [[nodiscard]] std::size_t room() const {
    return layout_.depth - (pairs_[turn_].posted - pairs_[turn_].finished);
  }
  void aim(std::size_t index, std::uint64_t sequence, Pair& pair);
  void finish(const ibv_wc& completion);

  const LaneConnection& connection_;
  const Layout layout_;
  const std::size_t slots_;
  Inbox& inbox_;
  Failures& failures_;
  /// A chain asks for a completion once this many requests have gone without.
  std::size_t signal_after_;
  std::vector<ibv_sge> pieces_;
  std::vector<ibv_send_wr> requests_;
  std::vector<Pair> pairs_;
  std::size_t turn_ = 0;
  std::size_t wanted_ = 1;
  std::uint64_t posted_ = 0;
  std::uint64_t finished_ = 0;
  std::uint64_t acknowledged_ = 0;
  /// Completions that were asked for, and have not come.
  std::uint64_t awaited_ = 0;
};

}  // namespace weir::link::rdma
