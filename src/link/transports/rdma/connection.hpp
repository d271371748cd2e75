/// The verbs objects of one end of a lane.
#pragma once

#include "link/transports/rdma/address.hpp"
#include "link/transports/rdma/layout.hpp"
#include "link/transports/rdma/region.hpp"

namespace weir::link::rdma {

/// It has a protection domain of its own, in which at most one buffer is open to the peer, and for
/// one operation: so a peer reaches nothing else, not even another lane's buffer.
class LaneConnection {
 public:
  /// Throws InputError for what is beyond the device's limits.
  LaneConnection(const RdmaPort& port, const Layout& layout, const Placement& place,
                 std::optional<std::uint64_t> inline_size);

  [[nodiscard]] const LaneAddress& address() const { return address_; }
  /// Makes the queue pairs ready to send.
  void connect(LaneAddress peer, const Queues& queues);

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
  [[nodiscard]] unsigned peer_access() const;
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
