/// One lane's datagrams, as frames on a shared port.
#pragma once

#include <thread>

#include "link/frames/frame_sorter.hpp"

namespace weir::link::frames {

/// How long a thread that may not spin sleeps between looks at a queue that cannot wake it.
inline constexpr Seconds nap{20e-6};
/// A sender that looked at a full queue any sooner would only slow the device that empties it.
inline constexpr Seconds room_pause{1e-6};
/// At 150 Mpps, a ring of 4096 frames fills in 27 µs.
inline constexpr Seconds longest_rest{16e-6};
inline constexpr Seconds flush_limit{1};

/// `sorter` must outlive it.
class FrameChannel final : public DataChannel {
 public:
  FrameChannel(FrameSorter& sorter, std::size_t lane, const ChannelSetup& setup,
               const Station& self, const Station& peer)
      : sorter_(sorter),
        lane_(lane),
        setup_(setup),
        framer_(self, peer, setup.size, keeps_payload(setup)),
        greeting_(udp_frame(self, peer, setup.key.cookie)) {}

  std::size_t send(Bytes messages) override {
    const std::size_t count = std::min(messages.size() / setup_.size, max_burst_frames);
    return sorter_.send(lane_, framer_, messages.data(), count) * setup_.size;
  }

  std::span<const Bytes> receive(ReadLimit /*limit*/) override {
    if (rests_ && clock_.now() < next_look_) return {};
    piece_ = sorter_.receive(lane_);
    if (!setup_.prompt && setup_.may_spin) plan_next_look();
    return {&piece_, piece_.empty() ? 0U : 1U};
  }

  void wait(Await what, Seconds timeout) override {
    if (what == Await::data && sorter_.wait_for_frames(lane_, timeout)) return;
    if (!setup_.may_spin) return std::this_thread::sleep_for(std::min(timeout, nap));
    if (what == Await::data) return std::this_thread::yield();
    const Instant until = clock_.now() + clock_.ticks(std::min(timeout, room_pause));
    while (clock_.now() < until) continue;
  }

  void finish_sending() override {
    const Instant deadline = clock_.now() + clock_.ticks(flush_limit);
    while (!sorter_.flush(lane_) && clock_.now() < deadline) wait(Await::room, nap);
  }

  [[nodiscard]] ChannelCounters counters() const override {
    return {.drops = {{std::string{handover_drops.name}, sorter_.overflows(lane_)}}};
  }

  void greet() override { sorter_.send(lane_, greeting_); }

  bool heard_peer() override {
    // A sender's own thread never looks at what arrives.
    for (int look = 0; look < 256 && !setup_.receives; ++look) sorter_.receive(lane_);
    return sorter_.heard_peer(lane_);
  }

 private:
  /// Each look at a queue takes its cache lines from whoever fills it. So under a flood, where no
  /// arrival time is of interest, looks are spaced to find about a batch each.
  void plan_next_look() {
    rests_ = piece_.size() < setup_.batch * setup_.size;
    rest_ = rests_ ? std::min(rest_ + Ticks{rest_.count / 4 + 1}, longest_rest_)
                   : Ticks{rest_.count * 7 / 8};
    if (rests_) next_look_ = clock_.now() + rest_;
  }

  const Clock& clock_ = Clock::get();
  FrameSorter& sorter_;
  std::size_t lane_;
  ChannelSetup setup_;
  Framer framer_;
  Frame greeting_;
  Bytes piece_;
  const Ticks longest_rest_ = clock_.ticks(longest_rest);
  Ticks rest_;
  bool rests_ = false;
  Instant next_look_;
};

}  // namespace weir::link::frames
