/// How long a UDP datagram is as an Ethernet frame, and on the wire.
#pragma once

#include <algorithm>
#include <cstddef>

namespace weir::link::frames {

inline constexpr std::size_t ethernet_header = 14;
inline constexpr std::size_t udp_header = 8;
/// A device adds and strips it, so it is in no buffer.
inline constexpr std::size_t check_sequence = 4;
inline constexpr std::size_t least_frame_size = 64;
inline constexpr std::size_t usual_mtu = 1500;
/// Jumbo frames end about here.
inline constexpr std::size_t largest_mtu = 9710;

constexpr std::size_t ip_header(bool ipv6) { return ipv6 ? 40 : 20; }
/// All that comes before the payload.
constexpr std::size_t headers(bool ipv6) { return ethernet_header + ip_header(ipv6) + udp_header; }

/// With padding and the check sequence, as RFC 2544 counts.
constexpr std::size_t frame_size(std::size_t payload, bool ipv6) {
  return std::max(headers(ipv6) + payload + check_sequence, least_frame_size);
}
/// With 8 bytes of preamble and 12 of gap too: what a link's nominal speed counts.
constexpr std::size_t wire_size(std::size_t frame) { return frame + 20; }

}  // namespace weir::link::frames
