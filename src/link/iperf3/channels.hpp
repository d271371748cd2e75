/// The engine's channels, as iperf3 expects them on the wire, and their sockets.
#pragma once

#include "host/socket.hpp"
#include "link/iperf3/wire.hpp"
#include "link/transports/transport.hpp"

namespace weir::link::iperf3 {

/// What a client sends to open a UDP stream, and what the server answers.
inline constexpr std::string_view udp_greeting = "9876";
inline constexpr std::string_view udp_reply = "6789";
/// For clients whose greeting is another: 987654321, in the order of a little-endian host.
inline constexpr std::string_view old_udp_reply = "\xB1\x68\xDE\x3A";

/// What an end's own user has chosen for its TCP connections.
struct ConnectionChoices {
  /// For data that is not acknowledged.
  std::optional<Seconds> send_timeout;
  /// For the control connection: idle seconds, seconds between probes, and probes; 0 for the
  /// system's own.
  std::optional<std::array<int, 3>> keepalive;

  void apply_to_control(const host::Socket& socket) const;
  void apply_to_data(const host::Socket& socket) const;
};

/// Turns the engine's headers of datagrams into iperf3's, and back, where they lie. iperf3's is
/// big-endian seconds, microseconds, and a count from 1 in 32 or 64 bits.
class HeaderTranslator {
 public:
  HeaderTranslator(std::size_t size, bool long_counters)
      : size_(size), long_counters_(long_counters) {}

  void to_wire(std::span<std::byte> messages, const timespec& now) const;
  /// The engine's tag is 0. A datagram with no valid count gets another, and so is ignored.
  void from_wire(std::span<std::byte> messages);

 private:
  std::size_t size_;
  bool long_counters_;
  /// The latest, by which 32 bits are widened.
  std::uint64_t count_ = 0;
};

/// How one end opens each lane's channel.
std::vector<ChannelSetup> lane_setups(const Plan& plan, Side side, const TestSettings& settings);

/// Sets what must be set before a handshake, or as soon after it as a server can. Throws TestFault
/// or MeasureError.
void prepare_socket(const host::Socket& socket, const Ends& ends, const Plan& plan,
                    const ChannelSetup& lane, const TestSettings& settings);

/// `socket` is connected.
std::unique_ptr<DataChannel> open_channel(host::Socket socket, const ChannelSetup& lane,
                                          const TestSettings& settings);

}  // namespace weir::link::iperf3
