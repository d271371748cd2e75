#include "link/transports/rdma/receive_queue.hpp"

#include <arpa/inet.h>

#include <utility>

namespace weir::link::rdma {

ReceiveQueue::ReceiveQueue(const LaneConnection& connection, Inbox& inbox)
    : connection_(connection),
      layout_(connection.layout()),
      inbox_(inbox),
      requests_(std::clamp<std::size_t>(layout_.receives() / 4, 1, 64)),
      pieces_(requests_.size()),
      pairs_(layout_.pairs) {
  for (std::size_t index = 0; index < requests_.size(); ++index) {
    pieces_[index] = {.length = static_cast<std::uint32_t>(layout_.size),
                      .lkey = connection.landing().local_key()};
    requests_[index] = {
        .next = requests_.data() + index + 1, .sg_list = &pieces_[index], .num_sge = 1};
  }
  requests_.back().next = nullptr;
  refill();
}

void ReceiveQueue::refill() {
  const std::size_t slots = layout_.slots();
  for (std::size_t which = 0; which < pairs_.size(); ++which) {
    Pair& pair = pairs_[which];
    const std::uint64_t first_slot = connection_.landing().address() + layout_.offset(which, 0);
    while (pair.posted + requests_.size() <= pair.used + layout_.receives()) {
      std::size_t slot = pair.posted % slots;
      for (std::size_t index = 0; index < requests_.size(); ++index) {
        requests_[index].wr_id = which;
        pieces_[index].addr = first_slot + slot * layout_.stride;
        if (++slot == slots) slot = 0;
      }
      ibv_recv_wr* refused = nullptr;
      check_verb(ibv_post_recv(connection_.pair(which), requests_.data(), &refused),
                 "post an RDMA receive");
      pair.posted += requests_.size();
    }
  }
}

ibv_wc_status ReceiveQueue::poll() {
  // Not when they were used, but now: by then a reply has left, and does not wait for this.
  if (std::exchange(needs_refill_, false)) refill();
  std::array<ibv_wc, 64> completions;
  const int count = ibv_poll_cq(connection_.received(), completions.size(), completions.data());
  if (count < 0) throw MeasureError("cannot poll for RDMA completions");
  for (const ibv_wc& one : std::span{completions}.first(static_cast<std::size_t>(count))) {
    if (one.status != IBV_WC_SUCCESS) return one.status;
    const std::uint64_t number = pairs_[one.wr_id].used++;
    needs_refill_ = true;
    if ((one.wc_flags & IBV_WC_WITH_IMM) == 0 || one.byte_len != layout_.size) continue;
    const std::uint64_t sequence = widen_(ntohl(one.imm_data));
    if (layout_.verify) inbox_.check(sequence, layout_.offset(one.wr_id, number % layout_.slots()));
    inbox_.add(sequence);
  }
  return IBV_WC_SUCCESS;
}

}  // namespace weir::link::rdma
