/// A lane on RDMA, as the engine uses it.
#pragma once

#include <thread>

#include "link/transports/rdma/connection.hpp"
#include "link/transports/rdma/receive_queue.hpp"
#include "link/transports/rdma/send_queue.hpp"
#include "link/transports/rdma/write_poller.hpp"
#include "link/transports/transport.hpp"

namespace weir::link::rdma {

/// How long a sender polls for room before it sleeps: several chains' time on any real link.
inline constexpr Seconds spin_time{250e-6};
/// A write raises no event, so a thread that may not spin naps between looks.
inline constexpr std::chrono::microseconds nap{20};
/// Polling memory shows no failure. So after this many looks in vain, about a millisecond's worth,
/// the completions get one.
inline constexpr std::uint64_t looks_between_checks = 1 << 18;

/// `connection` must outlive it, and be connected before it is used.
class RdmaChannel final : public DataChannel {
 public:
  RdmaChannel(const LaneConnection& connection, const ChannelSetup& setup)
      : connection_(connection),
        layout_(connection.layout()),
        may_spin_(setup.may_spin),
        inbox_(connection, setup.key.tag),
        sends_(connection, inbox_, failures_) {
    if (!layout_.has_landing()) return;
    if (layout_.notice == Notice::completion) receives_.emplace(connection, inbox_);
    if (layout_.notice == Notice::memory) poller_.emplace(connection, inbox_);
  }

  std::size_t send(Bytes headers) override {
    // An echo that can never leave must not hold its thread.
    if (!layout_.drives && fault() != nullptr) return headers.size();
    const std::size_t count = std::min(headers.size() / sizeof(MessageHeader), free_slots());
    return count == 0
               ? 0
               : sends_.post(headers.first(count * sizeof(MessageHeader))) * sizeof(MessageHeader);
  }

  std::span<const Bytes> receive(ReadLimit /*limit*/) override {
    if (has_data()) {
      looks_in_vain_ = 0;
    } else if (layout_.round_trips && ++looks_in_vain_ % looks_between_checks == 0) {
      sends_.reap();
    }
    return inbox_.take();
  }

  void wait(Await what, Seconds timeout) override {
    const Clock& clock = Clock::get();
    const Instant start = clock.now();
    const Instant deadline = start + clock.ticks(timeout);
    // For data, the engine has done its own spinning.
    const Instant spun =
        start + clock.ticks(may_spin_ && what != Await::data ? spin_time : Seconds{});
    while (clock.now() < std::min(spun, deadline)) {
      if (is_ready(what)) return;
    }
    if (poller_) {
      while (!is_ready(what) && clock.now() < deadline) std::this_thread::sleep_for(nap);
      if (!inbox_.has_news()) sends_.reap();
      return;
    }
    if (what != Await::data || layout_.pulls) LaneConnection::arm(connection_.sent());
    if (receives_ && (what == Await::data || what == Await::either)) {
      LaneConnection::arm(connection_.received());
    }
    if (is_ready(what)) return;
    connection_.sleep(clock.seconds(deadline - clock.now()));
    if (!is_ready(what) && what == Await::data && layout_.posts()) sends_.reap();
  }

  [[nodiscard]] ChannelCounters counters() const override { return {.drops = failures_.counts()}; }
  [[nodiscard]] Completions completions() const override {
    return {sends_.pending(), sends_.acknowledged(), inbox_.corrupt_bytes()};
  }
  [[nodiscard]] const char* fault() const override { return failures_.fault(); }

 private:
  /// A polled slot is free again, at both ends, once its reply has come.
  [[nodiscard]] std::size_t free_slots() const {
    if (!poller_ || !layout_.drives) return layout_.chain;
    return slots_ - (sends_.posted() - poller_->received());
  }

  bool has_data() {
    if (poller_) {
      poller_->poll();
    } else if (receives_) {
      if (const ibv_wc_status status = receives_->poll(); status != IBV_WC_SUCCESS) {
        sends_.reap();  // A failed send flushes the receives, and is the better reason.
        failures_.record(status, 0);
      }
    } else if (layout_.pulls) {
      sends_.reap();
    }
    return inbox_.has_news();
  }

  bool has_room() {
    if (!sends_.has_room()) sends_.reap();
    return sends_.has_room() && free_slots() > 0 && fault() == nullptr;
  }

  bool is_ready(Await what) {
    if (what == Await::completion) return sends_.reap();
    return (what != Await::room && has_data()) || (what != Await::data && has_room());
  }

  const LaneConnection& connection_;
  const Layout layout_;
  const std::size_t slots_ = layout_.slots();
  bool may_spin_;
  Failures failures_;
  Inbox inbox_;
  SendQueue sends_;
  std::optional<ReceiveQueue> receives_;
  std::optional<WritePoller> poller_;
  std::uint64_t looks_in_vain_ = 0;
};

}  // namespace weir::link::rdma
