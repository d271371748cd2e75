// The layouts are those of RFC 826, and of RFC 4861 sections 4.3 and 4.4.

#include "link/frames/discovery.hpp"

#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/icmp6.h>

namespace weir::link::frames {
namespace {

using host::Address;

constexpr std::size_t arp_length = 28;
/// Type, code, checksum, flags and the target's address; options follow.
constexpr std::size_t icmp_length = 24;
constexpr std::size_t solicited_and_overriding = 0x6000;

/// A question about `target`, or an answer that gives it.
struct NeighbourMessage {
  bool asks = false;
  Station from;
  Address target;
};

Frame arp_frame(std::size_t operation, const Station& from, const Station& to) {
  Frame body;
  append(body, {ARPHRD_ETHER, ETHERTYPE_IP, 0x0604, operation});
  append(body, from.mac);
  append(body, from.address.bytes());
  append(body, operation == ARPOP_REPLY ? to.mac : host::Mac{});
  append(body, to.address.bytes());
  return ethernet_frame(from.mac, to.mac, ETHERTYPE_ARP, body);
}

Frame icmp_frame(bool asks, const Station& from, const Station& to, const Address& target) {
  const std::size_t type = asks ? ND_NEIGHBOR_SOLICIT : ND_NEIGHBOR_ADVERT;
  const std::size_t option = asks ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR;
  Frame body;
  append(body, {type << 8, 0, asks ? 0 : solicited_and_overriding, 0});
  append(body, target.bytes());
  append(body, {option << 8 | 1});
  append(body, from.mac);
  return ip_frame(from, to, IPPROTO_ICMPV6, body);
}

std::optional<NeighbourMessage> parse(Bytes frame) {
  if (frame.size() >= ethernet_header + arp_length && number_at(frame, 12) == ETHERTYPE_ARP) {
    const Bytes arp = frame.subspan(ethernet_header);
    if (number_at(arp, 2) != ETHERTYPE_IP || number_at(arp, 4) != 0x0604) return std::nullopt;
    const Station from{host::mac_at(arp.subspan(8)), Address::of_bytes(arp.subspan(14, 4))};
    const bool asks = number_at(arp, 6) == ARPOP_REQUEST;
    return NeighbourMessage{asks, from,
                            asks ? Address::of_bytes(arp.subspan(24, 4)) : from.address};
  }
  const std::optional<Packet> packet = parse_ip(frame);
  if (!packet || packet->protocol != IPPROTO_ICMPV6 || !packet->from.is_ipv6() ||
      packet->payload.size() < icmp_length) {
    return std::nullopt;
  }
  const int type = std::to_integer<int>(packet->payload[0]);
  if (type != ND_NEIGHBOR_SOLICIT && type != ND_NEIGHBOR_ADVERT) return std::nullopt;
  NeighbourMessage message{type == ND_NEIGHBOR_SOLICIT, packet->from,
                           Address::of_bytes(packet->payload.subspan(8, 16))};
  // A virtual router answers from one Ethernet address, and names another.
  const Bytes option = packet->payload.subspan(icmp_length);
  if (!message.asks && option.size() >= 8 &&
      number_at(option, 0) == (ND_OPT_TARGET_LINKADDR << 8 | 1)) {
    message.from.mac = host::mac_at(option.subspan(2));
  }
  return message;
}

/// ff02::1:ffxx:xxxx, which only the owners of addresses that end alike listen to.
Station solicited_node(const Address& wanted) {
  Frame group;
  append(group, {0xff02, 0, 0, 0, 0, 1});
  group.push_back(std::byte{0xff});
  append(group, wanted.bytes().last(3));
  Frame mac;
  append(mac, {0x3333});
  append(mac, Bytes{group}.last(4));
  return {host::mac_at(mac), Address::of_bytes(group)};
}

}  // namespace

Frame ask_for(const Station& self, const Address& wanted) {
  if (self.is_ipv6()) return icmp_frame(true, self, solicited_node(wanted), wanted);
  Station everyone{.address = wanted};
  everyone.mac.fill(std::byte{0xff});
  return arp_frame(ARPOP_REQUEST, self, everyone);
}

std::optional<Frame> answer_to(Bytes frame, const Station& self) {
  const std::optional<NeighbourMessage> message = parse(frame);
  if (!message || !message->asks || !message->target.same_host_as(self.address) ||
      message->from.address.is_wildcard()) {
    return std::nullopt;
  }
  return self.is_ipv6() ? icmp_frame(false, self, message->from, self.address)
                        : arp_frame(ARPOP_REPLY, self, message->from);
}

std::optional<Station> answer_in(Bytes frame) {
  const std::optional<NeighbourMessage> message = parse(frame);
  if (!message || message->asks) return std::nullopt;
  return Station{message->from.mac, message->target};
}

}  // namespace weir::link::frames
