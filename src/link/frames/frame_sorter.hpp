/// Shares a port's queues among the lanes of one end.
///
/// Where the device cannot steer, a lane's frames come on whichever queue a hash picks, perhaps
/// beside another lane's. So a lane polls the queue on which its frames were last seen, and now and
/// then those that nobody polls. What it finds for another lane goes to that lane's inbox. With a
/// queue for each lane, no two threads touch the same memory.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "link/frames/port.hpp"
#include "link/frames/stream_format.hpp"
#include "link/memory/buffer.hpp"

namespace weir::link::frames {

class FrameSorter {
 public:
  /// `addresses` has this end's for each lane. It answers ARP for `self` if `answers`.
  FrameSorter(FramePort& port, std::span<const ChannelSetup> lanes,
              std::span<const host::Address> addresses, const Station& self, bool answers);

  /// The lane's messages, end to end and valid until its next call. Unless the lane
  /// keeps_payload(), only their headers are filled in. One thread at a time may ask for a lane.
  Bytes receive(std::size_t index);
  /// False if the port cannot sleep until frames come.
  bool wait_for_frames(std::size_t index, Seconds timeout);

  /// These return how many frames the port took.
  std::size_t send(std::size_t lane, const Framer& framer, const std::byte* messages,
                   std::size_t count);
  std::size_t send(std::size_t lane, const Frame& frame);
  bool flush(std::size_t lane);

  /// Whether a message or a greeting has come for the lane since the last call.
  bool heard_peer(std::size_t lane) { return lanes_[lane].heard.exchange(false); }
  /// Who first sent the lane's cookie.
  [[nodiscard]] std::optional<Station> greeter(std::size_t lane);
  /// Messages that found the lane's inbox full.
  [[nodiscard]] std::uint64_t overflows(std::size_t lane) const { return lanes_[lane].overflows; }

  /// Asks for a neighbour's Ethernet address, and gives it once receive() has met the answer.
  /// Only for use before the lanes have threads.
  void ask_for(const host::Address& neighbour);
  [[nodiscard]] std::optional<host::Mac> answer() const { return answer_; }

 private:
  static constexpr std::size_t no_queue = std::numeric_limits<std::size_t>::max();

  struct alignas(64) Lane {
    Lane(const ChannelSetup& channel, const host::Address& own, std::size_t queues);

    [[nodiscard]] bool has_mail() const { return inbox_fill.load(std::memory_order_relaxed) > 0; }

    ChannelSetup setup;
    host::Address address;
    LaneFilter filter;
    /// How much of a message is worth copying.
    std::size_t kept;
    std::size_t burst;

    /// These are its own thread's.
    alignas(64) Buffer messages;
    Frame handed_over;
    std::size_t handed_over_read = 0;
    std::vector<std::uint64_t> polls_seen;
    std::size_t next_swept = 0;
    unsigned calls_until_sweep = 0;

    alignas(64) std::atomic<std::size_t> home = no_queue;
    std::atomic<bool> heard = false;
    std::atomic<std::size_t> inbox_fill = 0;
    std::atomic<std::uint64_t> overflows = 0;
    std::mutex inbox_lock;
    Frame inbox;
    std::optional<Station> greeter;
  };
  struct alignas(64) Queue {
    std::mutex lock;
    std::atomic<std::uint64_t> polls = 0;
  };

  Bytes read_inbox(Lane& lane);
  Bytes sweep(Lane& lane);
  Bytes poll(Lane& lane, std::size_t queue);
  void route(Bytes frame, std::size_t queue);
  static void hand_over(Lane& lane, Bytes message);

  FramePort& port_;
  Station self_;
  bool answers_;
  std::deque<Lane> lanes_;
  std::vector<Queue> receive_queues_;
  std::vector<Queue> transmit_queues_;
  std::optional<host::Address> asked_for_;
  std::optional<host::Mac> answer_;
};

/// Whether more of a lane's messages matters than their headers.
inline bool keeps_payload(const ChannelSetup& lane) { return lane.verify || lane.place.on_gpu(); }

}  // namespace weir::link::frames
