/// The verbs objects of one end of a lane.
#pragma once

#include "link/transports/rdma/address.hpp"
#include "link/transports/rdma/layout.hpp"
#include "link/transports/rdma/region.hpp"

namespace weir::link::rdma {

/// A packet is sent again after 4.096 µs × 2^14, and 6 times, so a dead peer shows in about 0.5 s.
/// Soft-RoCE would take 7, the most, to mean for ever.
inline constexpr std::uint8_t ack_timeout = 14;
inline constexpr std::uint8_t retries = 6;
/// A receiver that is not ready is tried again after 10 µs, for as long as it answers.
inline constexpr std::uint8_t not_ready_pause = 1;
inline constexpr std::uint8_t endless_retries = 7;

/// It has a protection domain of its own, in which at most one buffer is open to the peer, and for
/// one operation: so a peer reaches nothing else, not even another lane's buffer.
class LaneConnection {
 public:
  /// Throws InputError for what is beyond the device's limits.
  LaneConnection(const RdmaPort& port, const Layout& layout, const Placement& place,
                 const Queues& queues);

  [[nodiscard]] const LaneAddress& address() const { return address_; }
  /// Throws MeasureError if that end cannot be reached from this one.
  void meet(LaneAddress peer);
  /// After meet(), makes the queue pairs ready to send. A ConnectionManager can do that instead.
  void connect(const Queues& queues) const;

  [[nodiscard]] const RdmaPort& port() const { return port_; }
  [[nodiscard]] unsigned peer_access() const;
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const LaneAddress& peer() const { return peer_; }
  [[nodiscard]] bool sends_inline() const { return inline_; }
  /// The payload pattern, and where messages land; see Layout.
  [[nodiscard]] const Region& source() const { return source_; }
  [[nodiscard]] const Region& landing() const { return landing_; }
  [[nodiscard]] ibv_qp* pair(std::size_t index) const { return pairs_[index].get(); }
  /// The completions of all its pairs.
  [[nodiscard]] ibv_cq* sent() const { return sent_.get(); }
  [[nodiscard]] ibv_cq* received() const { return received_.get(); }

  /// Asks for the queue's next completion to end sleep(). Poll it once more in between.
  static void arm(ibv_cq* queue);
  void sleep(Seconds timeout) const;

 private:
  [[nodiscard]] std::size_t sends() const { return layout_.posts() ? layout_.depth : 1; }
  [[nodiscard]] std::size_t receives() const;
  void check_limits() const;
  void register_memory(const Placement& place);
  [[nodiscard]] Owned<ibv_cq> make_queue(std::size_t entries_a_pair) const;
  [[nodiscard]] ibv_qp* make_pair(bool gpu) const;
  void add_pair(bool gpu, bool must_inline);

  const RdmaPort& port_;
  Layout layout_;
  LaneAddress address_;
  LaneAddress peer_;
  bool inline_ = false;
  // In this order, so that nothing is freed while the device may still use it.
  Owned<ibv_pd> domain_;
  Region source_;
  Region landing_;
  Owned<ibv_comp_channel> events_;
  Owned<ibv_cq> sent_;
  Owned<ibv_cq> received_;
  std::vector<Owned<ibv_qp>> pairs_;
};

}  // namespace weir::link::rdma
