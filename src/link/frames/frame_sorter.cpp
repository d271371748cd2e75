#include "link/frames/frame_sorter.hpp"

#include "link/frames/discovery.hpp"

namespace weir::link::frames {
namespace {

constexpr std::size_t inbox_bytes = 1 << 20;
constexpr unsigned calls_between_sweeps = 256;
/// Another lane may take this one's frames, and wakes nobody.
constexpr Seconds longest_shared_sleep{100e-6};

}  // namespace

std::uint64_t FrameTransport::bytes_at_server(const Plan& /*plan*/, const Flow& /*flow*/,
                                              const ChannelSetup& lane) const {
  return (lane.batch + least_burst) * lane.size + (lane.receives ? 2 * inbox_bytes : 0);
}

FrameSorter::Lane::Lane(const ChannelSetup& channel, const host::Address& own, std::size_t queues)
    : setup(channel),
      address(own),
      filter(own, channel.size, channel.key.tag),
      kept(keeps_payload(channel) ? channel.size : sizeof(MessageHeader)),
      burst((channel.batch + least_burst - 1) / least_burst * least_burst),
      messages(Buffer::on_host(burst * channel.size,
                               channel.place.on_gpu() ? channel.place : Placement{})),
      polls_seen(queues) {}

FrameSorter::FrameSorter(FramePort& port, std::span<const ChannelSetup> lanes,
                         std::span<const host::Address> addresses, const Station& self,
                         bool answers)
    : port_(port),
      self_(self),
      answers_(answers),
      receive_queues_(port.receive_queues()),
      transmit_queues_(port.transmit_queues()) {
  for (const ChannelSetup& setup : lanes) {
    Lane& lane = lanes_.emplace_back(setup, addresses[lanes_.size()], receive_queues_.size());
    if (lanes.size() == 1 || !setup.receives) continue;
    lane.inbox.reserve(inbox_bytes);
    lane.handed_over.reserve(inbox_bytes);
  }
}

Bytes FrameSorter::receive(std::size_t index) {
  Lane& lane = lanes_[index];
  if (const Bytes mail = read_inbox(lane); !mail.empty()) return mail;
  const std::size_t home = lane.home.load(std::memory_order_relaxed);
  if (home == no_queue || lane.calls_until_sweep-- == 0) {
    const Bytes found = sweep(lane);
    // A device may spread one lane over all its queues.
    lane.calls_until_sweep = found.empty() ? calls_between_sweeps : 0;
    if (!found.empty() || home == no_queue) return found;
  }
  return poll(lane, home);
}

Bytes FrameSorter::read_inbox(Lane& lane) {
  if (lane.handed_over_read == lane.handed_over.size()) {
    if (!lane.has_mail()) return {};
    lane.handed_over.clear();
    lane.handed_over_read = 0;
    const std::scoped_lock hold(lane.inbox_lock);
    lane.handed_over.swap(lane.inbox);
    lane.inbox_fill = 0;
  }
  std::size_t filled = 0;
  for (; filled < lane.messages.size() && lane.handed_over_read < lane.handed_over.size();
       filled += lane.setup.size, lane.handed_over_read += lane.kept) {
    std::memcpy(lane.messages.data() + filled, &lane.handed_over[lane.handed_over_read], lane.kept);
  }
  return {lane.messages.data(), filled};
}

Bytes FrameSorter::sweep(Lane& lane) {
  const std::size_t home = lane.home.load(std::memory_order_relaxed);
  for (std::size_t step = 0; step < receive_queues_.size(); ++step) {
    const std::size_t queue = lane.next_swept;
    lane.next_swept = queue + 1 == receive_queues_.size() ? 0 : queue + 1;
    if (queue == home) continue;
    const std::uint64_t polls = receive_queues_[queue].polls.load(std::memory_order_relaxed);
    if (std::exchange(lane.polls_seen[queue], polls) != polls && home != no_queue) continue;
    // Frames for a lane that is behind are better left in its queue, which may hold the sender
    // back.
    const auto is_behind = [&](const Lane& other) {
      return other.home == queue && other.has_mail() &&
             other.inbox_fill + lane.burst * other.kept > inbox_bytes;
    };
    if (home != no_queue && std::ranges::any_of(lanes_, is_behind)) continue;
    const Bytes found = poll(lane, queue);
    lane.polls_seen[queue] = polls + 1;
    if (!found.empty()) return found;
  }
  return {};
}

Bytes FrameSorter::poll(Lane& lane, std::size_t queue) {
  Queue& shared = receive_queues_[queue];
  const std::unique_lock hold(shared.lock, std::try_to_lock);
  // What another lane took from this queue is older than what is left in it.
  if (!hold || lane.has_mail()) return {};
  shared.polls.store(shared.polls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  const std::span<const Bytes> frames = port_.receive(queue, lane.burst);
  if (frames.empty()) return {};

  // Locals, which the stores below cannot be thought to change.
  const LaneFilter filter = lane.filter;
  const std::size_t size = lane.setup.size;
  const std::size_t rest = lane.kept - sizeof(MessageHeader);
  std::byte* const begin = lane.messages.data();
  std::byte* end = begin;
  for (const Bytes frame : frames) {
    if (!filter.passes(frame)) [[unlikely]] {
      route(frame, queue);
      continue;
    }
    const std::byte* const message = frame.data() + filter.payload_at();
    std::memcpy(end, message, sizeof(MessageHeader));
    if (rest > 0) std::memcpy(end + sizeof(MessageHeader), message + sizeof(MessageHeader), rest);
    end += size;
  }
  if (end != begin) {
    lane.home.store(queue, std::memory_order_relaxed);
    lane.heard.store(true, std::memory_order_relaxed);
  }
  return {begin, end};
}

void FrameSorter::route(Bytes frame, std::size_t queue) {
  const auto note_arrival = [queue](Lane& lane) {
    if (lane.home.load(std::memory_order_relaxed) != queue) lane.home = queue;
    if (!lane.heard.load(std::memory_order_relaxed)) lane.heard = true;
  };
  for (Lane& lane : lanes_) {
    if (!lane.setup.receives || !lane.filter.passes(frame)) continue;
    hand_over(lane, frame.subspan(lane.filter.payload_at(), lane.kept));
    return note_arrival(lane);
  }
  if (const std::optional<Packet> datagram = parse_udp(frame)) {
    for (Lane& lane : lanes_) {
      if (datagram->to.address.port() != lane.address.port() ||
          !datagram->to.address.same_host_as(lane.address) ||
          !std::ranges::equal(datagram->payload, lane.setup.key.cookie)) {
        continue;
      }
      const std::scoped_lock hold(lane.inbox_lock);
      if (!lane.greeter) lane.greeter = datagram->from;
      note_arrival(lane);
    }
  } else if (answers_) {
    if (const std::optional<Frame> answer = answer_to(frame, self_)) send(0, *answer);
    if (!asked_for_ || answer_) return;
    const std::optional<Station> neighbour = answer_in(frame);
    if (neighbour && neighbour->address.same_host_as(*asked_for_)) answer_ = neighbour->mac;
  }
}

void FrameSorter::hand_over(Lane& lane, Bytes message) {
  const std::scoped_lock hold(lane.inbox_lock);
  if (lane.inbox.size() + message.size() > inbox_bytes) {
    ++lane.overflows;
    return;
  }
  lane.inbox.insert(lane.inbox.end(), message.begin(), message.end());
  lane.inbox_fill.store(lane.inbox.size(), std::memory_order_relaxed);
}

bool FrameSorter::wait_for_frames(std::size_t index, Seconds timeout) {
  Lane& lane = lanes_[index];
  if (lane.has_mail()) return true;
  lane.calls_until_sweep = 0;
  if (lanes_.size() == 1) return port_.wait_for_frames(std::nullopt, timeout);
  const std::size_t home = lane.home;
  return port_.wait_for_frames(home == no_queue ? std::nullopt : std::optional{home},
                               std::min(timeout, longest_shared_sleep));
}

std::size_t FrameSorter::send(std::size_t lane, const Framer& framer, const std::byte* messages,
                              std::size_t count) {
  const std::size_t queue = lane % transmit_queues_.size();
  const std::scoped_lock hold(transmit_queues_[queue].lock);
  const std::span<std::byte* const> buffers = port_.reserve(queue, count);
  if (buffers.empty()) return 0;
  framer.write(buffers, messages);
  return port_.transmit(queue, buffers.size(), framer.frame_length());
}

std::size_t FrameSorter::send(std::size_t lane, const Frame& frame) {
  const std::size_t queue = lane % transmit_queues_.size();
  const std::scoped_lock hold(transmit_queues_[queue].lock);
  const std::span<std::byte* const> buffers = port_.reserve(queue, 1);
  if (buffers.empty()) return 0;
  write_once(frame, buffers.front());
  return port_.transmit(queue, 1, frame.size());
}

bool FrameSorter::flush(std::size_t lane) {
  const std::size_t queue = lane % transmit_queues_.size();
  const std::scoped_lock hold(transmit_queues_[queue].lock);
  return port_.flush(queue);
}

std::optional<Station> FrameSorter::greeter(std::size_t lane) {
  const std::scoped_lock hold(lanes_[lane].inbox_lock);
  return lanes_[lane].greeter;
}

void FrameSorter::ask_for(const host::Address& neighbour) {
  asked_for_ = neighbour;
  send(0, frames::ask_for(self_, neighbour));
}

}  // namespace weir::link::frames
