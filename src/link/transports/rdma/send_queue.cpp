#include "link/transports/rdma/send_queue.hpp"

#include <arpa/inet.h>

#include <utility>

#include "link/transports/rdma/numbering.hpp"

namespace weir::link::rdma {
namespace {

/// A request's id is its number on its pair, above the number of the pair.
constexpr unsigned pair_bits = 8;

ibv_wr_opcode opcode_of(const Layout& layout) {
  if (layout.operation == Operation::read) return IBV_WR_RDMA_READ;
  if (layout.operation == Operation::fetch_add) return IBV_WR_ATOMIC_FETCH_AND_ADD;
  if (layout.operation == Operation::compare_swap) return IBV_WR_ATOMIC_CMP_AND_SWP;
  if (layout.operation == Operation::send) return IBV_WR_SEND_WITH_IMM;
  return layout.notice == Notice::completion ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
}

}  // namespace

SendQueue::SendQueue(const LaneConnection& connection, Inbox& inbox, Failures& failures)
    : connection_(connection),
      layout_(connection.layout()),
      slots_(layout_.slots()),
      inbox_(inbox),
      failures_(failures),
      signal_after_(layout_.round_trips && !layout_.pulls
                        ? std::max<std::size_t>((layout_.depth - layout_.chain + 1) / 2, 1)
                        : 1),
      pieces_(layout_.chain),
      requests_(layout_.chain),
      pairs_(layout_.pairs) {
  if (!layout_.posts()) return;
  const Region& local = layout_.pulls ? connection.landing() : connection.source();
  for (std::size_t index = 0; index < layout_.chain; ++index) {
    pieces_[index] = {.length = static_cast<std::uint32_t>(layout_.size),
                      .lkey = local.local_key()};
    requests_[index] = {.next = requests_.data() + index + 1,
                        .sg_list = &pieces_[index],
                        .num_sge = 1,
                        .opcode = opcode_of(layout_),
                        .send_flags = connection.sends_inline() ? unsigned{IBV_SEND_INLINE} : 0};
  }
  if (!layout_.pulls) return;
  for (Pair& pair : pairs_) pair.sequences.resize(layout_.depth);
}

inline void SendQueue::aim(std::size_t index, std::uint64_t sequence, Pair& pair) {
  ibv_send_wr& request = requests_[index];
  const std::size_t to = (turn_ * slots_ + pair.slot) * layout_.stride;
  const std::size_t from =
      layout_.verify ? sequence % PayloadPattern::period : pair.slot * layout_.stride;
  const LaneAddress& peer = connection_.peer();
  request.wr_id = pair.posted << pair_bits | turn_;
  request.imm_data = htonl(shorten(sequence));
  const auto key = static_cast<std::uint32_t>(peer.key);
  if (is_atomic(layout_.operation)) {
    const std::uint64_t lap = pair.posted / slots_;
    request.wr.atomic = {peer.buffer + to, layout_.operation == Operation::fetch_add ? 1 : lap,
                         lap + 1, key};
  } else {
    request.wr.rdma = {peer.buffer + (layout_.pulls ? from : to), key};
  }
  if (layout_.pulls) {
    pieces_[index].addr = connection_.landing().address() + to;
    pair.sequences[pair.posted % layout_.depth] = sequence;
  } else {
    pieces_[index].addr = connection_.source().address() + from;
  }
  if (layout_.notice == Notice::memory) {
    connection_.source().buffer().data()[from + layout_.size - 1] =
        std::byte{marker(pair.posted / slots_, (sequence & warmup_bit) != 0)};
  }
  ++pair.posted;
  if (++pair.slot == slots_) pair.slot = 0;
}

std::size_t SendQueue::post(Bytes headers) {
  const std::size_t count = wanted_ =
      std::min(headers.size() / sizeof(MessageHeader), layout_.chain);
  if (!has_room()) reap();
  if (count == 0 || !has_room() || failures_.fault() != nullptr) return 0;

  Pair& pair = pairs_[turn_];
  for (std::size_t index = 0; index < count; ++index) {
    aim(index, MessageHeader::at(&headers[index * sizeof(MessageHeader)]).sequence, pair);
  }
  const bool others_awaited = awaited_ > 0;
  ibv_send_wr& last = requests_[count - 1];
  const ibv_send_wr linked = last;
  last.next = nullptr;
  if ((pair.unsignalled += count) >= signal_after_) {
    last.send_flags |= IBV_SEND_SIGNALED;
    pair.unsignalled = 0;
    ++awaited_;
  }
  ibv_send_wr* refused = nullptr;
  check_verb(ibv_post_send(connection_.pair(turn_), requests_.data(), &refused),
             "post an RDMA request");
  last = linked;
  posted_ += count;
  if (++turn_ == pairs_.size()) turn_ = 0;
  // A queue that rarely fills is emptied now, while the message is on its way.
  if (others_awaited && (layout_.paced || layout_.round_trips)) reap();
  return count;
}

bool SendQueue::reap() {
  std::array<ibv_wc, 32> completions;
  for (bool found = false;; found = true) {
    const int count = ibv_poll_cq(connection_.sent(), completions.size(), completions.data());
    if (count < 0) throw MeasureError("cannot poll for RDMA completions");
    if (count == 0) return found;
    for (const ibv_wc& one : std::span{completions}.first(static_cast<std::size_t>(count))) {
      finish(one);
    }
    // The engine may leave a failed channel at once, so all its errors are counted now.
    if (failures_.fault() == nullptr) return true;
  }
}

// Of a completion with an error, only the id and the status mean anything.
void SendQueue::finish(const ibv_wc& completion) {
  const std::size_t which = completion.wr_id & ((1U << pair_bits) - 1);
  Pair& pair = pairs_[which];
  const std::uint64_t end = (completion.wr_id >> pair_bits) + 1;
  const std::uint64_t covered = end - pair.finished;
  std::uint64_t succeeded = covered;
  if (completion.status == IBV_WC_SUCCESS) {
    --awaited_;
  } else {
    // The requests before a pair's first failure went through without a word.
    succeeded = std::exchange(pair.failed, true) ? 0 : covered - 1;
    failures_.record(completion.status, covered - succeeded);
  }
  if (layout_.pulls && (layout_.verify || layout_.round_trips)) {
    for (std::uint64_t number = pair.finished; number < pair.finished + succeeded; ++number) {
      const std::uint64_t sequence = pair.sequences[number % layout_.depth];
      const std::size_t offset = layout_.offset(which, number % slots_);
      if (is_atomic(layout_.operation)) {
        inbox_.check_count(sequence, offset, number / slots_);
      } else {
        inbox_.check(sequence, offset);
      }
      if (layout_.round_trips) inbox_.add(sequence);
    }
  }
  pair.finished = end;
  finished_ += covered;
  acknowledged_ += succeeded;
}

}  // namespace weir::link::rdma
