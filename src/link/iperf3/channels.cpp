#include "link/iperf3/channels.hpp"

#include <endian.h>

#include <fmt/format.h>

#include "host/tcp.hpp"
#include "link/engine/lane_threads.hpp"
#include "link/transports/tcp_channel.hpp"
#include "link/transports/udp_channel.hpp"

namespace weir::link::iperf3 {
namespace {

struct WireHeader {
  std::uint32_t seconds;
  std::uint32_t microseconds;
  /// A short count is its first half.
  std::uint64_t count;
};
static_assert(sizeof(WireHeader) == sizeof(MessageHeader));

/// The engine writes each header afresh before it sends, and a channel owns what it has received.
std::span<std::byte> writable(Bytes bytes) {
  return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

class TranslatedDatagrams final : public UdpChannel {
 public:
  TranslatedDatagrams(host::Socket connected, const ChannelSetup& lane, bool long_counters)
      : UdpChannel(std::move(connected), lane), translator_(lane.size, long_counters) {}

  std::size_t send(Bytes messages) override {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    translator_.to_wire(writable(messages), now);
    return UdpChannel::send(messages);
  }

  std::span<const Bytes> receive(ReadLimit limit) override {
    const std::span<const Bytes> pieces = UdpChannel::receive(limit);
    for (const Bytes piece : pieces) translator_.from_wire(writable(piece));
    return pieces;
  }

 private:
  HeaderTranslator translator_;
};

/// iperf3 takes the end of a stream for an empty block, and reads it again and again.
class UnendingStream final : public TcpChannel {
 public:
  using TcpChannel::TcpChannel;

  void finish_sending() override {}
};

void set_window(const host::Socket& socket, const TestSettings& settings) {
  ask_for_buffers(socket, settings.window);
  const int granted = socket.option(SOL_SOCKET, SO_RCVBUF).value_or(0);
  if (std::cmp_less(std::min(granted, socket.option(SOL_SOCKET, SO_SNDBUF).value_or(0)),
                    settings.window)) {
    throw TestFault(FaultCode::buffer,
                    fmt::format("socket buffer size not set correctly: for {}, raise "
                                "net.core.rmem_max and net.core.wmem_max",
                                format_size(settings.window)));
  }
  if (!settings.udp) fit_window_to_buffer(socket);
}

}  // namespace

void ConnectionChoices::apply_to_data(const host::Socket& socket) const {
  if (!send_timeout) return;
  socket.set(IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(send_timeout->count() * 1000),
             "--snd-timeout");
}

void ConnectionChoices::apply_to_control(const host::Socket& socket) const {
  apply_to_data(socket);
  if (!keepalive) return;
  socket.set(SOL_SOCKET, SO_KEEPALIVE, 1, "--cntl-ka");
  constexpr std::array options{TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT};
  for (std::size_t at = 0; at < options.size(); ++at) {
    if ((*keepalive)[at] > 0) socket.set(IPPROTO_TCP, options[at], (*keepalive)[at], "--cntl-ka");
  }
}

void HeaderTranslator::to_wire(std::span<std::byte> messages, const timespec& now) const {
  WireHeader header{htobe32(static_cast<std::uint32_t>(now.tv_sec)),
                    htobe32(static_cast<std::uint32_t>(now.tv_nsec / 1000)), 0};
  for (std::size_t at = 0; at < messages.size(); at += size_) {
    const std::uint64_t count = MessageHeader::at(&messages[at]).sequence + 1;
    header.count = long_counters_ ? htobe64(count) : htobe32(static_cast<std::uint32_t>(count));
    std::memcpy(&messages[at], &header, sizeof header);
  }
}

void HeaderTranslator::from_wire(std::span<std::byte> messages) {
  for (std::size_t at = 0; at < messages.size(); at += size_) {
    WireHeader header{};
    std::memcpy(&header, &messages[at], sizeof header);
    const auto step = static_cast<std::int32_t>(be32toh(static_cast<std::uint32_t>(header.count)) -
                                                static_cast<std::uint32_t>(count_));
    const std::uint64_t count =
        long_counters_ ? be64toh(header.count) : count_ + static_cast<std::uint64_t>(step);
    const bool is_valid = count - 1 < max_count;
    if (is_valid) count_ = count;
    const std::uint64_t microseconds =
        std::uint64_t{be32toh(header.seconds)} * 1'000'000 + be32toh(header.microseconds);
    MessageHeader{is_valid ? 0U : 1U,
                  static_cast<std::uint32_t>(microseconds * 1000 / stamp_unit_ns), count - 1}
        .write_to(&messages[at]);
  }
}

std::vector<ChannelSetup> lane_setups(const Plan& plan, Side side, const TestSettings& settings) {
  std::vector<ChannelSetup> lanes =
      channel_setups(plan, side, std::vector<LaneKey>(settings.lanes()));
  for (ChannelSetup& lane : lanes) lane.prompt = settings.no_delay;
  return lanes;
}

void prepare_socket(const host::Socket& socket, const Ends& ends, const Plan& plan,
                    const ChannelSetup& lane, const TestSettings& settings) {
  if (settings.window > 0) {
    set_window(socket, settings);
  } else if (settings.udp) {
    size_udp_buffers(socket, lane, plan.least_round_trip);
  }
  if (settings.tos > 0) mark_traffic(socket, ends, settings.tos);
  if (settings.kernel_rate > 0 && lane.sends &&
      !socket.try_set_to(SOL_SOCKET, SO_MAX_PACING_RATE, settings.kernel_rate / 8)) {
    throw MeasureError(describe_errno("cannot set --fq-rate"));
  }
  if (settings.udp && settings.dont_fragment && ends.local.family() == AF_INET) {
    socket.set(IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO, "--dont-fragment");
  }
}

std::unique_ptr<DataChannel> open_channel(host::Socket socket, const ChannelSetup& lane,
                                          const TestSettings& settings) {
  if (settings.udp) {
    return std::make_unique<TranslatedDatagrams>(std::move(socket), lane, settings.long_counters);
  }
  try {
    if (!settings.congestion.empty()) set_congestion(socket, settings.congestion);
  } catch (const InputError& error) {
    // That of a receiver makes no difference.
    if (lane.sends) throw TestFault(FaultCode::congestion, error.what());
  }
  return std::make_unique<UnendingStream>(std::move(socket), lane);
}

}  // namespace weir::link::iperf3
