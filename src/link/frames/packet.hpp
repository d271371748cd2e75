/// Ethernet, IP and UDP headers, one packet at a time. stream_format.hpp has the fast path.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "host/address.hpp"
#include "link/engine/message_header.hpp"
#include "link/frames/sizes.hpp"

namespace weir::link::frames {

/// Without its check sequence.
using Frame = std::vector<std::byte>;

/// One end of a packet's way over one link. Beyond a router, `mac` is the router's.
struct Station {
  host::Mac mac{};
  host::Address address;

  [[nodiscard]] bool is_ipv6() const { return address.family() == AF_INET6; }
};

/// A sum of the 16-bit words as they lie in memory, to be added to others and then folded.
std::uint64_t add_words(Bytes bytes);
/// RFC 1071's checksum of such a sum, to be stored as it lies in memory.
constexpr std::uint16_t checksum_of(std::uint64_t sum) {
  const auto high = static_cast<std::uint32_t>(sum >> 32);
  std::uint32_t half = static_cast<std::uint32_t>(sum) + high;
  half += half < high ? 1 : 0;
  return static_cast<std::uint16_t>(~((half + (half << 16 | half >> 16)) >> 16));
}
/// In UDP a checksum of 0 means that there is none.
constexpr std::uint16_t udp_checksum_of(std::uint64_t sum) {
  const std::uint16_t checksum = checksum_of(sum);
  return checksum == 0 ? 0xffff : checksum;
}

/// The big-endian 16-bit number at that offset.
inline std::uint16_t number_at(Bytes bytes, std::size_t at) {
  return static_cast<std::uint16_t>(std::to_integer<unsigned>(bytes[at]) << 8 |
                                    std::to_integer<unsigned>(bytes[at + 1]));
}
/// Appends big-endian 16-bit numbers, or bytes.
void append(Frame& frame, std::initializer_list<std::size_t> numbers);
void append(Frame& frame, Bytes bytes);

/// These are padded to Ethernet's least length.
Frame ethernet_frame(const host::Mac& from, const host::Mac& to, std::uint16_t type, Bytes body);
/// `segment` is UDP or ICMPv6, with zero for its checksum, which is filled in.
Frame ip_frame(const Station& from, const Station& to, std::uint8_t protocol, Bytes segment);
Frame udp_frame(const Station& from, const Station& to, Bytes payload);

struct Packet {
  Station from;
  Station to;
  std::uint8_t protocol = 0;
  Bytes payload;
};

/// Nothing for a fragment, for IPv4 with options, or for what is cut short. It reads only the
/// headers, and checks no checksum.
std::optional<Packet> parse_ip(Bytes frame);
/// The same, with the ports in the addresses.
std::optional<Packet> parse_udp(Bytes frame);

}  // namespace weir::link::frames
