#include "link/frames/frame_channel.hpp"

#include <thread>

namespace weir::link::frames {
namespace {

/// How long a thread that may not spin sleeps between looks at a queue that cannot wake it.
constexpr Seconds nap{20e-6};
/// A sender that looked at a full queue any sooner would only slow the device that empties it.
constexpr Seconds room_pause{1e-6};
constexpr Seconds flush_limit{1};

class FrameChannel final : public Channel {
 public:
  FrameChannel(Switchboard& switchboard, std::size_t lane, const ChannelSetup& setup,
               const Station& self, const Station& peer)
      : switchboard_(switchboard),
        lane_(lane),
        setup_(setup),
        framer_(self, peer, setup.size, keeps_payload(setup)),
        greeting_(udp_frame(self, peer, setup.key.cookie)) {}

  std::size_t send(Bytes messages) override {
    const std::size_t count = std::min(messages.size() / setup_.size, max_burst_frames);
    return switchboard_.send(lane_, framer_, messages.data(), count) * setup_.size;
  }

  std::span<const Bytes> receive(ReadLimit /*limit*/) override {
    piece_ = switchboard_.receive(lane_);
    return {&piece_, piece_.empty() ? 0U : 1U};
  }

  void wait(Await what, Seconds timeout) override {
    if (what == Await::data && switchboard_.wait_for_frames(lane_, timeout)) return;
    if (!setup_.may_spin) return std::this_thread::sleep_for(std::min(timeout, nap));
    if (what == Await::data) return std::this_thread::yield();
    const Instant until = clock_.now() + clock_.ticks(std::min(timeout, room_pause));
    while (clock_.now() < until) continue;
  }

  void finish_sending() override {
    const Instant deadline = clock_.now() + clock_.ticks(flush_limit);
    while (!switchboard_.flush(lane_) && clock_.now() < deadline) wait(Await::room, nap);
  }

  [[nodiscard]] ChannelCounters counters() const override {
    return {.drops = {{std::string{handover_counter.name}, switchboard_.overflows(lane_)}}};
  }

  void greet() override { switchboard_.send(lane_, greeting_); }

  bool heard_peer() override {
    // A sender's own thread never looks at what arrives.
    for (int look = 0; look < 256 && !setup_.receives; ++look) switchboard_.receive(lane_);
    return switchboard_.heard_peer(lane_);
  }

 private:
  const Clock& clock_ = Clock::get();
  Switchboard& switchboard_;
  std::size_t lane_;
  ChannelSetup setup_;
  Framer framer_;
  Frame greeting_;
  Bytes piece_;
};

}  // namespace

std::unique_ptr<Channel> make_frame_channel(Switchboard& switchboard, std::size_t lane,
                                            const ChannelSetup& setup, const Station& self,
                                            const Station& peer) {
  return std::make_unique<FrameChannel>(switchboard, lane, setup, self, peer);
}

}  // namespace weir::link::frames
