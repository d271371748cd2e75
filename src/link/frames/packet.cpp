#include "link/frames/packet.hpp"

#include <net/ethernet.h>

#include <cstring>

namespace weir::link::frames {
namespace {

constexpr std::size_t dont_fragment = 0x4000;
/// Neighbour discovery demands the most, and data does not mind it.
constexpr std::size_t hop_limit = 255;

void store(Frame& frame, std::size_t at, std::uint16_t checksum) {
  std::memcpy(&frame[at], &checksum, sizeof checksum);
}

}  // namespace

std::uint64_t add_words(Bytes bytes) {
  std::uint64_t sum = 0;
  const std::size_t whole = bytes.size() / 4;
  for (std::size_t index = 0; index < whole; ++index) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes.data() + 4 * index, sizeof word);
    sum += word;
  }
  for (std::size_t at = 4 * whole; at < bytes.size(); ++at) {
    sum += std::to_integer<std::uint64_t>(bytes[at]) << (8 * (at % 2));
  }
  return sum;
}

void append(Frame& frame, std::initializer_list<std::size_t> numbers) {
  for (const std::size_t number : numbers) {
    frame.push_back(static_cast<std::byte>(number >> 8));
    frame.push_back(static_cast<std::byte>(number));
  }
}

void append(Frame& frame, Bytes bytes) { std::ranges::copy(bytes, std::back_inserter(frame)); }

Frame ethernet_frame(const host::Mac& from, const host::Mac& to, std::uint16_t type, Bytes body) {
  Frame frame;
  append(frame, to);
  append(frame, from);
  append(frame, {type});
  append(frame, body);
  frame.resize(std::max(frame.size(), least_frame_size - check_sequence));
  return frame;
}

Frame ip_frame(const Station& from, const Station& to, std::uint8_t protocol, Bytes segment) {
  Frame addresses;
  append(addresses, from.address.bytes());
  append(addresses, to.address.bytes());

  Frame packet;
  if (from.is_ipv6()) {
    append(packet, {0x6000, 0, segment.size(), std::size_t{protocol} << 8 | hop_limit});
  } else {
    // RFC 6864: a packet that may not be fragmented needs no identification.
    append(packet, {0x4500, ip_header(false) + segment.size(), 0, dont_fragment,
                    hop_limit << 8 | protocol, 0});
  }
  append(packet, addresses);
  if (!from.is_ipv6()) store(packet, 10, checksum_of(add_words(packet)));

  Frame& pseudo_header = addresses;
  append(pseudo_header, {protocol, segment.size()});
  const std::uint64_t sum = add_words(pseudo_header) + add_words(segment);
  const std::size_t start = packet.size();
  append(packet, segment);
  if (protocol == IPPROTO_UDP) {
    store(packet, start + 6, udp_checksum_of(sum));
  } else {
    store(packet, start + 2, checksum_of(sum));
  }
  return ethernet_frame(from.mac, to.mac, from.is_ipv6() ? ETHERTYPE_IPV6 : ETHERTYPE_IP, packet);
}

Frame udp_frame(const Station& from, const Station& to, Bytes payload) {
  Frame segment;
  append(segment, {from.address.port(), to.address.port(), udp_header + payload.size(), 0});
  append(segment, payload);
  return ip_frame(from, to, IPPROTO_UDP, segment);
}

std::optional<Packet> parse_ip(Bytes frame) {
  if (frame.size() < ethernet_header) return std::nullopt;
  const bool ipv6 = number_at(frame, 12) == ETHERTYPE_IPV6;
  const Bytes ip = frame.subspan(ethernet_header);
  const std::size_t header = ip_header(ipv6);
  if ((!ipv6 && number_at(frame, 12) != ETHERTYPE_IP) || ip.size() < header) return std::nullopt;

  const bool plain = ipv6 ? (ip[0] >> 4) == std::byte{6}
                          : ip[0] == std::byte{0x45} && (number_at(ip, 6) & 0x3fff) == 0;
  const std::size_t length = ipv6 ? header + number_at(ip, 4) : number_at(ip, 2);
  if (!plain || length < header || length > ip.size()) return std::nullopt;
  const std::size_t width = ipv6 ? 16 : 4;
  return Packet{{host::mac_at(frame.subspan(6)),
                 host::Address::of_bytes(ip.subspan(header - 2 * width, width))},
                {host::mac_at(frame), host::Address::of_bytes(ip.subspan(header - width, width))},
                std::to_integer<std::uint8_t>(ip[ipv6 ? 6 : 9]),
                ip.first(length).subspan(header)};
}

std::optional<Packet> parse_udp(Bytes frame) {
  std::optional<Packet> packet = parse_ip(frame);
  if (!packet || packet->protocol != IPPROTO_UDP || packet->payload.size() < udp_header ||
      number_at(packet->payload, 4) != packet->payload.size()) {
    return std::nullopt;
  }
  packet->from.address = packet->from.address.with_port(number_at(packet->payload, 0));
  packet->to.address = packet->to.address.with_port(number_at(packet->payload, 2));
  packet->payload = packet->payload.subspan(udp_header);
  return packet;
}

}  // namespace weir::link::frames
